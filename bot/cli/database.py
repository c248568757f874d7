"""The server's database, from the command line."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

import click

if TYPE_CHECKING:
    from bot.storage.database import Connection

_T = TypeVar("_T")


def transaction(work: Callable[[Connection], Awaitable[_T]]) -> _T:
    from bot.settings import database_url
    from bot.storage.database import Database
    from bot.storage.migrate import opened

    async def run() -> _T:
        async with Database(database_url()) as db:
            if db.file and not db.file.exists():
                click.echo(f"Making the database {db.file}. If the server has another, set DATABASE_URL.", err=True)
        async with opened(database_url()) as db, db.begin() as conn:
            return await work(conn)

    return asyncio.run(run())
