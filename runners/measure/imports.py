"""Noticing a benchmark that imports an installed copy of the project, which makes all commits look alike."""

import dataclasses
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from runners.process import Finished

_ROOTS = (".", "src", "lib", "python")
_NOT_THE_PROJECT = {"benchmark", "benchmarks", "conftest", "docs", "examples", "scripts", "setup", "tests", "tools"}
_REPORT = re.compile(r"\nfirstbad: imported (\w+) from (.*)\n")
# It runs under whatever Python the benchmark starts, however old, and imports nothing that costs time.
_WATCHER = """\
import atexit, os, sys

def report(names=os.environ.get("FIRSTBAD_MODULES", "").split(), own=os.environ.get("FIRSTBAD_SANDBOX", "")):
    for name in names:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and not os.path.realpath(file).startswith(os.path.realpath(own) + os.sep):
            sys.stderr.write("\\nfirstbad: imported %s from %s\\n" % (name, file))

atexit.register(report)
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
watcher = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = watcher
"""


def write_watcher(folder: Path) -> None:
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_WATCHER)


def watching(env: Mapping[str, str], checkout: Path, watcher: Path) -> dict[str, str]:
    """`env`, such that Python says at its exit which of the checkout's modules came from elsewhere."""
    names = _modules(checkout)
    if not names:
        return dict(env)
    path = os.pathsep.join(filter(None, (str(watcher), env.get("PYTHONPATH"))))
    return {**env, "PYTHONPATH": path, "FIRSTBAD_MODULES": " ".join(names)}


def take_warning(finished: Finished) -> tuple[Finished, str]:
    """The run without the watcher's lines, and what they mean."""
    match = _REPORT.search(finished.stderr)
    if not match:
        return finished, ""
    warning = (
        f"The command imports an installed copy of {match[1]} ({match[2][:300]}) instead of the commit's. "
        "Give the benchmark as a script, give a build such as `pip install .`, or put the checkout on PYTHONPATH."
    )
    return dataclasses.replace(finished, stderr=_REPORT.sub("", finished.stderr)), warning


def _modules(checkout: Path) -> list[str]:
    names: set[str] = set()
    for root in _ROOTS:
        names.update(file.parent.name for file in (checkout / root).glob("*/__init__.py"))
        names.update(file.stem for file in (checkout / root).glob("*.py"))
    return sorted(filter(str.isidentifier, names - _NOT_THE_PROJECT - sys.stdlib_module_names))
