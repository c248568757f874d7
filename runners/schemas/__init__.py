"""Operator schemas, read from source without torch and compared as torch would."""

from runners.schemas.diff import Change, SchemaDiff
from runners.schemas.sources import changes_between

__all__ = ["Change", "SchemaDiff", "changes_between"]
