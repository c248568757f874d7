"""A category or a topic, with its grounds."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Guess:
    name: str
    share: float
    """The model's probability, or the share of the changed files."""


@dataclass(frozen=True)
class Choice:
    name: str | None
    """None when nothing is sure enough."""
    source: Literal["label", "api", "rule", "model"] | None
    reason: str
    """A sentence of Markdown, with foreign text made inert."""
    guesses: tuple[Guess, ...] = ()
    """Best first."""

    @property
    def best(self) -> str | None:
        return self.name or (self.guesses[0].name if self.guesses else None)


@dataclass(frozen=True)
class Classification:
    category: Choice
    topic: Choice
