"""The search as its callers see it."""

import math
from dataclasses import replace
from functools import partial

from runners.search.decision import decide
from runners.search.evidence import Evidence
from runners.search.hunt import Decision
from runners.search.prior import Prior
from runners.search.types import Build, Built, Conclusion, Estimate, Hint, Problem, Ran, Run, Step

_FOREIGN_STRIDE = 8
"""Runs made for other searches are taken in by this many at a time, so that hundreds of searches can share them."""
_OWN_FAILURE = 3
"""A failure is the bad end's own when it is this many times as common there as at the good end."""


def _went_as_planned(planned: Build | Run, seen: Built | Ran) -> bool:
    if isinstance(seen, Built):
        return seen.ok and isinstance(planned, Build) and planned.commit == seen.commit
    return planned == Run(seen.commit, seen.purpose) and seen.value is not None and math.isfinite(seen.value)


class Search:
    """Feed it every build and run with `observe`, asked for or not, and do what `decide` says."""

    def __init__(self, problem: Problem) -> None:
        if problem.last < 1:
            raise ValueError("a search needs two different ends")
        self._problem = problem
        self._prior = Prior(problem.last, problem.weights)
        self._evidence = Evidence()
        self._done = 0
        """This much of the present script is done."""
        self._foreign = 0
        """This many runs in a row were made for other searches."""
        self._unplanned: list[Built | Ran] = []
        self._decision: Decision | None = None
        self._once_confirmed: dict[tuple[str | None, int, int], Step] = {}
        """Only a decision that was acted on adds to these, since a replay makes no other."""

    def observe(self, seen: Built | Ran | Hint) -> None:
        if isinstance(seen, Hint):
            self._prior = Prior(self._problem.last, seen.weights)
            self._take_in()
            return
        if not 0 <= seen.commit <= self._problem.last:
            raise ValueError(f"commit {seen.commit} is outside the search")
        self._unplanned.append(seen)
        if isinstance(seen, Ran) and not seen.purpose:
            self._foreign += 1
            stale = self._foreign < _FOREIGN_STRIDE or self._foreign % _FOREIGN_STRIDE == 0 or seen.value is None
        else:
            script, self._foreign = self._current().action, 0
            self._once_confirmed |= {(step.failure, step.low, step.high): step for step in self.confirmed()}
            stale = isinstance(script, Conclusion) or not _went_as_planned(script[self._done], seen)
            self._done += 1
            stale = stale or (isinstance(script, tuple) and self._done == len(script))
        if stale:
            self._take_in()

    def decide(self) -> Build | Run | Conclusion:
        """Depends on the observations alone, so replaying them resumes a search."""
        action = self._current().action
        return action if isinstance(action, Conclusion) else action[self._done]

    def estimate(self) -> Estimate:
        return self._current().estimate

    def confirmed(self) -> tuple[Step, ...]:
        """The steps confirmed so far, oldest first."""
        return self._current().steps

    def withdrawn(self) -> tuple[Step, ...]:
        """The steps that were confirmed and are no longer, in the order in which they first were."""
        steps = self.confirmed()
        return tuple(step for step in self._once_confirmed.values() if not any(map(step.overlaps, steps)))

    def ends_differ(self) -> bool:
        """Whether the ends are known to differ. It turns true before any commit between them is built."""
        return self._current().ends_differ

    def _take_in(self) -> None:
        for each in self._unplanned:
            self._evidence.add(each)
        self._unplanned, self._decision, self._done = [], None, 0

    def _current(self) -> Decision:
        if self._decision is None:
            self._decision = self._decide_anew()
        return self._decision

    def _decide_anew(self) -> Decision:
        """Search the values, a failure that is the bad end's own, or one after the other."""
        problem, evidence = self._problem, self._evidence
        follow = partial(decide, problem, self._prior, evidence, once_confirmed=self._once_confirmed.values())
        good, bad = evidence.outcomes(0), evidence.outcomes(problem.last)
        failure = max(sorted(bad.keys() - {"value", "skip"}), key=bad.__getitem__, default=None)
        if failure is None or bad[failure] * good.total() <= _OWN_FAILURE * good[failure] * bad.total():
            return follow(None)
        mostly = bad[failure] > bad["value"]
        first = follow(failure if mostly else None)
        if not isinstance(first.action, Conclusion) or (first.steps and (mostly or bad[failure] < 3)):
            return first
        second = follow(None if mostly else failure)
        by_commit = {step.high: step for step in (*second.steps, *first.steps)}
        steps = tuple(by_commit[high] for high in sorted(by_commit))
        if not isinstance(second.action, Conclusion):
            return replace(second, steps=steps)
        if steps:
            counter_steps = first.action.counter_steps + second.action.counter_steps
            found = Conclusion("found", steps, gap=first.action.gap, counter_steps=counter_steps)
            return Decision(found, second.estimate, steps, ends_differ=True)
        return second if mostly else first
