"""The `github` fixture: a stand-in GitHub whose App has just what app.yml asks for."""

from pathlib import Path

import pytest
import yaml

from bot.standin import StandIn

MANIFEST = Path(__file__).parents[2] / "app.yml"


@pytest.fixture
def github():
    with StandIn() as standin:
        yield standin
