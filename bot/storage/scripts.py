"""Scripts that the bot has shown on an issue. A hash names one text for ever, and only on that issue."""

import sqlalchemy as sa

from bot.storage.database import Connection, insert, metadata
from runners.spec import Script

table = sa.Table(
    "scripts",
    metadata,
    sa.Column("repo_id", sa.BigInteger, primary_key=True),
    sa.Column("issue", sa.Integer, primary_key=True),
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("script", sa.JSON, nullable=False),
)


async def save(conn: Connection, repo_id: int, issue: int, script: Script) -> None:
    row = {"repo_id": repo_id, "issue": issue, "hash": script.hash, "script": script.model_dump()}
    await conn.execute(insert(conn, table).values(row).on_conflict_do_nothing())


async def find(conn: Connection, repo_id: int, issue: int, hash: str) -> Script | None:
    match = (table.c.repo_id == repo_id, table.c.issue == issue, table.c.hash == hash.lower())
    stored = await conn.scalar(sa.select(table.c.script).where(*match))
    return Script.model_validate(stored) if stored else None
