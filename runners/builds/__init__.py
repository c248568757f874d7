"""Checkouts, builds and their cache: what makes a commit runnable."""

from runners.builds.types import BuildLost, BuildOutcome, Place, Revision
from runners.builds.workspace import Workspace

__all__ = ["BuildLost", "BuildOutcome", "Place", "Revision", "Workspace"]
