"""What the last run wrote. Whatever differs from it now is a person's work."""

from typing import Literal

from pydantic import BaseModel


class Remembered(BaseModel):
    cells: dict[str, str]
    """As they would be had nobody edited them."""
    edited: list[str] = []
    cancelled: bool = False
    """History, not a label or a person, put it in the category `skip`."""
    run: int
    """The run that added the row."""
    displaced: str = ""
    """The category that a person had given it before it was cancelled."""


class Memory(BaseModel):
    version: Literal[1] = 1
    run: int = 0
    rows: dict[str, Remembered] = {}
    worksheets: dict[str, str] = {}
    notes: str = ""
    extra: dict[str, list[str]] = {}
    """The sections of the notes that come from no worksheet."""
