"""What goes into a search and what comes out. Commits are numbered from 0, the good end, to `last`, the bad one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Span = tuple[int, int]
"""The commits after the first, up to the second."""


@dataclass(frozen=True)
class Problem:
    last: int
    pass_fail: bool = False
    """Values are 1 for a failure and 0 for a pass."""
    min_change: float = 0.03
    weights: Sequence[float] | None = None
    """Each commit, 0 to `last`, starts with this weight as the culprit."""
    family: int = 1
    """This many metrics are searched side by side. The more there are, the more evidence each needs."""
    direction: int = 0
    """It is 1 or -1 when only a rise or only a fall may be blamed; 0 follows the ends."""
    seed: int = 0
    """It decides the order of the runs in each experiment."""
    builds_may_differ: bool = True
    """Building does more than check a commit out, so a suspect is built again when that is cheap."""
    small_cost: float = 0.0
    """A check that costs less than this in all is made without weighing it."""
    sparse: bool = False
    """Most commits are expected not to build, and finding that out costs little."""
    visit: Sequence[int] = ()
    """Once a step is confirmed, these commits are measured too, in case one of them takes it back."""


@dataclass(frozen=True)
class Hint:
    """New weights for the commits, 0 to `last`. They change what a search costs, and never its verdict."""

    weights: Sequence[float]


@dataclass(frozen=True)
class Built:
    commit: int
    ok: bool
    cost: float
    cached: bool = False
    """It was there already, which says nothing of what a build costs."""


@dataclass(frozen=True)
class Ran:
    """A run that gave a value, a failure such as `crash` or `timeout`, or neither: the commit asks to be skipped."""

    commit: int
    cost: float
    value: float | None = None
    failure: str | None = None
    purpose: str = ""
    """It is that of the `Run` which asked for it, or empty for a run that was made for another search."""


@dataclass(frozen=True)
class Build:
    commit: int
    fresh: bool = False
    """Build it again, from no cache."""


@dataclass(frozen=True)
class Run:
    """One measurement. The search takes it to be made in a new copy, which no earlier one has touched."""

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
    """This names the crash or hang that was bisected; `before` and `after` are then its rates."""
    rate_intervals: tuple[tuple[float, float], tuple[float, float]] | None = None
    """When `before` and `after` are rates, these are their 95 % intervals."""

    def overlaps(self, other: "Step") -> bool:
        return self.low < other.high and other.low < self.high


@dataclass(frozen=True)
class Estimate:
    """The change most likely lies after commit `low`, and at or before `high`."""

    low: int
    high: int
    cost_left: float | None = None
    suspect: int | None = None
    """This commit is more likely than not to hold the step, and is not confirmed yet."""


@dataclass(frozen=True)
class Conclusion:
    verdict: Literal["found", "no-change", "gradual", "too-noisy", "untestable"]
    steps: tuple[Step, ...] = ()
    range_left: tuple[int, int] | None = None
    gap: float | None = None
    """This is the bad end over the good end, less one."""
    ruled_out: float | None = None
    runs_needed: int | None = None
    counter_steps: tuple[Step, ...] = ()
    """These go against the ends' direction, and are large enough to have taken back one of the `steps`."""
    build_noise: float | None = None
    """When builds of one commit were seen to differ, this is their standard deviation, as a share."""
