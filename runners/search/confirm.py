"""The last word on a suspect: an experiment on the commit and its parent, judged by a few rules."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from runners.search.choose import rebuild_both, rebuild_one
from runners.search.evidence import MOST_BUILDS, Evidence, Floats, Script, Series, middle
from runners.search.experiment import Experiment
from runners.search.model import Machine, Scan
from runners.search.scale import Scale
from runners.search.speeds import weigh
from runners.search.types import Problem, Step

Ruling = Step | Script | Literal["too-small", "unresolved"] | None
"""None means that the step may lie elsewhere, so the search goes on locating it."""

FALSE_BLAME = 0.002
"""An experiment on two commits that are alike convicts at most this often, whatever the noise."""
MOST_PAIRS = 300
BORDERLINE = 0.1
"""Once the error is this share of the least change to blame, the estimate alone says on which side it falls."""
_CONFIDENT = 0.993
_MOST_CONFIDENT = 0.999
"""The model is never quite the truth, so no more than this is claimed."""
_LARGE_ENOUGH = 0.85
_WRONGLY_DISMISSED = 0.01
_AGREEMENT = 0.25
_WIDTHS = ((0, 0.8), (24, 1.3), (60, math.inf))
"""From so many pairs on, an interval may be so wide, as a share of the step."""
_BEYOND_BUILDS = 3.5
"""A step must be this many times the error that the luck of the builds adds."""
_BEYOND_ONE_BUILD = 0.07
"""A smaller step is never believed on one build of each commit, since lucky builds can hide that builds differ."""
_COMES_AND_GOES = 0.75
_BUILDS_WHEN_IT_GOES = 3
"""Levels that overshoot the bad end by that share of a step, as around a lucky build, call for this many builds."""
_CLEAR_BUILD = 3.0
"""A new build is run until the step is about this many times the error of its level."""
_MOST_CHEAP_REBUILDS = 4
_ROUNDS_WHEN_DRIFTING = 3
_CHEAP_RUNS = 15
"""Rebuilds are cheap when, together, they cost no more than this many runs."""


@dataclass(frozen=True)
class Suspect:
    problem: Problem
    evidence: Evidence
    series: Series
    scan: Scan
    direction: int
    machine: Machine
    experiment: Experiment
    builds_left: int
    """The search may make this many more builds before it has to confirm something."""
    overshoot: float
    """The likely steps add up to this much more than the ends differ by."""

    @property
    def confidence(self) -> float:
        return min(float(self.scan.step[self.scan.gap]), _MOST_CONFIDENT)

    @property
    def is_believed(self) -> bool:
        return self.confidence >= _CONFIDENT

    @property
    def is_convicted(self) -> bool:
        return self.experiment.shows(self.direction)

    @property
    def has_rival(self) -> bool:
        """Whether another place for the step keeps it from being believed, more than a doubt that there is one."""
        elsewhere = self.scan.chance - self.scan.blame[self.scan.gap]
        return not self.is_believed and bool(elsewhere > (1 - self.confidence) / 2)

    @property
    def builds(self) -> int:
        """The number of builds of whichever commit has had fewer."""
        return min(self.evidence.builds(self.experiment.low), self.evidence.builds(self.experiment.high))

    def more_runs(self) -> Ruling:
        return self.experiment.more() if self.experiment.pairs < MOST_PAIRS else "unresolved"

    def rebuilt(self) -> Ruling:
        """The experiment goes on with a new build of each commit."""
        if not self._may_rebuild():
            return "unresolved"
        rounds = int(self.machine.drifts)
        return (*rebuild_both(self.series, self.experiment.low, self.experiment.high, rounds), *self.experiment.more())

    def cheap_check(self) -> Script | None:
        """A few runs of new builds, as long as they cost little. The model then knows whether builds differ."""
        wanted = self.builds <= cheap_rebuilds(self.problem, self.evidence) and self._may_rebuild()
        rounds = _ROUNDS_WHEN_DRIFTING if self.machine.drifts else 1
        return rebuild_both(self.series, self.experiment.low, self.experiment.high, rounds) if wanted else None

    def _may_rebuild(self) -> bool:
        return self.builds < MOST_BUILDS and self.builds_left >= 2


def is_within_luck(size: float, machine: Machine) -> bool:
    """Whether builds are seen to differ by so much that two of each commit could not confirm a step of this size."""
    return machine.builds_differ and abs(size) < _BEYOND_BUILDS * machine.build_noise


def cheap_rebuilds(problem: Problem, evidence: Evidence) -> int:
    """How often two commits can each be built again at little cost."""
    if not (problem.builds_may_differ and evidence.timed_builds):
        return 0
    allowance = max(_CHEAP_RUNS * evidence.run_cost, problem.small_cost)
    return int(min(allowance / max(2 * evidence.build_cost, 1e-12), _MOST_CHEAP_REBUILDS))


def confirm_rate(suspect: Suspect, failure: str | None) -> Ruling:
    experiment = suspect.experiment
    if not experiment.ready or not suspect.is_convicted:
        return suspect.more_runs()
    if suspect.has_rival:
        return None
    before, after = _runs_on_each_side(suspect)
    rates = float(before.mean()), float(after.mean())
    if not suspect.is_believed or suspect.direction * (rates[1] - rates[0]) < suspect.problem.min_change:
        return suspect.more_runs()
    if check := suspect.cheap_check():
        return check
    runs, intervals = len(experiment.before.value) + len(experiment.after.value), (_wilson(before), _wilson(after))
    return Step(experiment.low, experiment.high, *rates, None, None, suspect.confidence, runs, failure, intervals)


def _runs_on_each_side(suspect: Suspect) -> tuple[Floats, Floats]:
    """The runs of all commits between this step and the next one on each side, since they share a rate."""
    scan, series = suspect.scan, suspect.series
    stretch = np.searchsorted(series.commits[sorted({*scan.others, scan.gap})], series.commit)
    own = sum(gap < scan.gap for gap in scan.others)
    return series.value[stretch == own], series.value[stretch == own + 1]


def _wilson(outcomes: Floats, z: float = 2.1) -> tuple[float, float]:
    """A rate's 95 % interval. It is a little wider than for a fixed number of runs, as the runs stop when it suits."""
    runs, failures = len(outcomes), float(outcomes.sum())
    centre, margin = failures + z * z / 2, z * math.sqrt(failures * (runs - failures) / runs + z * z / 4)
    return round(max(centre - margin, 0) / (runs + z * z), 12), round((centre + margin) / (runs + z * z), 12)


def confirm_number(suspect: Suspect, scale: Scale) -> Ruling:
    if not suspect.experiment.ready:
        return suspect.more_runs()
    least = scale.size(suspect.problem.min_change, suspect.direction)
    if suspect.is_convicted and suspect.has_rival:
        return None
    if _builds_may_explain_it(suspect) or _some_builds_are_alike(suspect, least):
        return suspect.rebuilt()
    if _is_too_small(suspect, least):
        return "too-small"
    if suspect.is_convicted and suspect.is_believed and _is_large(suspect, least) and _size_is_known(suspect):
        return suspect.cheap_check() or _rule_out_two_speeds(suspect) or _step(suspect, scale)
    return suspect.more_runs()


def _size(suspect: Suspect) -> float:
    return suspect.direction * suspect.experiment.difference.size


def _build_error(suspect: Suspect) -> float:
    """The standard error that the experiment's builds add to its difference."""
    if not (suspect.problem.builds_may_differ or suspect.machine.builds_differ):
        return 0.0
    sides = suspect.experiment.before.build, suspect.experiment.after.build
    return suspect.machine.build_noise * math.sqrt(sum(((np.bincount(s) / len(s)) ** 2).sum() for s in sides))


def _builds_may_explain_it(suspect: Suspect) -> bool:
    """Whether the doubt that is left is about the two builds, so that more runs of them cannot remove it."""
    size, luck, error = _size(suspect), _build_error(suspect), suspect.experiment.difference.error
    near, seen = size < _BEYOND_BUILDS * luck, suspect.machine.builds_differ
    small = suspect.problem.builds_may_differ and size < _BEYOND_ONE_BUILD
    comes_and_goes = suspect.problem.builds_may_differ and suspect.overshoot > _COMES_AND_GOES * size
    least_builds = _BUILDS_WHEN_IT_GOES if comes_and_goes else 2 if small or near or seen else 1
    if suspect.is_convicted and suspect.builds < least_builds:
        return True
    runs_suffice = error < luck / 2 or (suspect.is_convicted and size > 1.5 * _BEYOND_BUILDS * error)
    seen_to_matter = suspect.is_convicted and near and seen
    return seen_to_matter or (runs_suffice and (near or not suspect.is_believed) and size > 0)


def _some_builds_are_alike(suspect: Suspect, least: float) -> bool:
    """Where builds differ, a true step moves the lowest build and the highest. Luck mostly moves only one."""
    machine, experiment = suspect.machine, suspect.experiment
    if not (machine.builds_differ and suspect.is_convicted and _size(suspect) >= least):
        return False
    return min(machine.builds_apart(experiment.low, experiment.high, suspect.direction)) < least / 2


def _rule_out_two_speeds(suspect: Suspect) -> Ruling:
    """While builds at two speeds could explain the step, the commit that would need the rarer luck is built again."""
    experiment, machine = suspect.experiment, suspect.machine
    has_built = suspect.problem.builds_may_differ and suspect.evidence.timed_builds  # Else all came from the cache.
    if not (machine.builds and (has_built or machine.builds_differ)):
        return None
    found = experiment.difference
    luck = weigh(machine.builds, experiment.low, found.size, len(suspect.scan.others))
    if luck.chance <= FALSE_BLAME:
        return None
    pair = (experiment.high, experiment.low) if luck.slow < 0.5 else (experiment.low, experiment.high)
    rounds = math.ceil(experiment.pairs / 2 * (_CLEAR_BUILD * found.error / found.size) ** 2)
    rounds = min(max(rounds, _ROUNDS_WHEN_DRIFTING if machine.drifts else 1), experiment.pairs)
    for commit, other in (pair, pair[::-1]):
        if suspect.builds_left > 0 and suspect.evidence.builds(commit) < MOST_BUILDS:
            return rebuild_one(commit, other, rounds)
    return "unresolved"


def _is_sharp(suspect: Suspect, least: float) -> bool:
    return suspect.experiment.difference.error <= BORDERLINE * least


def _is_too_small(suspect: Suspect, least: float) -> bool:
    if _size(suspect) >= least:
        return False
    doubted = suspect.scan.chance < 0.5
    return _is_sharp(suspect, least) or (
        doubted and suspect.experiment.rules_out(suspect.direction * least, _WRONGLY_DISMISSED)
    )


def _is_large(suspect: Suspect, least: float) -> bool:
    return _size(suspect) >= least and (_is_sharp(suspect, least) or suspect.scan.chance > _LARGE_ENOUGH)


def _size_is_known(suspect: Suspect) -> bool:
    """A short experiment must be precise, and agree with the model, which has seen all the other runs too."""
    pairs, found, size = suspect.experiment.pairs, suspect.experiment.difference, _size(suspect)
    widest = max(width for start, width in _WIDTHS if pairs >= start)
    agrees = abs(found.size - suspect.scan.after) <= _AGREEMENT * size or pairs >= _WIDTHS[1][0]
    return agrees and found.high - found.low <= widest * size


def _step(suspect: Suspect, scale: Scale) -> Step:
    experiment = suspect.experiment
    found = experiment.difference.widened(_build_error(suspect))
    before = scale.back(middle(experiment.before.value))
    change, one, other = (scale.change(before, size) for size in (found.size, found.low, found.high))
    interval = None if one is None or other is None else (min(one, other), max(one, other))
    after, runs = scale.moved(before, found.size), len(experiment.before.value) + len(experiment.after.value)
    return Step(experiment.low, experiment.high, before, after, change, interval, suspect.confidence, runs)
