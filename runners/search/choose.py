"""What to do next while a step is being located: whichever of a run or a build gives more information for its cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runners.search.evidence import MOST_BUILDS, Evidence, Floats, Script, Series
from runners.search.model import Machine, Model, Scan
from runners.search.prior import Prior, entropy
from runners.search.types import Build, Run

PURPOSE = "search"
_RUNS = 2.0 ** np.arange(9)
"""A new build might get any of these numbers of runs."""
_FIRST_SIGNAL = 4.0
_FURTHER_SIGNAL = 2.0
"""Between one decision and the next, runs gather this squared signal to noise, on a new build and on an old one."""
_LONGEST_BATCH = 30
_SURE = 0.05
"""A commit this unlikely to be on the other side of the step can serve as a reference."""
_FLUKE = 0.005
"""At least this share of runs is taken to mislead."""
_DETOUR_BUILDS = 3
"""A misleading run costs about this many builds."""
_RUNS_TO_OUTVOTE = 3


def information(chance: Floats, signal: Floats) -> Floats:
    """The nats gained about a yes or no of that `chance`. It is exact for a weak or a decisive signal."""
    doubt = entropy(chance)
    gained: Floats = -doubt * np.expm1(-np.abs(chance * (1 - chance)) * signal / 2 / doubt)
    return gained


def rebuild_both(series: Series, one: int, other: int, rounds: int) -> Script:
    """New builds of two commits. An older build runs between, or a shift of the machine would pass for their luck."""
    older = series.counts * ~np.isin(series.commits, (one, other))
    between = [int(series.commits[older.argmax()])] if older.any() else []
    runs = (Run(commit, PURPOSE) for commit in (one, *between, other, one, *between, other) * rounds)
    return (Build(one, fresh=True), Build(other, fresh=True), *runs)


def rebuild_one(commit: int, reference: int, rounds: int) -> Script:
    """A new build of one commit, whose runs have those of an older build between them."""
    return (Build(commit, fresh=True), *(Run(each, PURPOSE) for each in (commit, *(reference, commit) * rounds)))


@dataclass(frozen=True)
class Chooser:
    evidence: Evidence
    series: Series
    prior: Prior
    untestable: set[int]
    model: Model
    machine: Machine

    def locate(self, scan: Scan) -> Script:
        commits, where = self.series.commits, scan.blame / scan.chance
        past = np.append(0, where.cumsum())
        signals = self.model.build_signal(scan, _RUNS)
        signal = max(float(signals[0]), 1e-9)

        def build_gain(chance: float) -> float:
            return float((information(np.array([chance]), signals) / (self.evidence.runs_per_build + _RUNS)).max())

        builds: list[tuple[float, int, bool]] = []
        if split := self.prior.split(commits, where, self.untestable):
            builds.append((build_gain(split[1]), split[0], False))
        closest = int(np.abs(past - 0.5).argmin())
        if self.machine.build_noise and self.evidence.builds(int(commits[closest])) < MOST_BUILDS:
            builds.append((build_gain(past[closest]), int(commits[closest]), True))
        gain, commit, fresh = max(builds, default=(-1.0, 0, False))

        run_gains = information(past, self.model.run_signal(scan, past))
        if run_gains.max() > gain:
            return self._run_again(int(run_gains.argmax()), past, _batch(_FURTHER_SIGNAL / signal))
        if self.machine.surprised and not self.machine.exact:
            return self._with_reference(int(np.searchsorted(commits, self.series.commit[-1])))
        runs = self._first_runs(commit, self._reference(past, commit)[0], _batch(_FIRST_SIGNAL / signal))
        return (Build(commit, fresh=True), *runs) if fresh else self.evidence.built_first(runs)

    def fill(self, gap: int) -> Script | None:
        """Try the middle of a gap, unless all of it has been tried."""
        commits = self.series.commits
        split = self.prior.split(commits, np.eye(len(commits) - 1)[gap], self.untestable)
        if not split or not commits[gap] < split[0] < commits[gap + 1]:
            return None
        return self.visit(split[0])

    def visit(self, commit: int) -> Script:
        """The first runs of a commit that was not chosen for what it tells of a step."""
        reference = int(self.series.commits[self.series.counts.argmax()])
        return self.evidence.built_first(self._first_runs(commit, reference, 1))

    def in_turns(self, first: int, second: int) -> Script:
        """A batch of pairs that is small beside the runs which the two have had."""
        had = int(self.series.counts[np.searchsorted(self.series.commits, [first, second])].min())
        runs = (Run(first, PURPOSE), Run(second, PURPOSE))
        return (runs[::-1] if self.series.commit[-1] == first else runs) * _batch(had / 5)

    def check_lone(self) -> Script | None:
        """A level that only a run or two has shown may be an outlier. Look again before believing it."""
        return self.look_again([place for place in self.machine.lone if self.series.counts[place] < _RUNS_TO_OUTVOTE])

    def look_again(self, places: Sequence[int]) -> Script | None:
        """Runs of some measured commits, each with a reference run."""
        if self.machine.exact or not places:
            return None
        return tuple(run for place in places for run in self._with_reference(place))

    def _with_reference(self, place: int) -> Script:
        others = self.series.counts * (np.arange(len(self.series.counts)) != place)
        return self.in_turns(int(self.series.commits[place]), int(self.series.commits[others.argmax()]))

    def _first_runs(self, commit: int, reference: int, runs: int) -> Script:
        """Enough runs that neither a fluke nor a shift of the machine is likely to send the next build astray."""
        run, beside = Run(commit, PURPOSE), Run(reference, PURPOSE)
        if self.machine.exact:
            return (run,) * runs
        detour = _DETOUR_BUILDS * self.evidence.runs_per_build
        runs = max(runs, math.ceil(min(-math.log(detour, max(self.machine.outliers, _FLUKE)), _RUNS_TO_OUTVOTE)))
        return (run, beside) * runs if self.machine.drifts else (*(run,) * runs, beside)

    def _run_again(self, place: int, past: Floats, runs: int) -> Script:
        """More runs of a commit. References come between if the machine drifts or its known levels are weak."""
        commit = int(self.series.commits[place])
        reference, known = self._reference(past, commit)
        if self.machine.drifts or known < self.series.counts[place]:
            return self.in_turns(commit, reference)[:2] * _batch(runs / 2)
        return (Run(commit, PURPOSE),) * runs

    def _reference(self, past: Floats, commit: int) -> tuple[int, int]:
        """The most run commit on the less known side of the step, and how many runs that side has."""
        counts = self.series.counts * (self.series.commits != commit)
        sides = [side for side in (counts * (past < _SURE), counts * (past > 1 - _SURE)) if side.any()]
        side = min(sides, key=np.sum, default=counts)
        return int(self.series.commits[side.argmax()]), int(side.sum())


def _batch(runs: float) -> int:
    return max(1, round(min(runs, _LONGEST_BATCH)))
