"""From the observations to the next thing to do: check the ends, and hand over to the hunt if they differ."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from runners.search import ends
from runners.search.confirm import confirm_number, confirm_rate
from runners.search.estimates import projection
from runners.search.evidence import Evidence, Series, middle
from runners.search.hunt import Decision, Hunt
from runners.search.prior import Prior
from runners.search.rates import Rates
from runners.search.scale import Scale
from runners.search.standing import Readings
from runners.search.types import Conclusion, Problem, Run, Step

_SECOND_LOOK = 0.02
"""When nothing was found between them, the ends must differ at this share of the risk that started the search."""


def decide(
    problem: Problem, prior: Prior, evidence: Evidence, failure: str | None, once_confirmed: Iterable[Step]
) -> Decision:
    """Decide for the search of the values, or else for that of a `failure` such as a crash."""
    whole = projection(evidence, 0, problem.last)
    untestable = evidence.untestable(failure, problem.last)
    if untestable & {0, problem.last}:
        return Decision(Conclusion("untestable", range_left=(0, problem.last)), whole)
    series = evidence.series(failure, untestable)
    for end in (0, problem.last):
        if end not in series.commits:
            return Decision(evidence.built_first((Run(end, ends.FIRST_LOOK),)), whole)
    spans = frozenset((step.low, step.high) for step in once_confirmed if step.failure == failure)
    if failure or problem.pass_fail:
        problem = replace(problem, direction=1) if failure else problem
        series = replace(series, value=(series.value != 0).astype(float))
        return _decide_rates(Readings(problem, prior, evidence, series, untestable, spans), failure)
    return _decide_numbers(Readings(problem, prior, evidence, series, untestable, spans))


def _decide_rates(readings: Readings, failure: str | None) -> Decision:
    problem, series = readings.problem, readings.series
    experiment = ends.experiment(problem, readings.evidence, series)
    gap = ends.compare_rates(problem, experiment, series)
    if not isinstance(gap, float):
        return Decision(gap, projection(readings.evidence, 0, problem.last))
    direction = 1 if gap > 0 else -1
    model = Rates(series, readings.prior.shares(series.commits), direction, problem.min_change)
    decision = Hunt(readings, model, direction, experiment, partial(confirm_rate, failure=failure)).decide()
    if isinstance(decision.action, Conclusion) and decision.action.verdict in ("no-change", "too-noisy"):
        second = ends.compare_rates(problem, experiment, series, _SECOND_LOOK)
        if not isinstance(second, float):
            return replace(decision, action=second)
        if decision.action.verdict == "no-change":
            return replace(decision, action=_too_noisy(problem, series))
    return decision


def _too_noisy(problem: Problem, series: Series) -> Conclusion:
    """The ending when the ends clearly differ, and the model finds no step between them."""
    return Conclusion("too-noisy", range_left=(0, problem.last), runs_needed=4 * len(series.value))


def _decide_numbers(readings: Readings) -> Decision:
    problem, evidence, series = readings.problem, readings.evidence, readings.series
    scale = Scale.of(series.value, series.of(0))
    series = replace(series, value=scale.forward(series.value))
    experiment = ends.experiment(problem, evidence, series)
    gap = ends.compare_numbers(problem, evidence, experiment, scale)
    if not isinstance(gap, float):
        return Decision(gap, projection(evidence, 0, problem.last))

    # The model needs SciPy, which is slow to import, so a search gets under way without it.
    from runners.search.noise import run_noise, starts_cold
    from runners.search.numbers import Numbers

    if starts_cold(series) and {0, problem.last} <= set(series.commit[~series.first].tolist()):
        series = series.at(np.flatnonzero(~series.first))
    direction = 1 if gap > 0 else -1
    least, spread = scale.size(problem.min_change, direction), _may_spread(series, readings.untestable)
    noise, shares = run_noise(series, outliers=experiment.is_a_shift), readings.prior.shares(series.commits)
    model = Numbers(series, noise, shares, gap, least, spread=spread, compiled=problem.builds_may_differ)
    hunt = Hunt(replace(readings, series=series), model, direction, experiment, partial(confirm_number, scale=scale))
    decision = hunt.decide()
    if not isinstance(ending := decision.action, Conclusion):
        return decision
    good = scale.back(middle(series.of(0)))
    if ending.verdict in ("no-change", "gradual", "too-noisy") and not ending.build_noise:
        second = ends.compare_numbers(problem, evidence, experiment, scale, _SECOND_LOOK)
        if not isinstance(second, float):
            return replace(decision, action=second)
        if ending.verdict == "no-change" and direction * experiment.difference.size > 2 * least:
            ending = _too_noisy(problem, series)
    if ending.ruled_out:
        ending = replace(ending, ruled_out=abs(scale.change(good, direction * max(ending.ruled_out, least)) or 0))
    return replace(decision, action=replace(ending, gap=scale.change(good, gap)))


def _may_spread(series: Series, untestable: set[int]) -> bool:
    """It may not if most of the range is one gap that cannot be split, where a creep would look like a step."""
    widest = int(np.diff(series.commits).argmax())
    low, high = series.commits[widest : widest + 2].tolist()
    return bool(2 * (high - low) <= series.commits[-1]) or not untestable.issuperset(range(low + 1, high))
