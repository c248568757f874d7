"""`firstbad setup`."""

import asyncio
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from runners.errors import InputError


@click.command()
@click.option(
    "--public-url", required=True, envvar="PUBLIC_URL", metavar="URL", help="Where GitHub reaches the server."
)
@click.option("--org", metavar="NAME", help="The organisation that will own the App.  [default: your account]")
@click.option("--name", help="The App's name, which must be free on GitHub.  [default: firstbad-ORG]")
@click.option("--actions/--no-actions", default=True, help="Ask for what `dispatch: actions` needs.  [default: yes]")
@click.option(
    "--github-api-url", envvar="GITHUB_API_URL", default="https://api.github.com", metavar="URL", show_default=True
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Of the page on this machine.  [default: any]")
@click.option("--browser/--no-browser", default=True, help="Open the page, besides printing its address.")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=".env", show_default=True)
def setup(
    public_url: str,
    org: str | None,
    name: str | None,
    actions: bool,
    github_api_url: str,
    port: int,
    browser: bool,
    output: Path,
) -> None:
    """Register the App on GitHub, and save its credentials where `firstbad serve` finds them."""
    from yarl import URL

    from bot.setup.register import Wanted, register

    for flag, url in (("--public-url", public_url), ("--github-api-url", github_api_url)):
        if not url.startswith(("https://", "http://")):
            raise InputError(f"{flag} must start with https:// or http://")
    if URL(public_url).host in ("localhost", "127.0.0.1", "::1") and URL(github_api_url).host == "api.github.com":
        raise InputError("GitHub cannot send webhooks to localhost. Give a public address, or a tunnel's.")
    # GitHub shows the key only once, so find out now whether it can be saved.
    if output.exists():
        raise InputError(f"{output} exists, and may hold another App's key. Move it, or give another --output.")
    if not os.access(output.parent, os.W_OK):
        raise InputError(f"Cannot write {output}: its folder is missing or read-only.")
    name = name or f"firstbad-{org or secrets.token_hex(3)}"[:34]
    wanted = Wanted(name, public_url.rstrip("/"), github_api_url.rstrip("/"), org, actions)

    def ready(url: str) -> None:
        click.echo(f"Open {url} in a browser that is signed in to GitHub.")
        if browser:
            click.launch(url)

    def save(app: Mapping[str, Any]) -> None:
        settings = {
            "APP_ID": app["id"],
            "WEBHOOK_SECRET": app["webhook_secret"],
            "PRIVATE_KEY": app["pem"],
            "PUBLIC_URL": wanted.public_url,
            "GITHUB_API_URL": wanted.api_url,
            "ADMIN_TOKEN": secrets.token_urlsafe(24),
        }
        with os.fdopen(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.writelines(f"{key}='{value}'\n" for key, value in settings.items())

    install_url = asyncio.run(register(wanted, port, ready, save))
    click.echo(f"Saved {output}. Start `firstbad serve`, install the App at {install_url}, and run `firstbad doctor`.")
