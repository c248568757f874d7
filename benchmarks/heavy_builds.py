"""What incremental builds, prebuilt wheels and the build cache save, on a history with a compiled extension.

python -m benchmarks.heavy_builds [--commits 100] [--parts 20]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from tests.support.builds import bisection
from tests.support.heavy import HeavyProject

# The figure is a count of the kernel's steps, so that every way makes the same search and only its builds differ.
_COMMAND = ["--measure", "number", "--", "python", "-c", "import blurry; print(blurry.blur(1000))"]
_WAYS = [
    # Name, incremental, prebuilt, and the work folder: the last two share one.
    ("Each commit from clean", False, False, "clean"),
    ("`incremental`", True, False, "incremental"),
    ("`incremental` and `prebuilt`", True, True, "both"),
    ("The same again, from the cache", True, True, "both"),
]


def _processor_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--parts", type=int, default=20, help="C files, of 20 functions each")
    options = parser.parse_args()
    culprit = options.commits * 63 // 100
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        project = HeavyProject(top, commits=options.commits, culprit=culprit, parts=options.parts, functions=20)
        print("| Way | Culprit | Source builds | Runs | Wall time | CPU time | CPU ratio |", "|---" * 7 + "|", sep="\n")
        baseline = 0.0
        for way, incremental, prebuilt, folder in _WAYS:
            (top / folder).mkdir(exist_ok=True)
            log = top / folder / "built"
            log.write_text("")
            arguments = project.arguments(incremental=incremental, prebuilt=prebuilt, build_log=log)
            wall, cpu = time.monotonic(), _processor_seconds()
            result = bisection(*arguments, *_COMMAND, folder=top / folder)
            wall, cpu = time.monotonic() - wall, _processor_seconds() - cpu
            baseline = baseline or cpu
            right = [finding["commits"] for finding in result["findings"]] == [[project.commits[culprit]]]
            cells = [way, "right" if right else "WRONG", len(log.read_text().split()), result["runs"]]
            print(
                "| " + " | ".join(map(str, cells)),
                f"{wall:.0f} s",
                f"{cpu:.0f} s",
                f"{cpu / baseline:.2f} |",
                sep=" | ",
            )


if __name__ == "__main__":
    main()
