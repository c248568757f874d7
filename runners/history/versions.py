"""Releases, nightlies and source builds, as spellings of a commit."""

from runners.typed import Typed


class VersionPatterns(Typed):
    """How a repository names its versions."""
