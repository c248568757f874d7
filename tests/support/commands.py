"""The installed `firstbad` command, as a user calls it."""

import os
import subprocess
import sys
from pathlib import Path

FIRSTBAD = str(Path(sys.executable).with_name("firstbad"))


def firstbad(*args, env=None, cwd=None, stdin=""):
    return subprocess.run(
        [FIRSTBAD, *map(str, args)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
