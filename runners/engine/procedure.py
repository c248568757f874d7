"""The order of a bisection's searches.

Each search first replays its own observations, so running this from the top with the past ones is all that resuming
takes.
"""

import dataclasses
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from runners.engine import endings, prebuilt, revert
from runners.engine.charts import charted
from runners.engine.culprits import Culprit, culprits_from, finding_of
from runners.engine.explanations import Explainer
from runners.engine.interim import Findings, Interim
from runners.engine.lines import Component, Line
from runners.engine.metric import Metric, share
from runners.engine.packages import dependencies
from runners.engine.refine import Refiner, Unfinished
from runners.engine.searcher import SMALL_SECONDS, MetricResult, Searcher
from runners.engine.undone import Undoing
from runners.history import graph
from runners.history.ranges import Range
from runners.records import Finding, Result, short

_NAMED_METRICS = 5
_HANDFUL = 10
_EFFECTS_IN_PROGRESS = 100
"""Progress is sent every few seconds, so its findings list only their largest effects."""


@dataclass
class Procedure:
    searcher: Searcher
    refiner: Refiner
    target: Component
    range: Range
    mainline: Line
    metrics: Sequence[Metric] | None = None
    """Only steps like those of an outer search are looked for, if there was one."""

    def __post_init__(self) -> None:
        self._executor = self.searcher.executor
        self._explainer = Explainer(self.searcher)
        self._ends = Line(
            "ends", [self.range.good, self.range.bad], self.target.revision, "Comparing the ends", blames=False
        )

    def follow(self) -> Result:
        if self.range.base == self.range.good:
            return self._conclude(*self._search_mainline(self.metrics))
        # The search starts at the merge base, but only good itself can say what to look for.
        ends = self.searcher.search(self._ends, self.metrics)
        changed = [answer for answer in ends if answer.steps]
        if not changed or any(answer.conclusion is None for answer in ends):
            return self._ending(self._ends, ends)
        line, answers = self._search_mainline([answer.metric.following(answer.steps[0]) for answer in changed])
        return self._with_merge_base(self._conclude(line, answers), answers, changed)

    def _search_mainline(self, metrics: Sequence[Metric] | None) -> tuple[Line, list[MetricResult]]:
        narrowed = prebuilt.narrow(self.searcher, self.mainline) if self._executor.benchmark.prebuilt else None
        if narrowed:
            answers = self._search(narrowed, metrics)
            if narrowed.commits == self.mainline.commits or any(a.steps or a.conclusion is None for a in answers):
                return narrowed, answers
            self._executor.ledger.notices.append(
                "Source builds did not show the step of the prebuilt binaries, so the whole range was searched."
            )
        return self.mainline, self._search(self.mainline, metrics)

    def _search(
        self,
        line: Line,
        metrics: Sequence[Metric] | None,
        earlier: Sequence[MetricResult] = (),
        settled: Mapping[int, Findings] = {},
    ) -> list[MetricResult]:
        interim = Interim(self.searcher, self.target, line, self._if_final, earlier, settled)
        return self.searcher.search(line, metrics, interim.update)

    def _if_final(self, culprit: Culprit) -> Findings:
        """A merge, for one, is no finding until its branch has been searched."""
        if not self.refiner.is_final(culprit):
            return {}
        return {culprit.key: self._so_far(finding_of(culprit, self.range.bad))}

    def _conclude(self, line: Line, answers: Sequence[MetricResult]) -> Result:
        """Settle what each step is, and search on while a step may have been taken back."""
        undoing = Undoing(self.target.repo, line)
        by_place: dict[int, list[Finding]] = {}
        while True:
            outer = culprits_from(self._executor, self.target, line, answers)
            refined, cut = self._refined(outer, line, answers, undoing.undone(by_place, answers))
            findings = {culprit.key: self._finding(culprit, answers) for culprit in _grouped(refined.values())}
            by_place = {place: [findings[culprit.key] for culprit in each] for place, each in refined.items()}
            visit = {*line.visit}
            for culprit in outer:
                inner = by_place.get(line.commits.index(culprit.commits[-1]), [])
                visit |= undoing.places_to_visit(culprit, inner, cheap=self._commits_are_cheap(line))
            if cut or visit == {*line.visit}:
                break
            line = dataclasses.replace(line, visit=sorted(visit))
            found = self.searcher.found
            settled = {at: {c.key: found[c.key] for c in each if c.key in found} for at, each in refined.items()}
            answers = self._search(line, [answer.metric for answer in answers], answers, settled)
        spent = endings.budget_spent(*cut, self._executor.benchmark) if cut else None
        undone = {
            culprit.key: [graph.describe(self.target.repo, commit) for commit in menders]
            for place, menders in undoing.undone(by_place, answers).items()
            for culprit in refined.get(place, ())
        }
        unsettled = next((a.conclusion.range_left for a in answers if a.conclusion and a.conclusion.range_left), None)
        if undone.keys() == findings.keys() and not (spent or unsettled):
            undone = {}  # Nothing else explains the ends, so what is left of these steps does.
        live = [
            finding
            for culprit in _grouped(refined.values())
            if culprit.key not in undone
            for finding in dependencies.look_into(self.searcher, culprit, findings[culprit.key])
        ]
        mended = [findings[key].model_copy(update={"undone_by": commits}) for key, commits in undone.items()]
        if not live:
            ending = spent or (endings.only_undone(line, unsettled) if mended and unsettled else None)
            return self._ending(line, answers, ending).model_copy(update={"undone": mended})
        self._warn_of_the_undecided(answers)
        self._tell_of_steps_back(line, answers, {commit.sha for commits in undone.values() for commit in commits})
        if spent:
            self._executor.ledger.notices.append(f"There may be more to find. {spent.reason}")
        result = Result(verdict="found", findings=live, undone=mended)
        if spent:
            left = spent.range_left or (self.range.good, self.range.bad)
            result = result.model_copy(update={"range_left": left, "repository": spent.repository})
        else:
            result = self._with_the_unresolved(result, line, answers)
        name = live[0].effects[0].metric
        return self._charted(result, line, next(answer for answer in answers if answer.metric.name == name))

    def _refined(
        self, outer: Sequence[Culprit], line: Line, answers: Sequence[MetricResult], taken_back: Collection[int]
    ) -> tuple[dict[int, list[Culprit]], tuple[Line, MetricResult] | None]:
        """The commits behind each step, by its place in the line, and any search that the budget cut short."""
        refined: dict[int, list[Culprit]] = {}
        cut = next(((line, answer) for answer in answers if answer.conclusion is None), None)
        earlier, self.searcher.found = self.searcher.found, {}
        for culprit in outer:
            place = line.commits.index(culprit.commits[-1])
            try:
                refined.setdefault(place, []).extend(self.refiner.refine(culprit))
            except Unfinished as unfinished:
                cut = unfinished.line, unfinished.answer
            for each in refined[place] if place not in taken_back else ():
                if each.key not in self.searcher.found:
                    finding = earlier.get(each.key) or self._so_far(finding_of(each, self.range.bad))
                    self.searcher.found[each.key] = finding
        return refined, cut

    def _so_far(self, finding: Finding) -> Finding:
        """The finding as progress gives it, with notes on what it lacks."""
        notes = [*finding.notes]
        if self._can_revert(finding) and not finding.revert:
            notes.append("It has not been checked by revert.")
        if (more := len(finding.effects) - _EFFECTS_IN_PROGRESS) > 0:
            notes.append(f"{more:,} more metrics move too.")
        return finding.model_copy(update={"effects": finding.effects[:_EFFECTS_IN_PROGRESS], "notes": notes})

    def _can_revert(self, finding: Finding) -> bool:
        return self._executor.benchmark.revert and len(finding.commits) == 1 and not finding.repository

    def _commits_are_cheap(self, line: Line) -> bool:
        """Whether a handful more of them can be built and measured in next to no time."""
        seen = self._executor.ledger.own(line.stage, warm_ups=True)
        builds = [each.seconds for each in seen if each.kind == "build" and not each.cached]
        runs = [each.seconds for each in seen if each.kind == "run"]
        return bool(builds) and _HANDFUL * (median(builds) + 4 * median(runs)) < SMALL_SECONDS

    def _finding(self, culprit: Culprit, answers: Sequence[MetricResult]) -> Finding:
        finding = finding_of(culprit, self.range.bad)
        finding = finding.model_copy(update={"explanation": self._explainer.explain(culprit, finding.effects[0])})
        self._update_found(culprit, finding)
        if not self._can_revert(finding):
            return finding
        metric = next(each for each in culprit.metrics if each.name == finding.effects[0].metric)
        answer = next(answer for answer in answers if answer.metric.name == metric.name)
        whole = (*answer.steps, *(answer.conclusion.counter_steps if answer.conclusion else ()))
        checked = revert.check(self.searcher, culprit, metric, whole, self._ends)
        self._update_found(culprit, finding.model_copy(update={"revert": checked}))
        notes = finding.notes if checked else [*finding.notes, "The budget was spent before the check by revert."]
        return finding.model_copy(update={"revert": checked, "notes": notes})

    def _update_found(self, culprit: Culprit, finding: Finding) -> None:
        if culprit.key in self.searcher.found:
            self.searcher.found[culprit.key] = self._so_far(finding)

    def _ending(self, line: Line, answers: Sequence[MetricResult], known: Result | None = None) -> Result:
        result = known or endings.explain(line, answers, self._executor.ledger, self._executor.meter.spec)
        return self._charted(result, line, endings.most_pressing(answers) if answers else None)

    def _charted(self, result: Result, line: Line, answer: MetricResult | None) -> Result:
        commits = line.commits if line is self._ends else self.mainline.commits
        return charted(self._executor, result, line, commits, answer)

    def _tell_of_steps_back(self, line: Line, answers: Sequence[MetricResult], told: set[str]) -> None:
        """Without this, a finding would seem larger than the whole change."""
        back = {step.high for answer in answers if answer.conclusion for step in answer.conclusion.counter_steps}
        for commit in (line.commits[high] for high in sorted(back)):
            if commit not in told:
                self._executor.ledger.notices.append(f"A later commit, {commit[:10]}, takes back part of the change.")

    def _with_the_unresolved(self, result: Result, line: Line, answers: Sequence[MetricResult]) -> Result:
        """Give the range of a further step that the search could neither confirm nor dismiss."""
        for answer in answers:
            if answer.steps and answer.conclusion and answer.conclusion.range_left:
                low, high = (line.commits[place] for place in answer.conclusion.range_left)
                notice = f"A further step may lie in {short(low)}..{short(high)}. It could not be confirmed."
                self._executor.ledger.notices.append(notice)
                return result.model_copy(update={"range_left": (low, high), "unresolved": True})
        return result

    def _warn_of_the_undecided(self, answers: Sequence[MetricResult]) -> None:
        for verdict in ("gradual", "too-noisy", "untestable"):
            names = [a.metric.name for a in answers if a.conclusion and a.conclusion.verdict == verdict]
            if names:
                more = f" and {len(names) - _NAMED_METRICS} more" if len(names) > _NAMED_METRICS else ""
                self._executor.ledger.notices.append(
                    f"No commit is named for {', '.join(names[:_NAMED_METRICS])}{more}: {verdict}."
                )

    def _with_merge_base(self, result: Result, answers: Sequence[MetricResult], ends: Sequence[MetricResult]) -> Result:
        """Say so when the merge base does not stand in for good."""
        base, good = self.range.base[:10], self.range.good[:10]
        own_branch = f"Bisect {base}..{good} to find what changed on good's own branch"
        if result.verdict == "no-change":
            reason = (
                f"Good and bad differ, but not through the commits that lead to bad: their merge base, {base}, "
                "does not behave like good."
            )
            next_step = f"{own_branch}, or take a good commit from before {base}."
            return result.model_copy(update={"reason": reason, "next_step": next_step, "ruled_out": None, "log": ""})
        pairs = zip(answers, ends, strict=False)
        if any(answer.steps and not 0.5 < share(answer.steps, end.steps) < 2 for answer, end in pairs):
            self._executor.ledger.notices.append(f"The merge base does not behave like good. {own_branch}.")
        return result


def _grouped(refined: Iterable[Sequence[Culprit]]) -> list[Culprit]:
    """Metrics can come to one commit by different ways."""
    grouped: dict[tuple[str, ...], Culprit] = {}
    for culprit in itertools.chain.from_iterable(refined):
        first = grouped.setdefault(culprit.key, culprit)
        more = tuple(move for move in culprit.moves if move.metric not in first.metrics)
        grouped[culprit.key] = dataclasses.replace(first, moves=first.moves + more)
    return list(grouped.values())
