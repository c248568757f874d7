"""The next run or build while a step is being located: whichever gives the most information for its cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runners.search.history import MOST_BUILDS, Floats, History, Series
from runners.search.line import Line, entropy
from runners.search.model import Machine, Model, Scan
from runners.search.types import Build, Run

Action = Build | tuple[Run, ...]
"""A build, or runs to make in turn."""

PURPOSE = "search"
_RUNS = 2.0 ** np.arange(9)
"""How many runs a new build might get."""
_BUILD_DISCOUNT = 0.6
"""A build on the wrong side of a doubt is wasted altogether, which information alone does not count."""
_SURE = 0.05
_FLUKE = 0.005
"""The least share of runs that is taken to mislead."""
_DETOUR_BUILDS = 3
"""About what a misleading run costs."""


def information(chance: Floats, signal: Floats) -> Floats:
    """In nats, about a yes or no of that `chance`. Exact for a weak signal, and for one that settles the question."""
    doubt = entropy(chance)
    gained: Floats = -doubt * np.expm1(-np.abs(chance * (1 - chance)) * signal / 2 / doubt)
    return gained


@dataclass(frozen=True)
class Chooser:
    history: History
    series: Series
    line: Line
    untestable: set[int]
    model: Model
    machine: Machine

    def locate(self, scan: Scan) -> Action:
        commits, where = self.series.commits, scan.blame / scan.chance
        past = np.append(0, where.cumsum())
        gains = information(past, self.model.run_signal(scan, past))
        doubted = int(commits[gains.argmax()])
        options: list[tuple[float, Action]] = [(float(gains.max()), self._runs(doubted, past))]
        if split := self.line.split(commits, where, self.untestable):
            commit, chance = split
            options.append((self._build_gain(scan, chance), self._visit(commit)))
        closest = int(entropy(past).argmax())
        if self.machine.build_noise and self.history.builds(int(commits[closest])) < MOST_BUILDS:
            options.append((self._build_gain(scan, past[closest]), Build(int(commits[closest]), fresh=True)))
        action = max(options, key=lambda option: option[0])[1]
        return (self._check_latest(past) or action) if isinstance(action, Build) else action

    def fill(self, gap: int) -> Action | None:
        """Try the middle of a gap, unless all of it has been tried."""
        low, high = self.series.commits[gap : gap + 2]
        split = self.line.split(self.series.commits, np.eye(len(self.series.commits) - 1)[gap], self.untestable)
        return self._visit(split[0]) if split and low < split[0] < high else None

    def in_turns(self, first: int, second: int) -> tuple[Run, ...]:
        runs = (Run(first, PURPOSE), Run(second, PURPOSE))
        return runs[::-1] if self.series.commit[-1] == first else runs

    def check_lone(self) -> tuple[Run, ...] | None:
        """A level that only a run or two has shown may be an outlier. Look again before believing it."""
        return self.look_again([place for place in self.machine.lone if self.series.counts[place] < 3])

    def look_again(self, places: Sequence[int]) -> tuple[Run, ...] | None:
        """Runs of some measured commits, each with a reference run."""
        if self.machine.exact or not places:
            return None
        return self.in_turns(int(self.series.commits[places[0]]), self._most_run(but=places[0]))

    def _visit(self, commit: int) -> Action:
        action = self.history.visit(commit, PURPOSE)
        return action if isinstance(action, Build) else (action,)

    def _build_gain(self, scan: Scan, chance: float) -> float:
        gains = information(np.array([chance]), self.model.build_signal(scan, _RUNS))
        return _BUILD_DISCOUNT * float((gains / (self.history.runs_per_build + _RUNS)).max())

    def _runs(self, commit: int, past: Floats) -> tuple[Run, ...]:
        """Runs of `commit`, between runs of a known one if the machine drifts or the known levels are the weak link."""
        reference, known = self._reference(past, commit)
        if self.machine.drifts or known < self.series.counts[self.series.commits == commit][0]:
            return self.in_turns(commit, reference)
        return (Run(commit, PURPOSE),)

    def _reference(self, past: Floats, commit: int) -> tuple[int, int]:
        """The most run commit on the less known side of the step, and how many runs that side has."""
        counts = self.series.counts * (self.series.commits != commit)
        sides = [side for side in (counts * (past < _SURE), counts * (past > 1 - _SURE)) if side.any()]
        side = min(sides, key=np.sum, default=counts)
        return int(self.series.commits[side.argmax()]), int(side.sum())

    def _most_run(self, but: int) -> int:
        counts = self.series.counts.copy()
        counts[but] = 0
        return int(self.series.commits[counts.argmax()])

    def _check_latest(self, past: Floats) -> tuple[Run, ...] | None:
        """Before paying for a build, make sure that neither a fluke nor a shift of the machine led to it."""
        if self.machine.exact:
            return None
        series = self.series
        born = int(np.unique(series.commit, return_index=True)[1].max())
        newest, since = int(series.commit[born]), series.commit[born:]
        if newest == series.commits[-1]:
            return None
        runs = np.count_nonzero(since == newest)
        risk = max(self.machine.outliers, _FLUKE) ** runs * _DETOUR_BUILDS * self.history.runs_per_build
        reference = self._reference(past, newest)[0]
        if runs == len(since):
            return (Run(reference, PURPOSE),)
        if (risk > 1 and runs < 4) or (self.machine.surprised and len(since) < 12):
            return self.in_turns(newest, reference)
        return None
