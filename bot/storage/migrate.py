"""Bringing a database up to this release's schema."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sa
from filelock import AsyncFileLock

from bot.storage.database import FAILURES, Database
from runners.errors import InputError

_LOCK = int.from_bytes(b"firstbad")


async def migrate(db: Database, revision: str = "head") -> None:
    """In one transaction and under a lock, so that any number of servers can start at once."""
    async with AsyncExitStack() as stack:
        if db.file:
            await stack.enter_async_context(AsyncFileLock(f"{db.file}.lock"))
        conn = await stack.enter_async_context(db.begin())
        if not db.file:
            await conn.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        await conn.run_sync(_upgrade, revision)


@asynccontextmanager
async def opened(url: str) -> AsyncIterator[Database]:
    """A database that is ready for use."""
    async with Database(url) as db:
        try:
            await migrate(db)
        except FAILURES as error:
            raise InputError(f"Cannot open the database of DATABASE_URL: {getattr(error, 'orig', error)}") from error
        yield db


def _upgrade(conn: sa.Connection, revision: str) -> None:
    config = alembic.config.Config(attributes={"connection": conn})
    config.set_main_option("script_location", "bot.storage:migrations")
    try:
        alembic.command.upgrade(config, revision)
    except alembic.util.CommandError as error:
        raise InputError(f"The database was written by a later release of firstbad. Upgrade it. ({error})") from error
