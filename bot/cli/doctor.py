"""`firstbad doctor`."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from bot.setup.doctor import Check

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
@click.option("--repo", "repos", multiple=True, metavar="OWNER/NAME", help="Also check this repository and its config.")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Check only this config file, which needs no credentials.",
)
def doctor(repos: tuple[str, ...], config: Path | None) -> None:
    """Check the key, permissions, webhook, database and runners, and say how to mend each.

    Run it with the server's settings. It changes nothing, and exits with 1 when it finds a problem.
    """
    from bot.settings import read_settings
    from bot.setup.doctor import check_config, examine

    async def examine_all() -> list[Check]:
        return [_shown(check) async for check in examine(read_settings(), repos)]

    checks = [_shown(check_config(config.read_bytes(), str(config))[0])] if config else asyncio.run(examine_all())
    raise SystemExit(any(check.level == "problem" for check in checks))


def _shown(check: Check) -> Check:
    text = "\n".join(filter(None, [check.text, check.mend])).replace("\n", "\n" + " " * 9)
    click.echo(f"{click.style(check.level.ljust(8), fg=_COLOURS[check.level])} {text}")
    return check
