"""The search as its callers see it."""

import math
from dataclasses import replace

from runners.search.history import History
from runners.search.line import Line
from runners.search.plan import Plan, plan
from runners.search.types import Build, Built, Conclusion, Estimate, Problem, Ran, Run, Step

_STRIDES = ((3, 1), (11, 2), (47, 4), (255, 8), (math.inf, 16))
"""Up to so many runs in a row for one purpose, plan afresh after every so many: one among many changes little."""
_OWN_FAILURE = 3
"""A failure is the bad end's own when it is this many times as common there as at the good end."""


def _is_due(purpose: str, streak: int) -> bool:
    if purpose.startswith("confirm"):
        return streak >= 6 and (streak - 6) % (4 if streak < 70 else 16) == 0
    return (streak + 1) % next(stride for limit, stride in _STRIDES if streak <= limit) == 0


class Search:
    """Feed it every build and run with `observe`, asked for or not, and do what `decide` says."""

    def __init__(self, problem: Problem) -> None:
        if problem.last < 1:
            raise ValueError("a search needs two different ends")
        self._problem = problem
        self._line = Line(problem.last, problem.weights)
        self._history = History()
        self._streak = 0
        self._purpose: str | None = None
        self._unplanned: list[Built | Ran] = []
        self._plan: Plan | None = None

    def observe(self, seen: Built | Ran) -> None:
        if not 0 <= seen.commit <= self._problem.last:
            raise ValueError(f"commit {seen.commit} is outside the search")
        self._unplanned.append(seen)
        ordinary = isinstance(seen, Ran) and seen.value is not None and math.isfinite(seen.value) and not seen.failure
        purpose = seen.purpose if isinstance(seen, Ran) else None
        self._streak = self._streak + 1 if purpose == self._purpose else 1
        self._purpose = purpose
        if not ordinary or _is_due(purpose or "", self._streak):
            for each in self._unplanned:
                self._history.add(each)
            self._unplanned, self._plan = [], None

    def decide(self) -> Build | Run | Conclusion:
        """Depends on the observations alone, so replaying them resumes a search."""
        action = self._current().action
        if isinstance(action, tuple):
            done = sum(isinstance(seen, Ran) and bool(seen.purpose) for seen in self._unplanned)
            return action[done % len(action)]
        return action

    def estimate(self) -> Estimate:
        return self._current().estimate

    def confirmed(self) -> tuple[Step, ...]:
        """The steps confirmed so far, oldest first."""
        return self._current().steps

    def _current(self) -> Plan:
        if self._plan is None:
            self._plan = self._replan()
        return self._plan

    def _replan(self) -> Plan:
        """Search the values, a failure that is the bad end's own, or one after the other."""
        problem, history = self._problem, self._history
        good, bad = history.outcomes(0), history.outcomes(problem.last)
        failure = max(sorted(bad.keys() - {"value", "skip"}), key=bad.__getitem__, default=None)
        if failure is None or bad[failure] * good.total() <= _OWN_FAILURE * good[failure] * bad.total():
            return plan(problem, self._line, history, None)
        mostly = bad[failure] > bad["value"]
        first = plan(problem, self._line, history, failure if mostly else None)
        if not isinstance(first.action, Conclusion) or (first.steps and (mostly or bad[failure] < 3)):
            return first
        second = plan(problem, self._line, history, None if mostly else failure)
        by_commit = {step.high: step for step in (*second.steps, *first.steps)}
        steps = tuple(by_commit[high] for high in sorted(by_commit))
        if not isinstance(second.action, Conclusion):
            return replace(second, steps=steps)
        if steps:
            return Plan(Conclusion("found", steps, gap=first.action.gap), second.estimate, steps)
        return second if mostly else first
