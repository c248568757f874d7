"""Starting the procedure that a spec asks for, and summing it up.

What a search over commits does not need for its first run is imported late, so that it starts within a second.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from runners.builds.packages.pip import IndexDown
from runners.engine.commit_set_up import set_up_commits
from runners.engine.ledger import Ledger
from runners.errors import Cancelled, InputError, MachineFault
from runners.git import Damaged, GitError
from runners.health import fault_of
from runners.history.mirror import Mirror
from runners.host import Host, Source, cpu
from runners.records import DEPENDENCY_HINT, UNITS, Meaning, Observation, Progress, Result, legend_of
from runners.spec import Spec
from runners.stopping import stopped_by

_CANCELLED = Result(
    verdict="cancelled",
    reason="The search was stopped before its end.",
    next_step="The same command again goes on from here.",
)


class _Procedure(Protocol):
    @property
    def ends(self) -> tuple[str, str]: ...

    @property
    def count(self) -> int:
        """So many commits, releases or environments lie between the ends."""

    def follow(self) -> Result: ...


def bisect(
    spec: Spec,
    source: Source | Mirror | None,
    host: Host,
    *,
    companions: Mapping[str, Source] = {},
    past: Sequence[Observation] = (),
    record: Callable[[Observation], None],
    report: Callable[[Progress], None],
    spent_before: float = 0.0,
    beside: Path | None = None,
) -> Result:
    """Find the commits at which the benchmark changes, or compare two, going on from the `past` observations.

    `record` gets each new observation, and `report` where the search stands before each. `spent_before` is the part of
    the past's seconds that the budget no longer counts. A wrong call raises `InputError`.

    A caller that has opened the mirror gives that as `source`. A search over packages needs none. Unless it runs at a
    commit, its command sees the files in `beside`.
    """
    if not spec.script and not spec.benchmark.run:
        raise InputError("there is nothing to run; give a command or a script")
    if spec.stranger is not None and spec.question != "compare":
        raise InputError("a stranger's code can only be compared")
    if spec.refusal:
        raise InputError(spec.refusal)
    ledger = Ledger(list(past), host.name, spent_before + spec.benchmark.budget)
    result, ends, commits = _CANCELLED, (spec.good, spec.bad), 0
    last: Progress | None = None

    def note(progress: Progress) -> None:
        nonlocal last
        last = progress
        report(progress)

    try:
        with stopped_by(host.cancel), ExitStack() as stack:
            report(Progress(activity="Fetching", builds=ledger.builds, runs=ledger.runs, seconds=ledger.seconds))
            mirror = Mirror(source, host.work_dir) if isinstance(source, Source) else source
            procedure: _Procedure
            if spec.varies_packages:
                from runners.engine.package_set_up import set_up_packages

                procedure = set_up_packages(spec, mirror, host, companions, ledger, record, note, stack, beside)
            elif mirror is None:
                raise InputError("a search over commits needs a repository")
            elif spec.question == "compare":
                from runners.engine.comparison_set_up import set_up_comparison

                procedure = set_up_comparison(spec, mirror, host, companions, ledger, record, note, stack)
            else:
                procedure = set_up_commits(spec, mirror, host, companions, ledger, record, note, stack)
            try:
                result = _verdict(procedure, host)
            finally:
                ends = procedure.ends
                commits = procedure.count
            if mirror and spec.question == "bisect" and not spec.varies_packages:
                result = _with_dependency_hint(result, spec, mirror.source.url, ends[1], ledger)
    except (Cancelled, InputError):
        if not host.cancel.is_set():  # Ctrl-C reaches git too, which then fails.
            raise
    meaning = legend_of(ledger.observations).get(result.metric, Meaning(unit=UNITS.get(spec.benchmark.measure, "")))
    result = _CANCELLED if host.cancel.is_set() else result
    result = result.keeping(last)
    leads = ledger.leads.sentences(
        blames_none=not result.findings and result.verdict != "no-change",
        stopped=result.verdict in ("budget-spent", "cancelled", "error"),
    )
    return result.model_copy(
        update={
            "good": ends[0],
            "bad": ends[1],
            "commits": commits,
            "noun": "release" if spec.package else "environment" if spec.good_env else "commit",
            "builds": ledger.builds,
            "runs": ledger.runs,
            "seconds": ledger.seconds,
            "unit": meaning.unit,
            "source": meaning.source,
            "machine": {"name": host.name, "cpu": cpu(), **host.describe()},
            "warnings": [*leads, *ledger.warnings],
        }
    )


def _verdict(procedure: _Procedure, host: Host) -> Result:
    try:
        return procedure.follow()
    except IndexDown as error:
        next_step = "Once the index is back, the same command goes on from here."
        return Result(verdict="error", reason=str(error), next_step=next_step)
    except (InputError, OSError, MachineFault) as error:
        fault = fault_of(error)
        if not (fault or isinstance(error, GitError | OSError)):
            raise
        if isinstance(fault, Damaged) or (fault and host.hands_back):
            raise
        return Result(
            verdict="error",
            reason=f"The machine could not go on: {error}",
            next_step="Check its disk, its network and the rights to its work folder, then ask for the same again.",
        )


def _with_dependency_hint(result: Result, spec: Spec, repo_url: str, bad: str, ledger: Ledger) -> Result:
    """The hint is for ends that were soundly measured, and agree."""
    from runners.reproduce import command_for_environments

    doubts = result.log or result.printed or any(seen.warning for seen in ledger.observations)
    if result.verdict != "no-change" or doubts or not (result.ruled_out or result.pass_fail):
        return result
    hint = (
        f"{DEPENDENCY_HINT} Save `pip freeze` from where it was good and from where it is bad, "
        f"and run `{command_for_environments(spec, repo_url, bad)}`."
    )
    return result.model_copy(update={"next_step": f"{result.next_step} {hint}"})
