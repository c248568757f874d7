"""The search between two ends that differ: have each step confirmed, and take turns within a ceiling on the work."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from runners.search.conclusions import builds_explain_the_ends, conclude
from runners.search.confirm import FALSE_BLAME, MOST_PAIRS, Ruling, Suspect, is_within_luck
from runners.search.estimates import estimate
from runners.search.evidence import Script
from runners.search.experiment import Experiment
from runners.search.model import Model, Scan
from runners.search.standing import Readings, Standing
from runners.search.turns import DISMISSED, Turn, Turns
from runners.search.types import Build, Conclusion, Estimate, Step

_MOST_RUNS = 4000
_MOST_COMMITS = 120
"""A search that nothing else would end stops at this many measured commits, or at `_MOST_RUNS`."""
_SPARE_BUILDS = 24
"""For each step, a search may make the builds of two plain bisections, and this many more."""
_SPARE_RUNS = 2 * MOST_PAIRS
"""A step that was confirmed and is in doubt again may pass the ceilings by this many runs, and by `_SPARE_BUILDS`."""
_REOPENS = 0.05
"""An open step is taken for one that was confirmed when it has this share of its probability there."""
_READY = 0.9
"""A confirmation starts when one commit holds this much of the probability."""
_PATIENCE = 2500
"""The chance of a further step that is let go grows by one part in this with each run."""
_TAKES_BACK = 0.5
"""A step against the ends' direction is followed when it is this share of a confirmed step before it."""


@dataclass(frozen=True)
class Decision:
    action: Script | Conclusion
    estimate: Estimate
    steps: tuple[Step, ...] = ()
    ends_differ: bool = False


class Hunt:
    def __init__(
        self, readings: Readings, model: Model, direction: int, ends: Experiment, confirm: Callable[[Suspect], Ruling]
    ) -> None:
        self._now, self._ends, self._confirm = Standing(readings, model, direction), ends, confirm
        self._turns = Turns(self._now)
        self._runs = readings.evidence.runs_asked

    def decide(self) -> Decision:
        now, last = self._now, self._now.problem.last
        dismissed = min(DISMISSED + self._runs / _PATIENCE, 0.5)
        steps, left = self._rule([scan for scan in now.scans if scan.chance > dismissed], 0)
        left.sort(key=lambda each: not self._reopens(each[0]))
        if not steps and (ending := builds_explain_the_ends(now)):
            return Decision(ending, Estimate(0, last, 0.0), ends_differ=True)
        followed = [(scan, ruling) for scan, ruling in left if not self._passes_for_luck(scan, steps)]
        if turn := self._first_allowed(self._turns.in_order(steps, followed), len(steps)):
            return Decision(turn[0], estimate(now, turn[1]), steps, ends_differ=True)
        conclusion = conclude(now, steps, next((scan for scan, _ in left if scan.chance > 0.5), None))
        if back := self._facing_back(steps):
            counter_steps, script = back._counter_steps(steps)
            if script:
                return Decision(script, Estimate(steps[0].high, last), steps, ends_differ=True)
            conclusion = replace(conclusion, counter_steps=counter_steps)
        low, high = (steps[0].low, steps[0].high) if steps else conclusion.range_left or (0, last)
        return Decision(conclusion, Estimate(low, high, 0.0), conclusion.steps, ends_differ=True)

    def _rule(self, scans: Sequence[Scan], found: int) -> tuple[tuple[Step, ...], list[tuple[Scan, Ruling]]]:
        """The confirmed steps, and the scans that are still open, after `found` steps of an earlier hunt."""
        steps: dict[int, Step] = {}
        left: list[tuple[Scan, Ruling]] = []
        for scan in scans:
            ruling = self._confirm(self._suspect(scan, found + len(scans) - 1)) if self._is_ready(scan) else None
            if isinstance(ruling, Step):
                steps[ruling.high] = ruling
            elif ruling != "too-small":
                left.append((scan, ruling))
        return tuple(steps[high] for high in sorted(steps)), left

    def _reopens(self, scan: Scan | None) -> bool:
        """Whether the scan is of a step that was confirmed on fewer readings."""
        now = self._now
        spans = now.readings.once_confirmed
        return scan is not None and any(now.blame_within(scan, span) > _REOPENS * scan.chance for span in spans)

    def _passes_for_luck(self, scan: Scan, steps: Sequence[Step]) -> bool:
        """Whether a further step is no more than builds differ by, and the confirmed ones explain the ends without it.

        Among builds that differ so much there is always another such step, and a long chase ends by blaming one.
        """
        now, size, highs = self._now, abs(scan.after - scan.before), {step.high for step in steps}
        if not steps or not is_within_luck(size, now.machine) or self._reopens(scan):
            return False
        confirmed = (each for each in now.scans if each.chance > 0.5 and now.bounds(each.gap)[1] in highs)
        return now.machine.rise - sum(abs(each.after - each.before) for each in confirmed) < size / 2

    def _is_ready(self, scan: Scan) -> bool:
        return self._now.is_narrowest(scan.gap) and bool(scan.blame[scan.gap] > _READY * scan.chance)

    def _suspect(self, scan: Scan, found: int) -> Suspect:
        now = self._now
        problem, evidence, series, (low, high) = now.problem, now.evidence, now.series, now.bounds(scan.gap)
        purpose = f"confirm {low} {high}"
        trial = (
            self._ends if problem.last == 1 else Experiment(problem, evidence, series, low, high, purpose, FALSE_BLAME)
        )
        builds_left = self._builds_left(found, reopened=self._reopens(scan))
        return Suspect(problem, evidence, series, scan, now.direction, now.machine, trial, builds_left, now.overshoot())

    def _first_allowed(self, turns: Iterator[Turn], found: int) -> tuple[Script, Scan | None] | None:
        if self._runs >= _MOST_RUNS + _SPARE_RUNS:
            return None
        spent = self._runs >= _MOST_RUNS or len(self._now.series.commits) >= _MOST_COMMITS
        for script, scan in turns:
            reopened = self._reopens(scan)
            builds_left = max(self._builds_left(found, reopened=reopened), 0)
            if script and (reopened or not spent) and sum(isinstance(each, Build) for each in script) <= builds_left:
                return script, scan
        return None

    def _builds_left(self, found: int, *, reopened: bool) -> int:
        """Commits that cannot be tested count only while no other has been found between the ends.

        A `reopened` step keeps the builds that confirmations had earned, as they may have been spent since.
        """
        now = self._now
        found = max(found, len(now.readings.once_confirmed)) if reopened else found
        each = _SPARE_BUILDS + int(2 * math.log2(now.problem.last))
        spent = now.evidence.sound_builds(now.untestable)
        if len(now.series.commits) == 2 and not now.problem.sparse:
            spent += len(now.untestable)
        return (1 + found) * each + bool(found) * len(now.problem.visit) + reopened * _SPARE_BUILDS - spent

    def _facing_back(self, steps: Sequence[Step]) -> "Hunt | None":
        """The hunt for steps that take confirmed ones back, if the model has a step that nothing is blamed for."""
        now, highs = self._now, [step.high for step in steps]
        if not steps or all(now.bounds(gap)[1] in highs or now.bounds(gap)[0] < highs[0] for gap in now.gaps):
            return None
        sizes = (abs(s.after - s.before) for s in now.scans if s.chance > 0.5 and now.bounds(s.gap)[1] in highs)
        model = now.model.facing_back(_TAKES_BACK * min(sizes, default=0.0))
        return Hunt(replace(now.readings, once_confirmed=frozenset()), model, -now.direction, self._ends, self._confirm)

    def _counter_steps(self, steps: Sequence[Step]) -> tuple[tuple[Step, ...], Script | None]:
        now = self._now
        scans = [scan for scan in now.scans if scan.chance > 0.5 and now.bounds(scan.gap)[0] >= steps[0].high]
        found, left = self._rule(scans, len(steps))
        turn = self._first_allowed(self._turns.for_open_steps(left), len(steps) + len(found))
        return found, turn[0] if turn else None
