"""How fast the server takes webhook deliveries, beside a bare aiohttp handler that commits one row a request.

python -m benchmarks.intake [--deliveries 3000] [--rounds 3]

Each delivery is a new, signed `/bisect` comment, which costs the server a row and a job. Its workers run meanwhile.
"""

import argparse
import asyncio
import contextlib
import hmac
import itertools
import json
import multiprocessing
import socket
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import aiosqlite
import asyncpg
import psutil
from aiohttp import web

from bot.demo.processes import Server
from bot.standin import StandIn
from tests.support.postgres import Postgres

_CONNECTIONS = 50
_ISSUES = 100
_TABLE = "CREATE TABLE deliveries (guid TEXT PRIMARY KEY, event TEXT)"

Signed = tuple[bytes, dict[str, str]]


@dataclass(frozen=True)
class Load:
    rate: float
    p99: float


def _deliveries(github: StandIn) -> Iterator[Signed]:
    github.add_repository("acme/widgets")
    issues = [github.open_issue("acme/widgets", "It got slower") for _ in range(_ISSUES)]
    github.comment("acme/widgets", issues[0], "/bisect status")
    payload = github.deliveries[-1].payload
    github.forget_deliveries()

    def sign(number: int) -> Signed:
        payload["comment"]["id"], payload["issue"]["number"] = number, issues[number % _ISSUES]
        body = json.dumps(payload).encode()
        return body, {
            "Content-Type": "application/json",
            "X-GitHub-Event": "issue_comment",
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": f"sha256={hmac.new(github.webhook_secret.encode(), body, 'sha256').hexdigest()}",
        }

    return map(sign, itertools.count(10**6))


async def _send(url: str, deliveries: list[Signed]) -> Load:
    pending, waits = iter(deliveries), []

    async def connection(session: aiohttp.ClientSession) -> None:
        for body, headers in pending:
            sent = time.perf_counter()
            async with session.post(f"{url}/webhook", data=body, headers=headers) as response:
                if response.status != 202:
                    raise RuntimeError(f"a delivery was answered with {response.status}")
            waits.append(time.perf_counter() - sent)

    async with aiohttp.ClientSession() as session:
        began = time.perf_counter()
        await asyncio.gather(*(connection(session) for _ in range(_CONNECTIONS)))
        return Load(len(waits) / (time.perf_counter() - began), statistics.quantiles(waits, n=100)[-1])


async def _bare_application(database_url: str) -> web.Application:
    """The drivers and the durability are the server's. It checks no signature and parses nothing."""
    if database_url.startswith("sqlite"):
        sqlite = await aiosqlite.connect(database_url.removeprefix("sqlite:///"), isolation_level=None)
        await sqlite.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; {_TABLE}")

        async def store(*row: str) -> None:
            await sqlite.execute("INSERT INTO deliveries VALUES (?, ?)", row)
    else:
        pool = await asyncpg.create_pool(database_url, min_size=8, max_size=8)
        await pool.execute(_TABLE)

        async def store(*row: str) -> None:
            await pool.execute("INSERT INTO deliveries VALUES ($1, $2)", *row)

    async def receive(request: web.Request) -> web.Response:
        await request.read()
        await store(request.headers["X-GitHub-Delivery"], request.headers["X-GitHub-Event"])
        return web.Response(status=202)

    application = web.Application()
    application.add_routes([web.post("/webhook", receive)])
    return application


def _serve_bare(listener: socket.socket, database_url: str) -> None:
    web.run_app(_bare_application(database_url), sock=listener, access_log=None, print=None)


@contextlib.contextmanager
def _bare(database_url: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_serve_bare, args=(listener, database_url))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()


def _measure(name: str, new_database: Callable[[], str], folder: Path, count: int, rounds: int) -> None:
    """The two take turns, each alone on the machine and on an empty database. Medians are printed."""
    with StandIn() as github:
        deliveries = _deliveries(github)

        def load(url: str, times: int = 1) -> Load:
            asyncio.run(_send(url, list(itertools.islice(deliveries, 4 * _CONNECTIONS))))  # to warm up
            return asyncio.run(_send(url, list(itertools.islice(deliveries, times * count))))

        bare, ours = [], []
        for turn in range(rounds):
            with _bare(new_database()) as url:
                bare.append(load(url))
            with Server(github, folder, {"DATABASE_URL": new_database()}) as server:
                ours.append(load(server.url))
                if turn == rounds - 1:
                    memory = psutil.Process(server.process.pid).memory_info
                    before, tenfold, after = memory().rss, load(server.url, 10), memory().rss
                server.kill()
    theirs, rate = (statistics.median(each.rate for each in side) for side in (bare, ours))
    cells = [
        f"{theirs:,.0f}",
        f"{rate:,.0f}",
        f"{rate / theirs:.2f}",
        f"{1000 * max(each.p99 for each in ours):.0f} ms",
        f"{before / 1e6:.0f} MB",
        f"{tenfold.rate:,.0f} a second, {1000 * tenfold.p99:.0f} ms, {after / 1e6:.0f} MB",
    ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deliveries", type=int, default=3000, help="in each round (default 3000)")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print("| Database | Bare, a second | firstbad | Ratio | Worst p99 | Memory | With ten times as many more |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch, Postgres(fsync=True) as postgres:
        databases = {"SQLite": lambda: f"sqlite:///{scratch}/{uuid.uuid4()}.db", "PostgreSQL": postgres.new_database}
        for name, new_database in databases.items():
            _measure(name, new_database, Path(scratch), args.deliveries, args.rounds)


if __name__ == "__main__":
    main()
