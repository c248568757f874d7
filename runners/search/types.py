"""What goes into a search and what comes out. Commits are numbered from 0, the good end, to `last`, the bad one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Problem:
    last: int
    pass_fail: bool = False
    """Values are 1 for a failure and 0 for a pass."""
    min_change: float = 0.03
    weights: Sequence[float] | None = None
    """Prior weight of each commit, 0 to `last`, as the culprit."""
    family: int = 1
    """How many metrics are searched side by side. The more there are, the more evidence each needs."""
    direction: int = 0
    """1 or -1 when only a rise or only a fall may be blamed; 0 follows the ends."""


@dataclass(frozen=True)
class Built:
    commit: int
    ok: bool
    cost: float


@dataclass(frozen=True)
class Ran:
    """A run that gave a value, a failure such as `crash` or `timeout`, or neither: the commit asks to be skipped."""

    commit: int
    cost: float
    value: float | None = None
    failure: str | None = None
    purpose: str = ""
    """That of the `Run` which asked for it; empty for a run that was made for another search."""


@dataclass(frozen=True)
class Build:
    commit: int
    fresh: bool = False
    """Build it again, from no cache."""


@dataclass(frozen=True)
class Run:
    commit: int
    purpose: str = ""


@dataclass(frozen=True)
class Step:
    """A confirmed change after commit `low`, and at or before `high`. Commits between the two are untestable."""

    low: int
    high: int
    before: float
    after: float
    change: float | None
    interval: tuple[float, float] | None
    confidence: float
    runs: int
    failure: str | None = None
    """The crash or hang that was bisected; `before` and `after` are then its rates."""


@dataclass(frozen=True)
class Estimate:
    """The change most likely lies after commit `low`, and at or before `high`."""

    low: int
    high: int
    cost_left: float | None = None


@dataclass(frozen=True)
class Conclusion:
    verdict: Literal["found", "no-change", "gradual", "too-noisy", "untestable"]
    steps: tuple[Step, ...] = ()
    range_left: tuple[int, int] | None = None
    gap: float | None = None
    """The bad end over the good end, less one."""
    ruled_out: float | None = None
    runs_needed: int | None = None
