"""The order of a bisection's searches.

Each search first replays its own observations, so running this from the top with the past ones is all that resuming
takes.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from runners.engine import endings, prebuilt, revert
from runners.engine.leads import Lead, finding_of, leads_from
from runners.engine.lines import Line, Territory
from runners.engine.questions import Question, points, share
from runners.engine.refine import Refiner, Unfinished
from runners.engine.stage import Answer, Stages
from runners.history.ranges import Range
from runners.records import Finding, Result

_NAMED_METRICS = 5


@dataclass
class Course:
    stages: Stages
    refiner: Refiner
    target: Territory
    range: Range
    mainline: Line

    def __post_init__(self) -> None:
        self._lab = self.stages.lab
        self._ends = Line("ends", [self.range.good, self.range.bad], self.target.revision, "Comparing the ends")

    def follow(self) -> Result:
        if self.range.base == self.range.good:
            return self._conclude(*self._search_mainline(None))
        # The search starts at the merge base, but only good itself can say what to look for.
        ends = self.stages.search(self._ends)
        changed = [answer for answer in ends if answer.steps]
        if not changed or any(answer.conclusion is None for answer in ends):
            return self._ending(self._ends, ends)
        line, answers = self._search_mainline([answer.question.following(answer.steps[0]) for answer in changed])
        return self._with_merge_base(self._conclude(line, answers), answers, changed)

    def _search_mainline(self, questions: Sequence[Question] | None) -> tuple[Line, list[Answer]]:
        narrowed = prebuilt.narrow(self.stages, self.mainline) if self._lab.benchmark.prebuilt else None
        if narrowed:
            answers = self.stages.search(narrowed, questions)
            if narrowed.commits == self.mainline.commits or any(a.steps or a.conclusion is None for a in answers):
                return narrowed, answers
            self._lab.ledger.notices.append(
                "Source builds did not show the step of the prebuilt binaries, so the whole range was searched."
            )
        return self.mainline, self.stages.search(self.mainline, questions)

    def _conclude(self, line: Line, answers: Sequence[Answer]) -> Result:
        leads: list[Lead] = []
        cut = next(((line, answer) for answer in answers if answer.conclusion is None), None)
        for lead in leads_from(self._lab, self.target, line, answers):
            try:
                leads += self.refiner.refine(lead)
            except Unfinished as unfinished:
                cut = unfinished.line, unfinished.answer
        spent = endings.budget_spent(*cut, self._lab.benchmark) if cut else None
        if not leads:
            return self._ending(line, answers, spent)
        findings = [self._finding(lead, answers) for lead in _grouped(leads)]
        self._warn_of_the_undecided(answers)
        if spent:
            self._lab.ledger.notices.append(f"There may be more to find. {spent.reason}")
        result = Result(verdict="found", findings=findings, range_left=spent.range_left if spent else None)
        metric = findings[0].effects[0].metric
        return self._charted(result, line, next(a.question for a in answers if a.question.metric == metric))

    def _finding(self, lead: Lead, answers: Sequence[Answer]) -> Finding:
        finding = finding_of(lead, self.range.bad)
        if not self._lab.benchmark.revert or len(finding.commits) > 1 or finding.repository:
            return finding
        question = next(each for each in lead.questions if each.metric == finding.effects[0].metric)
        whole = next(answer.steps for answer in answers if answer.question.metric == question.metric)
        checked = revert.check(self.stages, lead, question, whole, self._ends)
        notes = finding.notes if checked else [*finding.notes, "The budget was spent before the check by revert."]
        return finding.model_copy(update={"revert": checked, "notes": notes})

    def _ending(self, line: Line, answers: Sequence[Answer], spent: Result | None = None) -> Result:
        result = spent or endings.explain(line, answers, self._lab.ledger, self._lab.benchmark)
        return self._charted(result, line, endings.most_pressing(answers).question if answers else Question())

    def _charted(self, result: Result, line: Line, question: Question) -> Result:
        commits = line.commits if line is self._ends else self.mainline.commits
        chart = points(question, commits, self._lab.ledger.own(line.stage))
        return result.model_copy(update={"metric": question.metric, "pass_fail": question.pass_fail, "points": chart})

    def _warn_of_the_undecided(self, answers: Sequence[Answer]) -> None:
        for verdict in ("gradual", "too-noisy", "untestable"):
            names = [a.question.metric for a in answers if a.conclusion and a.conclusion.verdict == verdict]
            if names:
                more = f" and {len(names) - _NAMED_METRICS} more" if len(names) > _NAMED_METRICS else ""
                self._lab.ledger.notices.append(
                    f"No commit is named for {', '.join(names[:_NAMED_METRICS])}{more}: {verdict}."
                )

    def _with_merge_base(self, result: Result, answers: Sequence[Answer], ends: Sequence[Answer]) -> Result:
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
            self._lab.ledger.notices.append(f"The merge base does not behave like good. {own_branch}.")
        return result


def _grouped(leads: Sequence[Lead]) -> list[Lead]:
    """Metrics can come to one commit by different ways."""
    grouped: dict[tuple[str, ...], Lead] = {}
    for lead in leads:
        first = grouped.setdefault((*lead.commits, *lead.rivals), lead)
        more = tuple(shift for shift in lead.shifts if shift.question not in first.questions)
        grouped[*lead.commits, *lead.rivals] = dataclasses.replace(first, shifts=first.shifts + more)
    return list(grouped.values())
