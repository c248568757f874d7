"""Following the App's repositories as they are added, renamed and removed."""

from bot.bisection import leases
from bot.context import Context
from bot.github.errors import Refused
from bot.storage import bisections, repositories
from bot.storage.jobs import Job, NewJob
from bot.storage.repositories import Repo
from bot.work.feature import Feature, Payload

_SYNC = "installation.sync"


def _changed(payload: Payload) -> list[NewJob]:
    return [NewJob(_SYNC, f"installation:{payload['installation']['id']}")]


async def _reachable(context: Context, installation_id: int) -> list[Repo]:
    try:
        listed = context.github.installation(installation_id).pages("/installation/repositories", key="repositories")
        return [Repo.from_github(data, installation_id) async for data in listed]
    except Refused:
        # Only GitHub's own word that it is gone counts: a wrong key or a suspension must not end any bisection.
        try:
            await context.github.client().get("/app/installations/{id}", id=installation_id)
        except Refused as error:
            if error.status == 404:
                return []
        raise


async def _sync(context: Context, job: Job) -> None:
    """The event is a hint. What the installation can reach now is the truth."""
    reachable = await _reachable(context, job.installation_id)
    table = repositories.table
    gone = (table.c.installation_id == job.installation_id) & table.c.id.not_in([repo.id for repo in reachable])
    async with context.db.begin() as conn:
        for repo in reachable:
            await repositories.save(conn, repo)
        await conn.execute(table.update().where(gone).values(installed=False))
        for bisection in await bisections.where(conn, gone, bisections.table.c.state != "done", lock=True):
            await leases.stop(conn, bisection, "cancelled", "The App was removed from the repository.")


FEATURE = Feature(
    events=dict.fromkeys(("installation", "installation_repositories", "repository"), _changed),
    jobs={_SYNC: _sync},
)
