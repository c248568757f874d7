"""`dispatch: actions`: its event and its jobs."""

from bot.actions import runs, sync
from bot.bisection import leases
from bot.storage.jobs import NewJob
from bot.work.feature import Feature, Payload

_SWEEP = "actions.sweep"


def _run_changed(payload: Payload) -> list[NewJob]:
    title = (payload["workflow_run"] or {}).get("display_title") or ""
    if payload["action"] != "completed" or not title.startswith(runs.TITLE_PREFIX):
        return []
    return [leases.sync_job(int(payload["repository"]["id"]))]


FEATURE = Feature(
    events={"workflow_run": _run_changed},
    jobs={leases.SYNC_RUNS: sync.sync, sync.CANCEL: sync.cancel, _SWEEP: sync.sweep},
    every={_SWEEP: 300},
)
