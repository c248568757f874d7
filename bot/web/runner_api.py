"""The routes that runners call. `runners.agent.protocol` describes them."""

from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError

from bot.bisection import leases
from bot.context import Context
from bot.github.errors import Refused, TryLater
from bot.storage import runners
from runners.agent import protocol
from runners.typed import explain

_Message = TypeVar("_Message", bound=BaseModel)


class RunnerApi:
    def __init__(self, context: Context) -> None:
        self._context = context

    def routes(self) -> list[web.RouteDef]:
        number = r"{id:\d{1,18}}"
        return [
            web.post(protocol.CLAIM, self._claim),
            web.post(protocol.REPORT.format(id=number), self._report),
            web.post(protocol.TOKEN.format(id=number), self._token),
        ]

    async def _claim(self, request: web.Request) -> web.Response:
        token = await self._authenticate(request)
        claim = await _read(request, protocol.Claim)
        runner = runners.Runner(token.id, claim.name, claim.labels, claim.scripts, token.repos)
        return _answer(await leases.claim(self._context, runner))

    async def _report(self, request: web.Request) -> web.Response:
        token = await self._authenticate(request)
        report = await _read(request, protocol.Report)
        try:
            await leases.report(self._context, int(request.match_info["id"]), token.id, report)
        except leases.NotHeld as error:
            raise web.HTTPConflict(text=str(error)) from None
        return _answer(None)

    async def _token(self, request: web.Request) -> web.Response:
        token = await self._authenticate(request)
        held = await _read(request, protocol.Held)
        try:
            secret = await leases.read_token(self._context, int(request.match_info["id"]), token.id, held.lease)
        except leases.NotHeld as error:
            raise web.HTTPConflict(text=str(error)) from None
        except TryLater as error:
            raise web.HTTPServiceUnavailable(text=str(error)) from None
        except Refused as error:
            raise web.HTTPFailedDependency(text=f"GitHub gives no token to read the repository: {error}") from None
        return _answer(protocol.ReadToken(token=secret))

    async def _authenticate(self, request: web.Request) -> runners.Token:
        async with self._context.db.read() as conn:
            token = await runners.find_token(conn, request.headers.get("Authorization", "").removeprefix("Bearer "))
        if token is None or token.revoked:
            raise web.HTTPUnauthorized(text="FIRSTBAD_TOKEN is unknown or revoked. `firstbad token create` makes one.")
        return token


async def _read(request: web.Request, kind: type[_Message]) -> _Message:
    try:
        return kind.model_validate_json(await request.read())
    except ValidationError as error:
        raise web.HTTPBadRequest(text=explain(error)) from None


def _answer(message: BaseModel | None) -> web.Response:
    if message is None:
        return web.Response(status=204)
    # Defaults are left out, so that an older runner is not handed keys it does not know.
    return web.json_response(text=message.model_dump_json(exclude_defaults=True))
