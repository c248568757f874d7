"""The `notes:` section of the config."""

from runners.typed import Typed


class NotesConfig(Typed):
    """How pull requests are labelled for release notes."""
