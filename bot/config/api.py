"""The `api:` section of the config."""

from runners.typed import Typed


class ApiConfig(Typed):
    """Where the repository declares its operators, and which of them its benchmarks exercise."""
