import asyncio
import importlib
import itertools
import pkgutil

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import bot.storage
from bot.storage.database import Database, metadata
from bot.storage.migrate import migrate, opened
from bot.storage.migrations import versions
from runners.errors import InputError
from tests.support.commands import firstbad

REVISIONS = sorted(module.name.partition("_")[0] for module in pkgutil.iter_modules(versions.__path__))


async def test_the_migrations_give_the_declared_tables(db):
    for module in pkgutil.iter_modules(bot.storage.__path__):
        importlib.import_module(f"bot.storage.{module.name}")
    async with db.read() as conn:
        assert await conn.run_sync(lambda sync: compare_metadata(MigrationContext.configure(sync), metadata)) == []


def tables(conn):
    found = sa.MetaData()
    found.reflect(conn)
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


def fill(conn):
    """A row in every table that is empty."""
    samples = {
        sa.JSON: {"kept": "é"},
        sa.Boolean: True,
        sa.Integer: 1,
        sa.Float: 1.5,
        sa.LargeBinary: b"\0",
        sa.String: "é",
    }
    for table in tables(conn):
        if not conn.execute(table.select()).first():
            row = {c.name: next(value for kind, value in samples.items() if isinstance(c.type, kind)) for c in table.c}
            conn.execute(table.insert().values(row))


def contents(conn):
    return {table.name: dict(conn.execute(table.select()).mappings().one_or_none() or {}) for table in tables(conn)}


async def test_each_migration_keeps_every_row_of_a_filled_database(database_url):
    assert len(REVISIONS) > 1
    async with Database(database_url) as db:
        for earlier, later in itertools.pairwise(REVISIONS):
            await migrate(db, earlier)
            async with db.begin() as conn:
                await conn.run_sync(fill)
                before = await conn.run_sync(contents)
            await migrate(db, later)
            async with db.read() as conn:
                after = await conn.run_sync(contents)
            assert all(row and row.items() <= after[name].items() for name, row in before.items())


async def test_servers_that_start_together_migrate_once(database_url):
    calls = [asyncio.to_thread(firstbad, "migrate", env={"DATABASE_URL": database_url}) for _ in range(3)]
    assert [(done.returncode, done.stderr) for done in await asyncio.gather(*calls)] == [(0, "")] * 3


async def test_a_database_of_a_later_release_is_left_alone(db, database_url):
    async with db.begin() as conn:
        await conn.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="later release"):
        async with opened(database_url):
            pass


def test_a_command_that_makes_a_database_says_so(tmp_path):
    env = {"DATABASE_URL": f"sqlite:///{tmp_path}/stray.db"}
    first, second = (firstbad("token", "create", "--repo", "a/b", env=env) for _ in range(2))
    assert f"Making the database {tmp_path}/stray.db" in first.stderr and second.stderr == ""
    assert first.stdout.startswith("fbr_")
