"""How a search between two ends that differ stands: what was measured, and what the model makes of it."""

from dataclasses import dataclass

import numpy as np

from runners.search.evidence import Evidence, Series
from runners.search.model import Model, Scan, explain
from runners.search.prior import Prior
from runners.search.types import Problem, Span

_MOST_UNTESTABLE = 400
"""A gap is given up once this many of its commits have proved untestable."""


@dataclass(frozen=True)
class Readings:
    """The question, and all that is known about it."""

    problem: Problem
    prior: Prior
    evidence: Evidence
    series: Series
    untestable: set[int]
    once_confirmed: frozenset[Span]
    """These steps were confirmed on fewer readings, and may or may not be on these."""


class Standing:
    """A gap is the stretch from one measured commit to the next, and goes by the place of the first among those."""

    def __init__(self, readings: Readings, model: Model, direction: int) -> None:
        self.readings, self.model, self.direction = readings, model, direction
        self.problem, self.evidence, self.series = readings.problem, readings.evidence, readings.series
        self.untestable = readings.untestable
        self.gaps, self.scans = explain(model)
        self.machine = model.machine(self.gaps)

    def bounds(self, gap: int) -> tuple[int, int]:
        return int(self.series.commits[gap]), int(self.series.commits[gap + 1])

    def is_narrowest(self, gap: int) -> bool:
        low, high = self.bounds(gap)
        return self._hidden(gap) == high - low - 1

    def is_given_up(self, gap: int) -> bool:
        return self._hidden(gap) >= _MOST_UNTESTABLE

    def range_of(self, scan: Scan) -> tuple[int, int]:
        """The commits between which the step lies nine times in ten."""
        first, final = np.searchsorted(scan.blame.cumsum() / scan.chance, [0.05, 0.95]).tolist()
        return self.bounds(first)[0], self.bounds(final)[1]

    def blame_within(self, scan: Scan, span: Span) -> float:
        """The probability that the scan's step exists, and lies in a gap that reaches into the span."""
        commits = self.series.commits
        return float(scan.blame[(commits[:-1] < span[1]) & (commits[1:] > span[0])].sum())

    def overshoot(self) -> float:
        """How much more the likely steps add up to than the ends differ by. It is 0 for steps that face back."""
        steps = sum(abs(scan.after - scan.before) for scan in self.scans if scan.chance > 0.5)
        return steps - self.machine.rise if self.machine.rise > 0 else 0.0

    def end_builds(self) -> int:
        return min(self.evidence.builds(0), self.evidence.builds(self.problem.last))

    def unread(self) -> int | None:
        """The commit that was built last, if that build has given no reading yet."""
        commit, build = self.evidence.latest_build
        is_read = (self.series.build[self.series.commit == commit] == build).any()
        return None if is_read or commit in self.untestable else commit

    def _hidden(self, gap: int) -> int:
        low, high = self.bounds(gap)
        return sum(low < commit < high for commit in self.untestable)
