"""Going on from a confirmed step: into a companion that moved with it, a merged branch, or a submodule."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from runners.builds import Revision
from runners.engine.culprits import Culprit, Move, culprits_from, moves_from
from runners.engine.lines import Component, Line
from runners.engine.metric import share
from runners.engine.searcher import MetricResult, Searcher
from runners.errors import InputError
from runners.history import graph
from runners.history.changes import changes_along, only_moved_submodules

_MOST = 0.5
"""Steps further in clear the outer commit when they add up to this share of its step."""


class Unfinished(Exception):
    """The budget ran out on the way in."""

    def __init__(self, line: Line, answer: MetricResult) -> None:
        self.line = line
        self.answer = answer


@dataclass
class _Inside:
    """What a search inside a commit made of its step."""

    culprits: list[Culprit]
    rest: Culprit | None
    """The commit itself, with the metrics that nothing inside it explains."""
    verdicts: set[str] = field(default_factory=set)


@dataclass
class Refiner:
    searcher: Searcher
    companions: Mapping[str, Path]

    def refine(self, culprit: Culprit) -> list[Culprit]:
        """The commits behind a step, as far in as they can be told apart."""
        moved = self._moved_companions(culprit)
        if not moved:
            return self._open(culprit)
        return self._attribute(culprit, moved)

    def is_final(self, culprit: Culprit) -> bool:
        """Whether there is nothing to search inside it."""
        return not self._moved_companions(culprit) and self._way_in(culprit) is None

    def _open(self, culprit: Culprit) -> list[Culprit]:
        search = self._way_in(culprit)
        return search() if search else [culprit]

    def _way_in(self, culprit: Culprit) -> Callable[[], list[Culprit]] | None:
        """The search of the commit's merged branches or moved submodules, if it has any."""
        if len(culprit.commits) > 1:
            return None
        repo, commit = culprit.component.repo, culprit.commits[0]
        if branches := [parent for parent in graph.parents(repo, commit) if parent != culprit.parent]:
            return partial(self._open_merge, culprit, branches)
        changes = changes_along(repo, [culprit.parent, commit])[0]
        moved = {change.path: change.submodule for change in changes if change.submodule}
        if not moved or culprit.component.is_companion or not self.searcher.executor.benchmark.submodules:
            return None
        if only_moved_submodules(changes):
            return partial(self._open_submodules, culprit, moved, commit, "only moves")
        return partial(self._part_from_submodules, culprit, moved)

    def _part_from_submodules(self, culprit: Culprit, moved: Mapping[str, tuple[str, str]]) -> list[Culprit]:
        """Try a commit's own changes and its submodules apart. The commit keeps the blame unless that clears it."""
        own, theirs = self._try_apart(culprit, moved, own_first=True)
        code, names = culprit.commits[0], " and ".join(moved)
        if theirs or not own:
            own_last, theirs_first = self._try_apart(culprit, moved, own_first=False)
            if theirs and own_last and not theirs_first:
                note = f"It also moves {names}. Neither that nor its other changes make the step alone."
                return [culprit.noting(note)]
            if not theirs:
                own, theirs, code = own_last, theirs_first, culprit.parent
        if not theirs:
            outcome = "Its other changes make the step." if own else "Testing that apart gave no answer."
            return [culprit.noting(f"It also moves {names}. {outcome}")]
        inner = self._open_submodules(dataclasses.replace(culprit, moves=theirs), moved, code, "also moves")
        tried = {move.metric for move in (*own, *theirs)}
        rest = (*own, *(move for move in culprit.moves if move.metric not in tried))
        note = f"It also moves {names}, which makes only part of the change."
        return [*inner, dataclasses.replace(culprit, moves=rest).noting(note)] if rest else inner

    def _try_apart(
        self, culprit: Culprit, moved: Mapping[str, tuple[str, str]], *, own_first: bool
    ) -> tuple[tuple[Move, ...], tuple[Move, ...]]:
        """The steps that the commit's own changes make, and those that its submodules make, taken in one order."""
        component, commit = culprit.component, culprit.commits[0]
        revisions = {sha: component.revision(sha) for sha in (culprit.parent, commit)}
        pins = [(_path(component, name), old if own_first else new) for name, (old, new) in moved.items()]
        code, mixture = revisions[commit if own_first else culprit.parent], pins[0][1]
        revisions[mixture] = dataclasses.replace(code, submodules=(*code.submodules, *pins))
        line = Line(
            f"submodules {commit[:12]} {'last' if own_first else 'first'}",
            [culprit.parent, mixture, commit],
            revisions.__getitem__,
            f"Telling {commit[:10]} from its submodules",
            names={mixture: "it with the old submodules" if own_first else "its parent with the new submodules"},
        )
        steps = moves_from(self.searcher.executor, line, self._search(line, culprit))
        first, second = steps.get((0, 1), ()), steps.get((1, 2), ())
        return (first, second) if own_first else (second, first)

    def _open_merge(self, culprit: Culprit, branches: Sequence[str]) -> list[Culprit]:
        found: list[Culprit] = []
        verdicts: set[str] = set()
        for tip in branches:
            inside = self._descend(
                culprit, culprit.component, culprit.parent, tip, f"Inside the merge {culprit.commits[0][:10]}"
            )
            found += inside.culprits
            verdicts |= inside.verdicts
            if inside.rest is None:
                return found
            culprit = inside.rest
        if verdicts <= {"no-change", "found"}:
            note = "The merged branch does not show this step alone: it comes from the two sides together."
        else:
            note = f"The search inside the merged branch could name no commit ({', '.join(sorted(verdicts))})."
        return [*found, culprit.noting(note)]

    def _open_submodules(
        self, culprit: Culprit, moved: Mapping[str, tuple[str, str]], code: str, verb: str
    ) -> list[Culprit]:
        """Search each submodule under the outer commit `code`, with the other submodules at their new commits."""
        found: list[Culprit] = []
        outer = culprit.component.revision(code)
        if code == culprit.parent:
            pins = [(_path(culprit.component, name), new) for name, (_, new) in moved.items()]
            outer = dataclasses.replace(outer, submodules=(*outer.submodules, *pins))
        for name, (old, new) in moved.items():
            path = _path(culprit.component, name)
            move = f"{culprit.commits[0][:10]} {verb} the submodule {path}, from {old[:10]} to {new[:10]}."
            try:
                repo = self.searcher.executor.workspace.submodule(outer.commit, path, [old, new])
            except InputError as error:
                culprit = culprit.noting(f"{move} Its history could not be read: {error}")
                continue
            inside = self._descend(culprit, _submodule(repo, path, outer), old, new, f"Inside the submodule {path}")
            found += [inner.noting(move) for inner in inside.culprits]
            if inside.rest is None:
                return found
            culprit = inside.rest.noting(f"{move} The search inside it could name no commit.")
        return [*found, culprit]

    def _descend(self, culprit: Culprit, component: Component, old: str, new: str, doing: str) -> _Inside:
        """Search the commits that `new` has and `old` has not, for steps like the culprit's."""
        base = graph.merge_base(component.repo, old, new)
        if base in (None, new):
            return _Inside([], culprit, {"no line of commits leads there"})
        assert base
        line = component.line(f"inside {culprit.commits[0][:12]} {base[:12]}..{new[:12]}", base, new, doing)
        answers = self._search(line, culprit)
        left = [
            (move, answer)
            for move, answer in zip(culprit.moves, answers, strict=True)
            if not answer.steps or share(answer.steps, [move.step]) < _MOST
        ]
        inner = culprits_from(self.searcher.executor, component, line, answers)
        return _Inside(
            [refined for each in inner for refined in self.refine(each)],
            dataclasses.replace(culprit, moves=tuple(move for move, _ in left)) if left else None,
            {answer.conclusion.verdict for _, answer in left if answer.conclusion},
        )

    def _search(self, line: Line, culprit: Culprit) -> list[MetricResult]:
        answers = self.searcher.search(line, culprit.metrics)
        if cut := next((answer for answer in answers if answer.conclusion is None), None):
            raise Unfinished(line, cut)
        return answers

    def _moved_companions(self, culprit: Culprit) -> dict[str, tuple[str, str]]:
        if culprit.component.name:
            return {}
        old, new = (
            dict(culprit.component.revision(commit).companions) for commit in (culprit.parent, culprit.commits[-1])
        )
        return {name: (old[name], new[name]) for name in old if old[name] != new[name]}

    def _attribute(self, culprit: Culprit, moved: Mapping[str, tuple[str, str]]) -> list[Culprit]:
        """Move the target and each companion one at a time. If a mixture cannot be tested, try the other order."""
        found: list[Culprit] = []
        for order in ([None, *moved], [*moved, None]):
            line = _one_at_a_time(culprit, moved, order)
            answers = self._search(line, culprit)
            clear = [answer for answer in answers if answer.steps and all(s.high - s.low == 1 for s in answer.steps)]
            for step in culprits_from(self.searcher.executor, culprit.component, line, clear):
                name = order[line.commits.index(step.parent)]
                found += self._blame(culprit, step, name, moved, line.revision(step.commits[0]))
            settled = {answer.metric for answer in clear}
            culprit = dataclasses.replace(culprit, moves=tuple(s for s in culprit.moves if s.metric not in settled))
            if not culprit.moves:
                return found
        note = f"{_describe_moved(moved)} across this step, and testing them apart gave no answer."
        note += " Any of them may be the cause."
        return [*found, dataclasses.replace(culprit, rivals=tuple(new for _, new in moved.values())).noting(note)]

    def _blame(
        self,
        culprit: Culprit,
        step: Culprit,
        name: str | None,
        moved: Mapping[str, tuple[str, str]],
        revision: Revision,
    ) -> list[Culprit]:
        if name is None:
            note = f"{_describe_moved(moved)} across this step too. Tested apart, the target's own change makes it."
            return [each.noting(note) for each in self._open(dataclasses.replace(culprit, moves=step.moves))]
        old, new = moved[name]
        note = (
            f"{_describe_moved({name: moved[name]})} with {culprit.commits[-1][:10]}. "
            "Tested apart, the companion makes the step."
        )
        component = _companion(self.companions[name], name, revision)
        inside = self._descend(step, component, old, new, f"Inside the companion {name}")
        culprits = inside.culprits
        if inside.rest:
            forward = graph.merge_base(component.repo, old, new) == old
            commits = graph.line(component.repo, old, new)[1:] if forward else [new]
            culprits.append(Culprit(component, old, tuple(commits), inside.rest.moves))
        return [each.noting(note) for each in culprits]


def _one_at_a_time(culprit: Culprit, moved: Mapping[str, tuple[str, str]], order: Sequence[str | None]) -> Line:
    """From the revision before the step to the one after it. None in `order` stands for the target."""
    revision = culprit.component.revision(culprit.parent)
    revisions = {culprit.parent: revision}
    for name in order:
        commit = culprit.commits[-1] if name is None else moved[name][1]
        revision = dataclasses.replace(revision, commit=commit) if name is None else _with(revision, name, commit)
        revisions[commit] = revision
    stage = f"companions {culprit.parent[:12]}..{culprit.commits[-1][:12]} {'last' if order[0] is None else 'first'}"
    return Line(stage, list(revisions), revisions.__getitem__, "Telling the target from its companions")


def _describe_moved(moved: Mapping[str, tuple[str, str]]) -> str:
    each = [f"{name} ({old[:10]}..{new[:10]})" for name, (old, new) in moved.items()]
    return f"The companion{'s' if len(each) > 1 else ''} {' and '.join(each)} moved"


def _with(revision: Revision, companion: str, commit: str) -> Revision:
    return dataclasses.replace(revision, companions=tuple({**dict(revision.companions), companion: commit}.items()))


def _companion(repo: Path, name: str, outer: Revision) -> Component:
    return Component(repo, lambda commit: _with(outer, name, commit), name, is_companion=True)


def _path(component: Component, submodule: str) -> str:
    return f"{component.name}/{submodule}" if component.name else submodule


def _submodule(repo: Path, path: str, outer: Revision) -> Component:
    return Component(repo, lambda sha: dataclasses.replace(outer, submodules=(*outer.submodules, (path, sha))), path)
