"""Workspaces over real repositories, and small projects to build in them."""

import sys
import threading
from pathlib import Path

from runners import process
from runners.builds import Revision, Workspace
from runners.history.mirror import Mirror
from runners.host import Host, Source
from runners.spec import Benchmark

OUR_PYTHON = {"VIRTUAL_ENV": "", "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin"}
"""Variables under which commits see the packages of the Python that runs the tests."""


def workspace(repo, work_dir, *, host=None, source=None, **recipe):
    """A workspace for everything on the branches of `repo`, and of the recipe's companions."""
    benchmark = Benchmark(**{**recipe, "env": {**OUR_PYTHON, "PIP_NO_INDEX": "1", **recipe.get("env", {})}})
    mirror = _mirror(repo.path, work_dir)
    companions = {name: _mirror(each.repo, work_dir).path for name, each in benchmark.companions.items()}
    host = Host(work_dir, "test", **(host or {}))
    return Workspace(mirror.folder, mirror.path, benchmark, host, source or mirror.source, companions)


def _mirror(path, work_dir):
    mirror = Mirror(Source(str(path)), work_dir)
    mirror.resolve("HEAD")
    return mirror


def run_in(space, revision, line, wrap=()):
    place = space.place(Revision(revision) if isinstance(revision, str) else revision)
    return process.run(
        ["sh", "-c", line], cwd=place.cwd, env=place.env, timeout=120, cancel=threading.Event(), wrap=wrap
    )


def output_of(space, revision, line, wrap=()):
    done = run_in(space, revision, line, wrap)
    assert done.code == 0, done.stderr
    return done.stdout.strip()
