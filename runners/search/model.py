"""What the search asks of a model of the readings, and how it finds the set of steps that explains them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from runners.search.evidence import Floats
from runners.search.speeds import Builds

_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Scan:
    """The probability over where one more step lies, given steps in the gaps `others`. One entry a gap."""

    others: frozenset[int]
    step: Floats
    """Each entry is the chance of a step there, of any size. The rest of 1 is the chance that there is none."""
    blame: Floats
    """Each entry is the chance of a step there that is large enough, and goes the way the ends do."""
    before: float
    after: float
    """These are the levels on its two sides, if it is to blame. For numbers only their difference means anything."""

    @property
    def chance(self) -> float:
        return float(self.blame.sum())

    @property
    def gap(self) -> int:
        return int(self.blame.argmax())


@dataclass(frozen=True)
class Machine:
    """What the readings say of the measuring itself, given a set of steps."""

    build_noise: float = 0.0
    """This is the standard deviation between builds of one commit."""
    builds_differ: bool = False
    """The readings show that builds differ by a percent or more."""
    rise: float = 0.0
    rise_error: float = 0.0
    """The bad end lies `rise` beyond the good one, over all their builds, with this standard error."""
    extremes: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    """For each commit, these are the levels of its lowest and its highest build."""
    builds: Builds | None = None
    """Rates have no levels of builds."""
    exact: bool = True
    """No run needs a reference run beside it."""
    drifts: bool = False
    surprised: bool = False
    outliers: float = 0.0
    lone: tuple[int, ...] = ()
    """These commits, by their place among the measured ones, have a level that is like neither neighbour's."""
    steep: tuple[int, ...] = ()
    """These gaps hold too much of the change for a creep."""
    blurred: tuple[int, ...] = ()
    """These commits, by their place, have a level that is too little known to show a steep gap."""
    ends_differ: bool = False
    """The ends differ by enough to matter, on all the readings, and by more than two builds would."""
    creep: float = 0.0
    """This is the probability that the level also moves a little with every commit."""

    def builds_apart(self, low: int, high: int, direction: int) -> tuple[float, float]:
        """How far `high` lies beyond `low`, going by their lowest builds, and by their highest."""
        (a, b), (c, d) = self.extremes[low], self.extremes[high]
        return direction * (c - a), direction * (d - b)


class Model(Protocol):
    def scan(self, others: frozenset[int]) -> Scan: ...

    def evidence(self, steps: frozenset[int]) -> float:
        """The log probability of exactly these steps, but for a constant."""

    def plain_steps(self) -> frozenset[int]:
        """The steps there would be if nothing else moved the level."""

    def facing_back(self, least: float) -> "Model":
        """The same model, blaming only steps that go the other way and are at least that large."""

    def machine(self, steps: frozenset[int]) -> Machine: ...

    def run_signal(self, scan: Scan, past: Floats) -> Floats:
        """For each commit, the squared signal to noise that one more run adds. `past`: that it is past the step."""

    def build_signal(self, scan: Scan, runs: Floats) -> Floats:
        """The squared signal to noise of so many runs of a new build."""

    def witnesses(self, scan: Scan) -> tuple[int, int] | None:
        """The two commits whose runs best tell whether the step exists, or None if runs no longer help."""


def explain(model: Model) -> tuple[frozenset[int], list[Scan]]:
    """The gaps that probably hold a step, and a scan for each of them, followed by a scan for yet another."""
    found = _improve(model, frozenset())
    # Until most of several steps are in, the rest pass for noise between builds, and adding one gains little.
    if not model.plain_steps() <= found:
        found = max(found, _improve(model, model.plain_steps()), key=model.evidence)
    scans = sorted((model.scan(found - {gap}) for gap in sorted(found)), key=lambda s: -round(s.chance, 1))
    return found, [*scans, model.scan(found)]


def _improve(model: Model, steps: frozenset[int]) -> frozenset[int]:
    """Move, drop and add steps, one at a time, until nothing changes."""
    seen: set[frozenset[int]] = set()
    while steps not in seen and len(seen) < _MOST_ROUNDS:
        seen.add(steps)
        for gap in sorted(steps):
            steps = _with_likely_step(model, steps - {gap})
        steps = _with_likely_step(model, steps)
    return steps


def _with_likely_step(model: Model, others: frozenset[int]) -> frozenset[int]:
    step = model.scan(others).step
    return others | {int(step.argmax())} if step.sum() > 0.5 else others


def normalised(log_weights: Floats) -> Floats:
    weights: Floats = np.exp(log_weights - log_weights.max())
    return weights / float(weights.sum())
