"""Going on from a confirmed step: into a companion that moved with it, a merged branch, or a submodule."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runners.builds import Revision
from runners.engine.leads import Lead, leads_from
from runners.engine.lines import Line, Territory
from runners.engine.questions import share
from runners.engine.stage import Answer, Stages
from runners.errors import InputError
from runners.history import graph
from runners.history.changes import changes_along, only_moved_submodules

_MOST = 0.5
"""Steps further in clear the outer commit when they add up to this share of its step."""


class Unfinished(Exception):
    """The budget ran out on the way in."""

    def __init__(self, line: Line, answer: Answer) -> None:
        self.line = line
        self.answer = answer


@dataclass
class _Inside:
    """What a search inside a commit made of its step."""

    leads: list[Lead]
    rest: Lead | None
    """The commit itself, with the metrics that nothing inside it explains."""
    verdicts: set[str] = field(default_factory=set)


@dataclass
class Refiner:
    stages: Stages
    companions: Mapping[str, Path]

    def refine(self, lead: Lead) -> list[Lead]:
        """The commits behind a step, as far in as they can be told apart."""
        moved = self._moved_companions(lead)
        if not moved:
            return self._open(lead)
        return self._attribute(lead, moved)

    def _open(self, lead: Lead) -> list[Lead]:
        if len(lead.commits) > 1:
            return [lead]
        repo, commit = lead.territory.repo, lead.commits[0]
        if branches := [parent for parent in graph.parents(repo, commit) if parent != lead.parent]:
            return self._open_merge(lead, branches)
        moved = only_moved_submodules(changes_along(repo, [lead.parent, commit])[0])
        return self._open_submodules(lead, moved) if moved and not lead.territory.is_companion else [lead]

    def _open_merge(self, lead: Lead, branches: Sequence[str]) -> list[Lead]:
        found: list[Lead] = []
        verdicts: set[str] = set()
        for tip in branches:
            inside = self._descend(lead, lead.territory, lead.parent, tip, f"Inside the merge {lead.commits[0][:10]}")
            found += inside.leads
            verdicts |= inside.verdicts
            if inside.rest is None:
                return found
            lead = inside.rest
        if verdicts <= {"no-change", "found"}:
            note = "The merged branch does not show this step alone: it comes from the two sides together."
        else:
            note = f"The search inside the merged branch could name no commit ({', '.join(sorted(verdicts))})."
        return [*found, lead.noting(note)]

    def _open_submodules(self, lead: Lead, moved: Mapping[str, tuple[str, str]]) -> list[Lead]:
        found: list[Lead] = []
        outer = lead.territory.revision(lead.commits[0])
        for name, (old, new) in moved.items():
            path = f"{lead.territory.name}/{name}" if lead.territory.name else name
            move = f"{lead.commits[0][:10]} only moves the submodule {path}, from {old[:10]} to {new[:10]}."
            try:
                repo = self.stages.lab.workspace.submodule(outer.commit, path, [old, new])
            except InputError as error:
                lead = lead.noting(f"{move} Its history could not be read: {error}")
                continue
            inside = self._descend(lead, _submodule(repo, path, outer), old, new, f"Inside the submodule {path}")
            found += [inner.noting(move) for inner in inside.leads]
            if inside.rest is None:
                return found
            lead = inside.rest.noting(f"{move} The search inside it could name no commit.")
        return [*found, lead]

    def _descend(self, lead: Lead, territory: Territory, old: str, new: str, doing: str) -> _Inside:
        """Search the commits that `new` has and `old` has not, for steps like the lead's."""
        base = graph.merge_base(territory.repo, old, new)
        if base in (None, new):
            return _Inside([], lead, {"no line of commits leads there"})
        assert base
        line = territory.line(f"inside {lead.commits[0][:12]} {base[:12]}..{new[:12]}", base, new, doing)
        answers = self._search(line, lead)
        left = [
            (shift, answer)
            for shift, answer in zip(lead.shifts, answers, strict=True)
            if not answer.steps or share(answer.steps, [shift.step]) < _MOST
        ]
        inner = leads_from(self.stages.lab, territory, line, answers)
        return _Inside(
            [refined for each in inner for refined in self.refine(each)],
            dataclasses.replace(lead, shifts=tuple(shift for shift, _ in left)) if left else None,
            {answer.conclusion.verdict for _, answer in left if answer.conclusion},
        )

    def _search(self, line: Line, lead: Lead) -> list[Answer]:
        answers = self.stages.search(line, lead.questions)
        if cut := next((answer for answer in answers if answer.conclusion is None), None):
            raise Unfinished(line, cut)
        return answers

    def _moved_companions(self, lead: Lead) -> dict[str, tuple[str, str]]:
        if lead.territory.name:
            return {}
        old, new = (dict(lead.territory.revision(commit).companions) for commit in (lead.parent, lead.commits[-1]))
        return {name: (old[name], new[name]) for name in old if old[name] != new[name]}

    def _attribute(self, lead: Lead, moved: Mapping[str, tuple[str, str]]) -> list[Lead]:
        """Move the target and each companion one at a time. If a mixture cannot be tested, try the other order."""
        found: list[Lead] = []
        for order in ([None, *moved], [*moved, None]):
            line = _one_at_a_time(lead, moved, order)
            answers = self._search(line, lead)
            clear = [answer for answer in answers if answer.steps and all(s.high - s.low == 1 for s in answer.steps)]
            for step in leads_from(self.stages.lab, lead.territory, line, clear):
                name = order[line.commits.index(step.parent)]
                found += self._blame(lead, step, name, moved, line.revision(step.commits[0]))
            settled = {answer.question for answer in clear}
            lead = dataclasses.replace(lead, shifts=tuple(s for s in lead.shifts if s.question not in settled))
            if not lead.shifts:
                return found
        note = f"{_moves(moved)} across this step, and testing them apart gave no answer. Any of them may be the cause."
        return [*found, dataclasses.replace(lead, rivals=tuple(new for _, new in moved.values())).noting(note)]

    def _blame(
        self, lead: Lead, step: Lead, name: str | None, moved: Mapping[str, tuple[str, str]], revision: Revision
    ) -> list[Lead]:
        if name is None:
            note = f"{_moves(moved)} across this step too. Tested apart, the target's own change makes it."
            return [each.noting(note) for each in self._open(dataclasses.replace(lead, shifts=step.shifts))]
        old, new = moved[name]
        note = (
            f"{_moves({name: moved[name]})} with {lead.commits[-1][:10]}. Tested apart, the companion makes the step."
        )
        territory = _companion(self.companions[name], name, revision)
        inside = self._descend(step, territory, old, new, f"Inside the companion {name}")
        leads = inside.leads
        if inside.rest:
            forward = graph.merge_base(territory.repo, old, new) == old
            commits = graph.line(territory.repo, old, new)[1:] if forward else [new]
            leads.append(Lead(territory, old, tuple(commits), inside.rest.shifts))
        return [each.noting(note) for each in leads]


def _one_at_a_time(lead: Lead, moved: Mapping[str, tuple[str, str]], order: Sequence[str | None]) -> Line:
    """From the revision before the step to the one after it. None in `order` stands for the target."""
    revision = lead.territory.revision(lead.parent)
    revisions = {lead.parent: revision}
    for name in order:
        commit = lead.commits[-1] if name is None else moved[name][1]
        revision = dataclasses.replace(revision, commit=commit) if name is None else _with(revision, name, commit)
        revisions[commit] = revision
    stage = f"companions {lead.parent[:12]}..{lead.commits[-1][:12]} {'last' if order[0] is None else 'first'}"
    return Line(stage, list(revisions), revisions.__getitem__, "Telling the target from its companions")


def _moves(moved: Mapping[str, tuple[str, str]]) -> str:
    each = [f"{name} ({old[:10]}..{new[:10]})" for name, (old, new) in moved.items()]
    return f"The companion{'s' if len(each) > 1 else ''} {' and '.join(each)} moved"


def _with(revision: Revision, companion: str, commit: str) -> Revision:
    return dataclasses.replace(revision, companions=tuple({**dict(revision.companions), companion: commit}.items()))


def _companion(repo: Path, name: str, outer: Revision) -> Territory:
    return Territory(repo, lambda commit: _with(outer, name, commit), name, is_companion=True)


def _submodule(repo: Path, path: str, outer: Revision) -> Territory:
    return Territory(repo, lambda sha: dataclasses.replace(outer, submodules=(*outer.submodules, (path, sha))), path)
