"""The order of the searches when packages vary: environments, then a package's releases, then its own commits."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from runners.builds import Revision
from runners.builds.packages.pip import Uninstallable
from runners.builds.types import Provision
from runners.engine import endings
from runners.engine.charts import charted
from runners.engine.explanations import Explainer
from runners.engine.first_runs import AT_THE_ROOT
from runners.engine.lines import Component
from runners.engine.packages import causes, releases
from runners.engine.packages.causes import Cause
from runners.engine.packages.ends import environments
from runners.engine.packages.search import Gap, PackageSearch, Searched
from runners.engine.procedure import Procedure
from runners.engine.refine import Refiner
from runners.engine.searcher import Searcher
from runners.errors import InputError
from runners.history import project
from runners.history.mirror import Mirror
from runners.history.ranges import Range, resolve_range
from runners.records import Finding, Progress, Result, some_of
from runners.spec import PackageList, Spec

_NEAREST_NAMED = 5
_BESIDE = "The command runs in a new folder, among copies of the files from which the search was started."


@dataclass
class PackageProcedure:
    spec: Spec
    searcher: Searcher
    refiner: Refiner
    mirror: Mirror | None
    revision: Callable[[str], Revision]
    """This gives the revision of a commit of `mirror`."""
    count: int = 0
    """So many releases, or groups of packages, lie between the ends. It is known once the search has ended."""

    def __post_init__(self) -> None:
        self._executor = self.searcher.executor
        self._store = self._executor.workspace.packages
        self._at = self.mirror.resolve(self.spec.at) if self.mirror and self.spec.at else None
        self._search = PackageSearch(self.searcher, self.revision(self._at) if self._at else Revision(""))
        self._explainer = Explainer(self.searcher)
        self._left: tuple[str, str] | None = None

    @property
    def ends(self) -> tuple[str, str]:
        return self.spec.good, self.spec.bad

    def follow(self) -> Result:
        spec, ledger = self.spec, self._executor.ledger
        self.searcher.report(
            Progress(activity="Fetching packages", builds=ledger.builds, runs=ledger.runs, seconds=ledger.seconds)
        )
        if spec.good_env and spec.bad_env:
            top = self._environments(spec.good_env, spec.bad_env)
        else:
            top = self._releases(canonicalize_name(spec.package or ""))
        if isinstance(top, Result):
            return top
        self.count = len(top.line.commits) - 1
        live = [cause for cause in top.causes if not cause.undone_by]
        if not live:
            ending = endings.explain(top.line, top.answers, ledger, spec)
            advice = ending.next_step.replace("good commit", f"good {top.line.noun}")
            ending = ending.model_copy(
                update={"next_step": advice if self._at else advice.replace(AT_THE_ROOT, _BESIDE)}
            )
            answer = endings.most_pressing(top.answers) if top.answers else None
            return charted(self._executor, ending, top.line, top.line.commits, answer)
        self.searcher.found = {(cause.package.name, cause.package.after): cause.finding() for cause in live}
        findings = [finding for cause in live for finding in self._findings(cause)]
        if self._search.cut:
            spent = endings.budget_spent(*self._search.cut, spec.benchmark)
            ledger.notices.append(f"There may be more to find. {spent.reason}")
            self._left = spent.range_left
        undone = [cause.finding() for cause in top.causes if cause.undone_by]
        result = Result(verdict="found", findings=findings, undone=undone, range_left=self._left)
        answer = next(each for each in top.answers if each.metric.name == findings[0].effects[0].metric)
        return charted(self._executor, result, top.line, top.line.commits, answer)

    def _environments(self, good: PackageList, bad: PackageList) -> Searched | Result:
        own = project.name_at(self.mirror.path, self._at) if self.mirror and self._at else None
        gap = Gap(*environments(self._store, (good, bad), own, self._executor.ledger.notices))
        if gap.good == gap.bad:
            return Result(
                verdict="untestable",
                reason="The two lists differ in no package that can be varied here.",
                next_step="Give lists with exact versions, and the index that has them. The warnings name the rest.",
            )
        return self._search.environments(gap, None)

    def _releases(self, name: str) -> Searched:
        published = self._store.pip.releases(name)
        known = [*published.usable, *published.unusable]
        good = self._end(name, known, self.spec.good, "0")
        bad = self._end(name, known, self.spec.bad, good)
        if Version(good) == Version(bad):
            raise InputError(f"good and bad are the same release, {name} {good}; give an older release as good")
        if Version(Version(good).public) > Version(Version(bad).public):
            raise InputError(f"good ({good}) comes after bad ({bad}); swap them. Good is the older end")
        try:
            held = self._executor.workspace.pins(self._search.revision({name: good}, name))
        except Uninstallable:  # The search finds that out again, and says so.
            held = {}
        if moved := [f"{other} {held[other]}" for other in sorted(held) if other != name and other in self._store.base]:
            self._executor.ledger.notices.append(f"For {name} {good}, these replace your own: {some_of(moved)}.")
        return self._search.releases(name, releases.line(published.usable, good, bad), held, published)

    def _end(self, name: str, known: list[str], written: str, like: str) -> str:
        try:
            version = releases.as_published(known, written, like)
        except InvalidVersion:
            raise InputError(f"{written} is no version of a package; write one such as 2.1.3") from None
        if version:
            return version
        if self._store.is_in_base(name, written):
            self._executor.ledger.notices.append(f"No index has {name} {written}, so your own copy stands for it.")
            return written
        if not known:
            raise InputError(f"pip finds no package called {name}; check the name, and pip's index settings or --index")
        ordered = sorted({*map(Version, known), Version(written)})
        at = ordered.index(Version(written))
        near = [
            str(each) for each in ordered[max(at - _NEAREST_NAMED, 0) : at + _NEAREST_NAMED + 1] if each != ordered[at]
        ]
        raise InputError(f"pip finds no {name} {written}; the nearest releases are {', '.join(near)}")

    def _findings(self, cause: Cause) -> list[Finding]:
        inner, note = self._in_its_commits(cause)
        if inner:
            return [
                each.model_copy(update={"package": cause.package, "notes": [*cause.notes, *each.notes]})
                for each in inner
            ]
        finding = (cause.noting(note) if note else cause).finding()
        return [finding.model_copy(update={"explanation": causes.explain(self._explainer, cause, finding.effects[0])})]

    def _in_its_commits(self, cause: Cause) -> tuple[list[Finding], str]:
        """The commits behind a release's step, if the repository is the package's, or else why there are none."""
        package = cause.package
        if not self.mirror or not (package.before and package.after):
            return [], ""
        foreign = "" if self._at else f"Its commits were not searched: the repository does not build {package.name}."
        try:
            range_ = resolve_range(self.mirror, package.before, package.after)
        except InputError as error:
            is_its_own = self._builds(package.name, self._at or self.mirror.resolve("HEAD"))
            return [], f"Its commits were not searched: {error}." if is_its_own else foreign
        if not self._builds(package.name, range_.bad):
            return [], foreign
        result = self._search_commits(cause, range_, "built")
        if result.verdict == "untestable" and not self.spec.benchmark.build:
            result = self._search_commits(cause, range_, "plain")
        if result.cut_short:
            self._left = package.before, package.after
        said = f"The search among its commits could name none ({result.verdict}). {result.reason}"
        last_words = result.log.strip().rpartition("\n")[0].rpartition("\n")[2]
        return result.findings, f"{said} {last_words}".strip()

    def _builds(self, name: str, commit: str) -> bool:
        assert self.mirror
        declared = project.name_at(self.mirror.path, commit)
        trusted = declared is None and name == canonicalize_name(self.spec.package or "") and not self._at
        return declared == name or trusted or project.has_module(self.mirror.path, commit, name)

    def _search_commits(self, cause: Cause, range_: Range, source: Provision) -> Result:
        """The other packages stay as the later release has them."""
        assert self.mirror
        pins = self._executor.workspace.pins(cause.after)
        others = tuple(sorted(pin for pin in pins.items() if pin[0] != cause.package.name))
        target = Component(
            self.mirror.path, lambda sha: dataclasses.replace(self.revision(sha), packages=others, source=source)
        )
        stage = f"commits {source} {range_.base[:12]}..{range_.bad[:12]}"
        line = target.line(stage, range_.base, range_.bad, f"Among the commits of {cause.package.name}")
        known = dict(self.searcher.found)
        result = Procedure(self.searcher, self.refiner, target, range_, line, cause.metrics).follow()
        self.searcher.found = known  # The inner search keeps only its own findings there.
        return result
