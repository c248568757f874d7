"""A confirmed step on its way to becoming a finding."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runners.engine.lab import Lab
from runners.engine.lines import Line, Territory
from runners.engine.questions import Question, effect_of
from runners.engine.stage import Answer
from runners.history import graph
from runners.history.changes import changes_along, only_docs
from runners.records import Effect, Finding, Observation
from runners.search.types import Step


@dataclass(frozen=True)
class Shift:
    """A step in one metric."""

    question: Question
    step: Step
    effect: Effect
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Lead:
    territory: Territory
    parent: str
    commits: tuple[str, ...]
    shifts: tuple[Shift, ...]
    notes: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    """Commits of companions that could not be told apart from `commits`."""

    @property
    def questions(self) -> list[Question]:
        return [shift.question for shift in self.shifts]

    def noting(self, *notes: str) -> "Lead":
        return dataclasses.replace(self, notes=(*notes, *self.notes))


def leads_from(lab: Lab, territory: Territory, line: Line, answers: Iterable[Answer]) -> list[Lead]:
    """The steps of all metrics, grouped by commit, oldest first."""
    runs = [seen for seen in lab.ledger.own(line.stage) if seen.kind == "run"]
    grouped: dict[tuple[int, int], list[Shift]] = {}
    for answer in answers:
        for step in answer.steps:
            before, after = ([run for run in runs if run.commit == line.commits[at]] for at in (step.low, step.high))
            effect = effect_of(answer.question, step, before, after, lab.benchmark.higher_is_better)
            notes = _notes(answer.question, step, after, tensors=lab.benchmark.measure == "tensors")
            grouped.setdefault((step.low, step.high), []).append(
                Shift(answer.question.following(step), step, effect, notes)
            )
    return [
        Lead(territory, line.commits[low], tuple(line.commits[low + 1 : high + 1]), tuple(shifts))
        for (low, high), shifts in sorted(grouped.items())
    ]


def _notes(question: Question, step: Step, after: Sequence[Observation], *, tensors: bool) -> tuple[str, ...]:
    if step.failure:
        hits = [run for run in after if question.read(run)[1] == step.failure]
        if hits and hits[0].outcome != "ok":
            return (f"{len(hits)} of its {len(after)} runs ended in a {step.failure}.",)
    elif tensors:
        return tuple(next((run.log for run in after if run.outcome == "ok" and run.log), "").splitlines())
    return ()


def finding_of(lead: Lead, bad: str) -> Finding:
    repo = lead.territory.repo
    # A crash or a changed outcome has no size, and matters more than any that has.
    shifts = sorted(lead.shifts, key=lambda shift: (shift.effect.change is not None, -abs(shift.effect.change or 0)))
    merges = {None} if lead.territory.name else {graph.merged_by(repo, commit, bad) for commit in lead.commits}
    return Finding(
        commits=[*lead.commits, *lead.rivals],
        merge=merges.pop() if len(merges) == 1 else None,
        change=shifts[0].effect.change,
        interval=shifts[0].effect.interval,
        confidence=max(shift.step.confidence for shift in shifts),
        parent=lead.parent,
        details=[graph.describe(repo, commit) for commit in lead.commits],
        effects=[shift.effect for shift in shifts],
        doubtful=all(map(only_docs, changes_along(repo, [lead.parent, *lead.commits]))),
        repository=lead.territory.name,
        notes=list(dict.fromkeys([*lead.notes, *(note for shift in shifts for note in shift.notes)])),
    )
