"""A plain bisection on medians."""

from collections import defaultdict
from statistics import median

from runners.search.types import Build, Built, Conclusion, Estimate, Problem, Ran, Run, Step

_RUNS = 3


class Search:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._built: dict[int, bool] = {}
        self._runs: dict[int, list[Ran]] = defaultdict(list)

    def observe(self, seen: Built | Ran) -> None:
        if isinstance(seen, Built):
            self._built[seen.commit] = seen.ok
        else:
            self._runs[seen.commit].append(seen)

    def decide(self) -> Build | Run | Conclusion:
        return self._walk()[0]

    def estimate(self) -> Estimate:
        return self._walk()[1]

    def confirmed(self) -> tuple[Step, ...]:
        action = self.decide()
        return action.steps if isinstance(action, Conclusion) else ()

    def _missing(self, commit: int) -> Build | Run | None:
        if commit not in self._built:
            return Build(commit)
        return Run(commit, "search") if self._built[commit] and len(self._runs[commit]) < _RUNS else None

    def _level(self, commit: int, failure: str | None) -> float | None:
        runs = self._runs[commit]
        if failure:
            values = [float(r.failure == failure) for r in runs if r.failure == failure or r.value is not None]
        else:
            values = [r.value for r in runs if r.value is not None]
        return median(values) if values else None

    def _walk(self) -> tuple[Build | Run | Conclusion, Estimate]:
        low, high = 0, self._problem.last
        if action := self._missing(low) or self._missing(high):
            return action, Estimate(low, high)
        failure = next((r.failure for r in self._runs[high] if r.failure), None)
        good, bad = self._level(low, failure), self._level(high, failure)
        if good is None or bad is None or self._level(low, None) is None:
            return Conclusion("untestable", range_left=(low, high)), Estimate(low, high)
        if abs(bad - good) <= self._problem.min_change * abs(good) or (bad - good) * self._problem.direction < 0:
            return Conclusion("no-change", ruled_out=self._problem.min_change), Estimate(low, high)
        before, after, skipped = good, bad, set()
        while left := [c for c in range(low + 1, high) if c not in skipped]:
            middle = left[len(left) // 2]
            if action := self._missing(middle):
                return action, Estimate(low, high)
            level = self._level(middle, failure)
            if level is None:
                skipped.add(middle)
            elif abs(level - bad) < abs(level - good):
                high, after = middle, level
            else:
                low, before = middle, level
        change = None if failure or self._problem.pass_fail or not before else after / before - 1
        interval = None if change is None else (change, change)
        step = Step(low, high, before, after, change, interval, 0.9, 2 * _RUNS, failure)
        return Conclusion("found", (step,)), Estimate(low, high)
