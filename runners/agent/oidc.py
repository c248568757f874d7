"""The identity of a GitHub Actions job, in place of a shared secret."""

import math
import os
import time
from typing import Self
from urllib.parse import quote

import aiohttp

from runners.agent.link import Away, is_passing
from runners.errors import InputError

_TIMEOUT = aiohttp.ClientTimeout(total=30)
_REUSE_SECONDS = 60
"""A token lasts five minutes, and a job calls its server every few seconds."""


class JobIdentity:
    def __init__(self, url: str, secret: str) -> None:
        self._url = url
        self._secret = secret
        self._token = ""
        self._asked_at = -math.inf

    @classmethod
    def take(cls, audience: str) -> Self:
        """The variables leave the environment, so that no child process inherits them."""
        url, secret = (os.environ.pop(f"ACTIONS_ID_TOKEN_REQUEST_{name}", "") for name in ("URL", "TOKEN"))
        if not (url and secret):
            raise InputError("--actions works only in a GitHub Actions job that has `permissions: id-token: write`")
        return cls(f"{url}&audience={quote(audience, safe='')}", secret)

    async def token(self, session: aiohttp.ClientSession) -> str:
        if (now := time.time()) - self._asked_at > _REUSE_SECONDS:
            self._token, self._asked_at = await self._fetch(session), now
        return self._token

    async def _fetch(self, session: aiohttp.ClientSession) -> str:
        headers = {"Authorization": f"Bearer {self._secret}"}
        async with session.get(self._url, headers=headers, timeout=_TIMEOUT) as response:
            if response.ok:
                return str((await response.json())["value"])
            reason = f"GitHub gives this job no OIDC token: {response.status} {response.reason}"
        raise Away(reason) if is_passing(response.status) else InputError(reason)
