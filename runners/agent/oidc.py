"""The identity of a GitHub Actions job, in place of a shared secret."""

import os
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote

import aiohttp

from runners.agent.link import Away, is_passing
from runners.errors import InputError

_TIMEOUT = aiohttp.ClientTimeout(total=30)


@dataclass(frozen=True)
class JobIdentity:
    _url: str
    _secret: str = field(repr=False)

    @classmethod
    def take(cls) -> Self:
        """The variables leave the environment, so that no child process inherits them."""
        url, secret = (os.environ.pop(f"ACTIONS_ID_TOKEN_REQUEST_{name}", "") for name in ("URL", "TOKEN"))
        if not (url and secret):
            raise InputError("--actions works only in a GitHub Actions job that has `permissions: id-token: write`")
        return cls(url, secret)

    async def token(self, session: aiohttp.ClientSession, audience: str) -> str:
        """A new one each time, as they last five minutes."""
        url, headers = f"{self._url}&audience={quote(audience, safe='')}", {"Authorization": f"Bearer {self._secret}"}
        async with session.get(url, headers=headers, timeout=_TIMEOUT) as response:
            if response.ok:
                return str((await response.json())["value"])
            reason = f"GitHub gives this job no OIDC token: {response.status} {response.reason}"
        raise Away(reason) if is_passing(response.status) else InputError(reason)
