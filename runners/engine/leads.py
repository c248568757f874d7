"""Steps that were confirmed at some time, so that an ending which does not blame them still names them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from runners.engine.lines import Line
from runners.records import VALUE, is_side_stage, short, some_of
from runners.search.types import Estimate, Step


@dataclass(frozen=True)
class _Lead:
    place: str
    step: str
    withdrawn: bool
    in_range: bool
    """It lies where the search now holds the change most likely to be."""


@dataclass
class Leads:
    _by_search: dict[tuple[str, str], list[_Lead]] = field(default_factory=dict)

    def note(
        self, line: Line, metric: str, confirmed: Sequence[Step], withdrawn: Sequence[Step], left: Estimate
    ) -> None:
        """Replace what is known of this line and metric."""
        if line.blames and not is_side_stage(line.stage):
            self._by_search[line.stage, metric] = [
                _Lead(_place(line, step), _size(metric, step), step in withdrawn, left.low < step.high <= left.high)
                for step in (*confirmed, *withdrawn)
            ]

    def sentences(self, *, blames_none: bool, stopped: bool) -> list[str]:
        """`blames_none`: the ends differ, and there is no finding. `stopped`: the search did not come to its end."""
        leads = [lead for each in self._by_search.values() for lead in each]
        standing = {lead.place: lead.step for lead in leads if not lead.withdrawn}
        withdrawn = {lead.place: lead.step for lead in leads if lead.withdrawn and lead.place not in standing}
        said = []
        if standing and blames_none and stopped:
            said.append(f"Confirmed, but not yet followed up when the search stopped: {_listed(standing)}.")
        if withdrawn:
            said.append(f"Confirmed at first, but put in doubt by later runs, and so not blamed: {_listed(withdrawn)}.")
            if blames_none and not standing and (first := next((lead for lead in leads if lead.in_range), None)):
                said.append(f"The leading suspect, unconfirmed, is {first.place}.")
        return said


def _place(line: Line, step: Step) -> str:
    high = short(line.suspect(step.high))
    return high if step.high - step.low == 1 else f"{short(line.commits[step.low])}..{high}"


def _size(metric: str, step: Step) -> str:
    size = "a change" if step.change is None else f"{step.change:+.1%}"
    return size if metric == VALUE else f"{size} in {metric}"


def _listed(steps: dict[str, str]) -> str:
    return some_of([f"{place} ({size})" for place, size in steps.items()])
