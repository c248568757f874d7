"""Every observation of a bisection, from all machines, and the sums over them."""

from dataclasses import dataclass, field

from runners.engine.leads import Leads
from runners.records import VALUE, Observation

REUSED = "reused"
"""A build has this purpose when it only goes back to an earlier one."""


@dataclass
class Ledger:
    observations: list[Observation]
    machine: str
    limit: float
    """The budget is spent at this many seconds."""
    notices: list[str] = field(default_factory=list)
    leads: Leads = field(default_factory=Leads)

    def own(self, stage: str, *, warm_ups: bool = False) -> list[Observation]:
        """What a stage may rest a verdict on: this machine's builds, and its runs in copies."""
        seen = [each for each in self.observations if each.stage == stage and each.machine == self.machine]
        start = max((at + 1 for at, each in enumerate(seen) if _shared_state(each)), default=0)
        return [each for each in seen[start:] if warm_ups or not each.warm_up]

    def hints(self, stage: str) -> list[list[Observation]]:
        """The stage's other runs, machine by machine. They only say where to look first."""
        runs: dict[str, list[Observation]] = {}
        for seen in self.observations:
            foreign = seen.machine != self.machine or _shared_state(seen)
            if seen.stage == stage and seen.kind == "run" and foreign and not seen.warm_up:
                runs.setdefault(seen.machine, []).append(seen)
        return list(runs.values())

    def is_other_failure(self, stage: str, commit: str, signature: str) -> bool:
        """Whether a candidate fails in a way that the two ends, which were run first, never did."""
        runs = [seen for seen in self.observations if seen.kind == "run"]
        ends = list(dict.fromkeys((run.stage, run.commit) for run in runs))[:2]
        known = {run.signature for run in runs if (run.stage, run.commit) in ends and run.values.get(VALUE)}
        return len(ends) == 2 and (stage, commit) not in ends and bool(known) and signature not in known

    @property
    def seconds(self) -> float:
        return sum(seen.seconds for seen in self.observations)

    @property
    def profiling(self) -> float:
        """These seconds are not taken from the search's budget, since they could otherwise cost it its verdict."""
        return sum(seen.seconds for seen in self.observations if seen.kind == "profile")

    @property
    def builds(self) -> int:
        """Looking for a binary that does not exist is no build, nor is going back to an earlier one."""
        return sum(s.kind == "build" and s.outcome != "skip" and s.purpose != REUSED for s in self.observations)

    @property
    def runs(self) -> int:
        return sum(seen.kind == "run" for seen in self.observations)

    @property
    def warnings(self) -> list[str]:
        said = (line for seen in self.observations for line in seen.warning.splitlines())
        return list(dict.fromkeys([*said, *self.notices]))


def _shared_state(seen: Observation) -> bool:
    """Whether a run was made outside a copy, by the first release or another tool. It may be misread too."""
    return seen.kind == "run" and not seen.copy_number
