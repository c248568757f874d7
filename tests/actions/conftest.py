import contextlib
import itertools
import os
from pathlib import Path

import pytest

from bot.demo.processes import environment
from bot.standin.machine import Machine
from tests.support.commands import FIRSTBAD


@pytest.fixture
def start_machine(github, tmp_path):
    """Starts a self-hosted runner with these labels and further variables. It has firstbad on its path."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def start(*labels, **env):
            folder = tmp_path / f"machine-{next(numbers)}"
            path = os.pathsep.join([str(Path(FIRSTBAD).parent), os.environ["PATH"]])
            own = {"PATH": path, "XDG_CACHE_HOME": str(folder / "cache"), **env}
            machine = Machine(github.world, folder, labels, environment(own))
            stack.callback(lambda: print(machine.log.read_text()[-4000:]))
            return stack.enter_context(machine)

        yield start
