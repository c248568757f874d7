import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from gidgethub.sansio import Event

NAME = "acme/widgets"


@pytest.fixture
async def received(github, app):
    """The events that reach a receiver which checks signatures."""
    events = []

    async def receive(request):
        events.append(Event.from_http(request.headers, await request.read(), secret=github.webhook_secret))
        return web.Response(status=202)

    receiver = web.Application()
    receiver.router.add_post("/webhook", receive)
    async with TestServer(receiver) as server:
        github.webhook_url = str(server.make_url("/webhook"))
        yield events


async def test_an_act_returns_once_its_delivery_is_answered(github, received):
    await asyncio.to_thread(github.comment, NAME, 1, "/bisect help")
    (event,) = received
    assert (event.event, event.data["comment"]["body"]) == ("issue_comment", "/bisect help")
    assert (event.data["installation"]["id"], github.deliveries[-1].status) == (1, 202)


async def test_the_apps_own_writes_come_back(github, client, received):
    await client.post(f"/repos/{NAME}/issues/1/labels", {"labels": ["bug"]})
    (event,) = await asyncio.to_thread(github.wait_for, lambda: received)
    assert (event.data["action"], event.data["sender"]["type"]) == ("labeled", "Bot")


async def test_deliveries_can_be_reordered_and_repeated(github, received):
    with github.holding_deliveries() as held:
        github.label(NAME, 1, "bug")
        github.unlabel(NAME, 1, "bug")
        held.reverse()
    await asyncio.to_thread(github.redeliver, held[0])
    assert [event.data["action"] for event in received] == ["unlabeled", "labeled", "unlabeled"]
    assert received[0].delivery_id == received[2].delivery_id


async def test_a_failed_delivery_waits_to_be_asked_for(github, app, received):
    (missed,) = [delivery async for delivery in app.client().pages("/app/hook/deliveries")]
    assert (missed["status_code"], received) == (0, [])
    await app.client().post("/app/hook/deliveries/{id}/attempts", None, id=missed["id"])
    (event,) = await asyncio.to_thread(github.wait_for, lambda: received)
    assert (event.delivery_id, event.data["action"]) == (missed["guid"], "opened")


def test_nothing_is_sent_for_a_repository_without_the_app(github):
    github.add_repository(NAME, installation=None)
    github.open_issue(NAME, "Unseen")
    assert github.deliveries == []


def test_waiting_in_vain_is_an_error(github):
    with pytest.raises(TimeoutError, match="last calls"):
        github.wait_for(lambda: False, timeout=0)
