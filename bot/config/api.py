"""The `api:` section of the config."""

from pydantic import Field

from runners.typed import Names, Typed


class ApiConfig(Typed):
    """Where the repository declares its operators, and which of them its benchmarks exercise."""

    schemas: Names = Field([], description="Patterns of the YAML and C++ files that declare operators.")
    coverage: Names = Field([], max_length=20, description="Paths of API coverage logs in the repository.")
