"""Searching one line to its end, for each metric in turn. All metrics share its builds and runs."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from runners.engine import first_runs, output_endings, yardsticks
from runners.engine.executor import BudgetSpent, Executor
from runners.engine.follower import Follower
from runners.engine.hints import weights_from
from runners.engine.lines import Line
from runners.engine.metric import Metric, metrics_from, points
from runners.engine.suspects import Suspects
from runners.records import VALUE, Finding, Observation, Progress, short
from runners.search.types import Build, Conclusion, Estimate, Hint, Problem, Run, Step
from runners.spec import PASS_FAIL
from runners.units import format_duration

SMALL_SECONDS = 20.0
"""A further check that takes less than this in all is always made."""
_TRIES_FOR_NAMES = 3
_LINES_FOLLOWED = 4
_FIRST_STAGES = ("mainline", "ends", "trial", "releases", "environments")


@dataclass(frozen=True)
class MetricResult:
    metric: Metric
    conclusion: Conclusion | None
    """It is None when the budget ran out first."""
    steps: tuple[Step, ...]
    estimate: Estimate
    futility: first_runs.Futility | None = None
    """The first runs showed that the command cannot tell the ends apart."""


_Watch = Callable[[MetricResult], None] | None


@dataclass
class Searcher:
    executor: Executor
    report: Callable[[Progress], None]
    suspects: Suspects
    found: dict[tuple[str, ...], Finding] = field(default_factory=dict)
    """Each report carries these findings, which are kept by their culprits' keys."""

    def search(self, line: Line, metrics: Sequence[Metric] | None = None, watch: _Watch = None) -> list[MetricResult]:
        """Go on from this stage's observations. Without `metrics`, follow all that the good end measures.

        `watch` gets each metric's answer so far, before every build or run and at its end.
        """
        if metrics is None:
            try:
                metrics = self._metrics(line)
            except BudgetSpent:
                return [MetricResult(Metric(), None, (), Estimate(0, len(line.commits) - 1))]
        if metrics and (yardstick := metrics[0].yardstick):
            return [self._by_output(line, metrics[0], yardstick)]
        return [self._answer(line, metrics, turn, watch) for turn in range(len(metrics))]

    def announce(self, line: Line, activity: str, **known: object) -> None:
        ledger = self.executor.ledger
        source = next((meaning.source for seen in ledger.observations for meaning in seen.legend.values()), "")
        fields = {"left": len(line.commits) - 1, "warnings": ledger.warnings, "source": source, **known}
        self.report(
            Progress.model_validate(
                {
                    "activity": f"{line.doing}: {activity.lower()}" if line.doing else activity,
                    "stage": line.stage,
                    "noun": line.noun,
                    "repository": line.repository,
                    "findings": list(self.found.values()),
                    "leads": ledger.leads.sentences(blames_none=not self.found, stopped=True),
                    "commits": len(line.commits) - 1,
                    "builds": ledger.builds,
                    "runs": ledger.runs,
                    "seconds": ledger.seconds,
                    **fields,
                }
            )
        )

    def _metrics(self, line: Line) -> list[Metric]:
        measure = self.executor.benchmark.measure
        if measure == "output":
            return [Metric(pass_fail=True, yardstick=self._learn(line, 0, -1))]
        if measure != "metrics":
            return [Metric(pass_fail=measure in PASS_FAIL)]
        good = line.commits[0]
        while True:
            runs = [seen for seen in self.executor.ledger.own(line.stage) if seen.kind == "run" and seen.commit == good]
            if values := next((run.values for run in runs if run.values), None):
                return metrics_from(values)
            self.announce(line, f"Reading the metrics of {short(good)}")
            if len(runs) >= _TRIES_FOR_NAMES or not self.executor.is_built(line, good):
                return []
            self.executor.run(line, good)

    def _learn(self, line: Line, low: int, high: int) -> yardsticks.Yardstick:
        ends = line.commits[low], line.commits[high]
        return yardsticks.learn(self.executor, line, ends, partial(self.announce, line))

    def _by_output(self, line: Line, metric: Metric, yardstick: yardsticks.Yardstick) -> MetricResult:
        """Find where the bad end's output starts. That is a culprit only if the good end's lasts until there."""
        if yardstick.complete and not yardstick.contrast.tells_apart:
            verdict, why = output_endings.alike(yardstick, self.executor.benchmark.pattern)
            return MetricResult(metric, Conclusion(verdict), (), Estimate(0, len(line.commits) - 1), why)
        answer = self._answer(line, [metric], 0)
        if not yardstick.complete and answer.conclusion and answer.conclusion.verdict == "no-change":
            return replace(answer, conclusion=Conclusion("untestable"), futility=output_endings.NEVER_COMPARED)
        whole = tuple(step for step in answer.steps if step.failure or self._is_whole(line, step))
        if whole or not answer.steps or not answer.conclusion:
            return replace(answer, steps=whole)
        last = answer.steps[0]
        try:
            steps = self._steps_up_to(line, metric, yardstick, last) if _is_first(line) else []
            shown = [self._learn(line, *step) for step in steps]
        except BudgetSpent:
            return MetricResult(metric, None, (), Estimate(0, last.high))
        left = steps[0][0] if len(steps) > 1 else 0, max([last.high, *(high for _, high in steps)])
        why = output_endings.in_steps(yardstick, shown, line.noun)
        return MetricResult(metric, Conclusion("gradual", range_left=left), (), Estimate(*left), why)

    def _is_whole(self, line: Line, step: Step) -> bool:
        """Whether the commit before the step prints what the good end prints."""
        before = (seen for seen in self.executor.ledger.own(line.stage) if seen.commit == line.commits[step.low])
        return any(seen.values.get(VALUE) == 0 for seen in before)

    def _steps_up_to(
        self, line: Line, metric: Metric, yardstick: yardsticks.Yardstick, last: Step
    ) -> list[tuple[int, int]]:
        """Find where the good end's output ends, and where each of the bad end's first few lines starts."""
        parts = islice(yardstick.contrast.parts(), _LINES_FOLLOWED)
        questions = [replace(metric, seeks_any_change=True)]
        questions += [replace(metric, yardstick=replace(yardstick, contrast=part)) for part in parts]
        steps = {(last.low, last.high)}
        for turn, question in enumerate(questions):
            again = replace(
                line,
                stage=f"parting {turn} {line.stage}",
                doing="Looking for the steps in which the output changes",
                blames=False,
                visit=(),
            )
            answer = self._answer(again, [question], 0)
            if answer.conclusion is None:
                raise BudgetSpent
            steps |= {(step.low, step.high) for step in answer.steps[:1]}
        return sorted(steps)

    def _answer(self, line: Line, metrics: Sequence[Metric], turn: int, watch: _Watch = None) -> MetricResult:
        metric = metrics[turn]
        # A metric had its verdict before later ones asked for anything, so a replay must not show it their runs.
        later = {other.name for other in metrics[turn + 1 :]}
        prior = weights_from(line, metric, self.executor.ledger.hints(line.stage))
        hinted = self.suspects.with_named(line, prior)
        follower = Follower(line, metric, self._problem(line, metric, len(metrics), hinted or prior))
        told, may_profile = 0, self.suspects.can_profile(line)

        def weigh_suspects() -> None:
            """This comes before each step, also in a replay, which therefore gets its hint at the same point."""
            nonlocal hinted, may_profile
            if may_profile and follower.search.ends_differ():
                may_profile = False
                if weights := self.suspects.profiled(line, metric, prior, partial(self.announce, line)):
                    hinted = weights
                    follower.search.observe(Hint(weights))

        while True:
            observations = self.executor.ledger.own(line.stage, warm_ups=True)
            for seen in observations[told:]:
                if seen.metric == metric.name:
                    weigh_suspects()
                if seen.metric not in later:
                    follower.tell(seen)
            told = len(observations)
            if futile := self._futile(line, metric, observations):
                return futile
            weigh_suspects()
            action, estimate = follower.search.decide(), follower.search.estimate()
            steps = tuple(filter(metric.accepts, follower.search.confirmed()))
            withdrawn = tuple(filter(metric.accepts, follower.search.withdrawn()))
            self.executor.ledger.leads.note(line, metric.name, steps, withdrawn, estimate)
            answer = MetricResult(metric, action if isinstance(action, Conclusion) else None, steps, estimate)
            if watch:
                watch(answer)
            if isinstance(action, Conclusion):
                return answer
            try:
                self._act(line, metric, action, estimate, hinted)
            except BudgetSpent:
                return answer

    def _futile(self, line: Line, metric: Metric, seen: Sequence[Observation]) -> MetricResult | None:
        """Once a line has shown a difference, the command is known to work."""
        meter, ends = self.executor.meter, (line.commits[0], line.commits[-1])
        if not _is_first(line) or not (why := first_runs.futility(meter.spec, ends, seen, meter.meaning(metric.name))):
            return None
        ruled_out = None if metric.pass_fail or why.untestable else self.executor.benchmark.min_change
        ending = Conclusion("untestable" if why.untestable else "no-change", ruled_out=ruled_out)
        return MetricResult(metric, ending, (), Estimate(0, len(line.commits) - 1), why)

    def _problem(self, line: Line, metric: Metric, family: int, weights: Sequence[float] | None) -> Problem:
        benchmark = self.executor.benchmark
        first = line.revision(line.commits[0])
        compiles = bool(benchmark.build) or any(companion.build for companion in benchmark.companions.values())
        return Problem(
            last=len(line.commits) - 1,
            pass_fail=metric.pass_fail,
            min_change=benchmark.min_change,
            weights=weights,
            family=family,
            direction=0 if metric.failure else metric.direction,
            seed=zlib.crc32(f"{line.commits[0]} {line.commits[-1]}".encode()),
            builds_may_differ=compiles and line.blames and bool(first.commit) and not first.prebuilt,
            small_cost=SMALL_SECONDS,
            sparse=first.prebuilt,
            visit=line.visit,
        )

    def _act(
        self, line: Line, metric: Metric, action: Build | Run, estimate: Estimate, hinted: Sequence[float] | None
    ) -> None:
        ledger, commit = self.executor.ledger, line.commits[action.commit]
        projected = None if estimate.cost_left is None else ledger.seconds + estimate.cost_left
        warnings = [*ledger.warnings, *first_runs.warnings(self.executor.meter.spec, ledger.observations)]
        if projected and projected > ledger.limit:
            warnings.append(
                f"The search is projected to take {format_duration(projected)}, "
                f"and its budget ends at {format_duration(ledger.limit)}."
            )
        self.announce(
            line,
            f"{'Building' if isinstance(action, Build) else 'Running'} {line.names.get(commit, short(commit))}",
            low=line.commits[estimate.low],
            low_position=estimate.low,
            high=line.commits[estimate.high],
            left=estimate.high - estimate.low,
            suspect=line.suspect(estimate.suspect) if estimate.suspect and line.blames else None,
            guesses=self.suspects.guesses(line, hinted, estimate.low, estimate.high),
            projected_seconds=projected,
            points=points(metric, line.commits, ledger.own(line.stage)),
            warnings=warnings,
            source=self.executor.meter.meaning(metric.name).source,
        )
        self.executor.keep(line, [estimate.low, estimate.high, action.commit])
        if isinstance(action, Build):
            self.executor.build(line, commit, metric.name, fresh=action.fresh)
        else:
            judge = metric.yardstick.judge if metric.yardstick else None
            self.executor.run(line, commit, metric.name, action.purpose, judge)


def _is_first(line: Line) -> bool:
    return line.stage.partition(" ")[0] in _FIRST_STAGES
