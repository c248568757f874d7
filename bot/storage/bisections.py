"""Runner jobs and their observations.

The table and its record are named after the first kind of job. Every other kind is stored and leased in the same way.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Sequence
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_jsonable_python

from bot.settings import UNLISTED
from bot.storage import repositories
from bot.storage.database import Connection, Database, Serial, insert, metadata
from bot.storage.repositories import Repo
from bot.storage.runners import Runner
from runners.comparison_records import Outcome
from runners.package_lists import Pasted
from runners.records import Finding, Observation, Progress, Result
from runners.spec import Spec

BISECTION = "bisection"
"""This is the kind of job that `/bisect GOOD..BAD` starts."""
COMPARISON, VERIFICATION = "comparison", "verification"

table = sa.Table(
    "bisections",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("origin", sa.Text, nullable=False, unique=True),
    sa.Column("repo_id", sa.BigInteger, sa.ForeignKey("repositories.id"), nullable=False),
    sa.Column("kind", sa.Text, nullable=False, server_default=BISECTION),
    sa.Column("issue", sa.Integer),
    sa.Column("fingerprint", sa.Text, nullable=False, index=True),
    sa.Column("plan", sa.JSON, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("holder", sa.Text),
    sa.Column("runner", sa.Text),
    sa.Column("lease", sa.Text),
    sa.Column("lease_until", sa.Double),
    sa.Column("fruitless_claims", sa.Integer, nullable=False),
    sa.Column("hand_backs", sa.Integer, nullable=False, server_default="0"),
    sa.Column("progress", sa.JSON),
    sa.Column("result", sa.JSON),
    sa.Column("credits", sa.JSON),
    sa.Column("cancelled_by", sa.Text),  # This is the origin of the command, which may be handled twice.
    sa.Column("withdrawn", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Index("bisections_of_an_issue", "repo_id", "issue"),
)
observations_table = sa.Table(
    "observations",
    metadata,
    sa.Column("bisection_id", Serial, sa.ForeignKey("bisections.id"), primary_key=True, autoincrement=False),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("observation", sa.JSON, nullable=False),
    sa.Column("log", sa.Text, nullable=False),  # The log is kept apart from the rest, because it expires.
)

_COPY = "copy:"
IS_COPY = table.c.origin.startswith(_COPY)
"""The row was made by `copy_to_issue`, and no runner ran it."""


class Change(BaseModel):
    """What a comparison's head is, and what hangs on the answer."""

    model_config = ConfigDict(frozen=True)

    pull: int | None = None
    landed: bool = False
    """The head is the commit as which the change landed."""
    verifies: int | None = None
    """The change is meant to mend what the bisection with this id found."""
    fail_on: list[Outcome] = []
    """A check run fails with these verdicts."""


class Plan(BaseModel):
    """What was asked for, resolved and checked. It never changes."""

    model_config = ConfigDict(frozen=True)

    spec: Spec
    """Both ends are full shas, unless packages vary."""
    requester: str
    good_name: str
    bad_name: str
    """`good_name` and `bad_name` are the ends as they were written."""
    commits: int
    benchmark_name: str | None = None
    options: dict[str, Any] = {}
    """The comment set these options. A fresh retry lays them over the config as it then stands."""
    runs_on: list[str] = []
    keeps_runners: bool = False
    """A watched regression may show only on its series' kind of machine, so retries and verifications run there too."""
    companions: list[Repo] = []
    """The companions are in the order of the recipe's."""
    private_companions: list[str] = []
    needs_scripts: bool = False
    dispatch: Literal["agent", "actions"] = "agent"
    spent_before: float = 0.0
    title: str = ""
    """The issue or pull request had this title when the job was asked for."""
    asked_at: float | None = None
    """This is GitHub's time of the comment or label that asked for the job."""
    replaces: int | None = None
    """The job with this id was withdrawn for this one."""
    change: Change = Change()
    background: bool = False
    """Nobody asked for a background job, so it ranks behind people's requests."""
    tested: Repo | None = None
    """The commits are this repository's, and the job's own is a tracker for it."""
    tested_is_private: bool = False
    mention_outsiders: bool = False
    ignored: list[list[str]] = []
    """These lines of the good list and of the bad one gave nothing to install."""

    @property
    def lists(self) -> list[Pasted]:
        """Return the good list of packages and the bad one, if the search is between two."""
        listed = filter(None, (self.spec.good_env, self.spec.bad_env))
        return [Pasted(*each) for each in zip(listed, self.ignored, strict=True)]

    @property
    def private_repos(self) -> list[Repo]:
        """Return the private repositories that a runner reads, besides the job's own. Its token must name each."""
        companions = [repo for repo in self.companions if repo.full_name in self.private_companions]
        return [self.tested, *companions] if self.tested and self.tested_is_private else companions

    def may_run_on(self, runner: Runner) -> bool:
        """Say whether the runner takes code that is as little reviewed as this."""
        return (runner.scripts or not self.needs_scripts) and (runner.strangers or not self.spec.stranger)

    def after(self, earlier: "Plan") -> "Plan":
        """Return this plan as a retry or a verification of the `earlier` one."""
        kept = {"runs_on": earlier.runs_on, "keeps_runners": True}
        return self.model_copy(update=kept) if earlier.keeps_runners else self

    @property
    def subject(self) -> str:
        """Return the benchmark's name, or the script's hash."""
        return self.spec.script.hash if self.spec.script else self.benchmark_name or ""

    @property
    def fingerprint(self) -> str:
        """Two plans that measure the same thing over the same range have the same fingerprint.

        Defaults are left out, so that a release with a new option still finds the earlier results.
        """
        measured = self.spec.model_dump(
            mode="json", exclude={"benchmark": {"budget", "profile", "suspects"}}, exclude_defaults=True
        )
        return hashlib.sha256(json.dumps(measured, sort_keys=True).encode()).hexdigest()


class Credit(BaseModel):
    """What GitHub knows of a commit that a result names."""

    pull_request: int | None = None
    login: str | None = None
    mention: bool = False


class Bisection(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: int
    key: str = Field(repr=False)
    """The key is the unguessable part of the address of the bisection's page."""
    origin: str
    """The origin is the comment or label that asked for the bisection. One origin starts one bisection."""
    repo: Repo
    kind: str = BISECTION
    """The kind names the job's `Owner`."""
    issue: int | None
    """This is the number of the issue or pull request, if the job belongs to one."""
    plan: Plan
    state: Literal["queued", "running", "done"]
    holder: str | None
    """The holder is the credential under which the bisection was last claimed."""
    runner: str | None
    lease: str | None = Field(repr=False)
    lease_until: float | None
    fruitless_claims: int
    """This counts the claims since the last observation, but for those that are among `hand_backs`."""
    hand_backs: int = 0
    """Since the last observation, runners gave the job up this often for a fault of their machine."""
    progress: Progress | None
    result: Result | None
    credits: dict[str, Credit] | None
    withdrawn: bool
    """Someone asked for the bisection afresh, so this result no longer stands."""
    created_at: float
    started_at: float | None = None
    """This is the time of the first claim."""
    finished_at: float | None

    @property
    def thread(self) -> int:
        """Return `issue`, for an owner whose jobs always have one."""
        if self.issue is None:
            raise ValueError(f"{self.kind} {self.id} belongs to no issue")
        return self.issue

    @property
    def is_on_its_pull(self) -> bool:
        """The job compares the very pull request that it belongs to."""
        return self.kind == COMPARISON and self.plan.change.pull == self.issue and not self.plan.tested

    @property
    def tested(self) -> Repo:
        """Return the repository that has the commits. `repo` has the issue."""
        return self.plan.tested or self.repo

    @property
    def place(self) -> str:
        """Return the repository's name, with the issue's number if there is one."""
        return self.repo.full_name + ("" if self.issue is None else f" #{self.issue}")

    @property
    def unlisted(self) -> bool:
        return self.key.startswith(UNLISTED)

    @property
    def findings(self) -> list[Finding]:
        """Return those of the result, or until there is one, those that are confirmed so far."""
        known = self.result or self.progress
        return known.findings if known else []

    @property
    def cut_short(self) -> bool:
        """The budget ran out, perhaps after a first finding, with more to search."""
        return self.result is not None and self.result.cut_short


async def where(
    conn: Connection,
    *conditions: sa.ColumnElement[bool],
    lock: bool = False,
    newest: int | None = None,
    columns: Sequence[sa.Column[Any]] = tuple(table.c),
) -> list[Bisection]:
    """Return the bisections that match, oldest first.

    With `lock`, no one else changes them until the transaction ends.
    """
    repo_columns = [column.label(f"repository_{column.name}") for column in repositories.table.c]
    query = sa.select(*columns, *repo_columns).join_from(table, repositories.table).where(*conditions)
    query = query.order_by(table.c.id.desc()).limit(newest)
    rows = (await conn.execute(query.with_for_update(of=table) if lock else query)).mappings().all()
    return [
        Bisection.model_validate({**row, "repo": Repo(*(row[column.name] for column in repo_columns))})
        for row in reversed(rows)
    ]


async def one(conn: Connection, *conditions: sa.ColumnElement[bool], lock: bool = False) -> Bisection | None:
    """Return the newest bisection that matches."""
    return next(iter(await where(conn, *conditions, lock=lock, newest=1)), None)


async def get(conn: Connection, bisection_id: int, *, lock: bool = False) -> Bisection | None:
    return await one(conn, table.c.id == bisection_id, lock=lock)


async def on_issue(conn: Connection, repo_id: int, issue: int, kind: str = BISECTION) -> list[Bisection]:
    return await where(conn, table.c.repo_id == repo_id, table.c.issue == issue, table.c.kind == kind)


async def successor(conn: Connection, bisection: Bisection) -> Bisection | None:
    """Return the job for which this one was withdrawn. Older releases did not record it, and it was then the next."""
    if not bisection.withdrawn or bisection.issue is None:
        return None
    here = await on_issue(conn, bisection.repo.id, bisection.issue, bisection.kind)
    later = [each for each in here if each.id > bisection.id]
    return min(later, key=lambda each: each.plan.replaces != bisection.id, default=None)


async def confirmed(db: Database, full_name: str | None = None) -> list[Bisection]:
    """Return the bisections that found something, and the verifications, that still stand: of one repository or all.

    The database may be an older release's, since reading it migrates nothing.
    """
    name = repositories.table.c.full_name
    of_repo = sa.true() if full_name is None else sa.func.lower(name) == full_name.lower()
    async with db.read() as conn:
        present = await conn.run_sync(lambda sync: [each["name"] for each in sa.inspect(sync).get_columns(table.name)])
        columns = [column for column in table.c if column.name in present]
        ended = await where(conn, table.c.state == "done", ~table.c.withdrawn, of_repo, columns=columns)
    return [
        each
        for each in ended
        if each.kind == VERIFICATION or (each.kind == BISECTION and each.result and each.result.findings)
    ]


async def create(
    conn: Connection, origin: str, repo: Repo, issue: int | None, plan: Plan, kind: str = BISECTION
) -> Bisection:
    row = {
        "key": secrets.token_urlsafe(18),
        "origin": origin,
        "repo_id": repo.id,
        "kind": kind,
        "issue": issue,
        "fingerprint": plan.fingerprint,
        "plan": plan.model_dump(mode="json"),
        "state": "queued",
        "fruitless_claims": 0,
        "withdrawn": False,
        "created_at": time.time(),
    }
    await conn.execute(insert(conn, table).values(row).on_conflict_do_nothing(index_elements=["origin"]))
    return (await where(conn, table.c.origin == origin))[0]


async def copy_to_issue(conn: Connection, job: Bisection, issue: int, kind: str, origin: str) -> Bisection:
    """Store a job that has ended once more, as one of `kind` on an issue. Its owner is not told.

    The job itself then belongs to the first issue that has a copy of it.
    """
    copy = await create(conn, _COPY + origin, job.repo, issue, job.plan, kind)
    await conn.execute(table.update().where(table.c.id == job.id, table.c.issue.is_(None)).values(issue=issue))
    await update(conn, copy.id, state="done", result=job.result, credits=job.credits, finished_at=job.finished_at)
    await copy_observations(conn, job.id, copy.id)
    return copy


async def copy_from(conn: Connection, origin: str) -> Bisection | None:
    """Return what `copy_to_issue` stored for this origin."""
    return await one(conn, table.c.origin == _COPY + origin)


async def update(conn: Connection, bisection_id: int, **values: object) -> None:
    stored = to_jsonable_python(values, inf_nan_mode="null")
    await conn.execute(table.update().where(table.c.id == bisection_id).values(stored))


async def revoke_link(conn: Connection, key: str) -> bool:
    """Give the page a new key, which no comment will show. Returns False if no page has `key`."""
    renamed = table.update().where(table.c.key == key).values(key=UNLISTED + secrets.token_urlsafe(18))
    return bool((await conn.execute(renamed)).rowcount)


async def count_observations(conn: Connection, bisection_id: int) -> int:
    query = sa.select(sa.func.count()).where(observations_table.c.bisection_id == bisection_id)
    return (await conn.execute(query)).scalar_one()


async def add_observations(conn: Connection, bisection_id: int, first: int, batch: Sequence[Observation]) -> None:
    """Observations are numbered, so that a batch sent twice is stored once."""
    rows = [
        {
            "bisection_id": bisection_id,
            "position": position,
            "observation": observation.model_dump(mode="json", exclude={"log"}),
            "log": observation.log.replace("\0", ""),  # PostgreSQL's text cannot hold a NUL.
        }
        for position, observation in enumerate(batch, first)
    ]
    if rows:
        await conn.execute(insert(conn, observations_table).on_conflict_do_nothing(), rows)


async def copy_observations(conn: Connection, source_id: int, target_id: int) -> None:
    own = observations_table.c
    rows = sa.select(sa.literal(target_id, sa.BigInteger), own.position, own.observation, own.log)
    await conn.execute(observations_table.insert().from_select(own.keys(), rows.where(own.bisection_id == source_id)))


async def observations(conn: Connection, bisection_id: int) -> list[Observation]:
    query = observations_table.select().where(observations_table.c.bisection_id == bisection_id)
    rows = await conn.execute(query.order_by(observations_table.c.position))
    return [Observation.model_validate({**row.observation, "log": row.log}) for row in rows]
