"""Making pip install a commit although the user has the same project installed.

Given a wheel of the version that it already sees, or a name that is satisfied, pip does nothing and succeeds. Every
commit would then measure the user's copy. So during a build it sees an empty version 0 in front of that copy.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runners.builds.environment import BasePython, site_packages

_NAME = {
    "pyproject.toml": r"""^\[(?:project|tool\.poetry)\]\s*$(?:(?!^\[).)*?^name\s*=\s*["']([\w.-]+)""",
    "setup.cfg": r"^\[metadata\]\s*$(?:(?!^\[).)*?^name\s*[=:]\s*([\w.-]+)",
    "setup.py": r"""\bsetup\((?:[^()]|\([^()]*\))*?\bname\s*=\s*["']([\w.-]+)""",
}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _project_name(checkout: Path) -> str:
    for file, pattern in _NAME.items():
        if (checkout / file).is_file():
            text = (checkout / file).read_text(encoding="utf-8-sig", errors="replace")
            if match := re.search(pattern, text, re.MULTILINE | re.DOTALL):
                return _normal(match[1])
    return ""


@contextmanager
def hiding_installed_copy(checkout: Path, env: Path, base: BasePython) -> Iterator[None]:
    name, site = _project_name(checkout), site_packages(env, base)
    stub = site / f"{name}-0.dist-info"
    if name not in map(_normal, base.packages) or stub.resolve() != stub or any(site.glob(f"{name}-*-info")):
        yield
        return
    stub.mkdir()
    (stub / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0\n")
    (stub / "RECORD").write_text(f"{stub.name}/METADATA,,\n{stub.name}/RECORD,,\n")
    yield
    with suppress(FileNotFoundError):
        if stub.resolve() == stub and not (stub / "WHEEL").exists():  # The project's real version may be 0 too.
            shutil.rmtree(stub)
