import aiohttp
import pytest

from bot.github.app import App


@pytest.fixture
async def session():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def app(github, session):
    """The App, installed on the private acme/widgets, which has one issue."""
    github.add_repository("acme/widgets", private=True)
    github.open_issue("acme/widgets", "Slower")
    return App(session, github.app_id, github.private_key, github.api_url)


@pytest.fixture
def client(app):
    return app.installation(1)
