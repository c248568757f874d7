"""How long `firstbad schemas` takes on a native_functions.yaml, beside torchgen's reading of the same schemas.

python -m benchmarks.schemas [YAML]    # by default, the one that the installed torch ships
"""

import argparse
import importlib.util
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

_FIRSTBAD = Path(sys.executable).with_name("firstbad")
_TORCHGEN = """\
import sys, yaml
from torchgen.model import FunctionSchema
for entry in yaml.load(open(sys.argv[1]), yaml.CSafeLoader):
    FunctionSchema.parse(entry["func"])
"""


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _seconds(command: list[str | Path]) -> tuple[float, float]:
    """Wall and CPU time of a whole process, its start included."""
    wall, cpu = time.perf_counter(), _children_cpu()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - wall, _children_cpu() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yaml", nargs="?", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    torchgen = importlib.util.find_spec("torchgen")
    if torchgen is None or torchgen.origin is None:
        parser.error("needs torch, whose torchgen is the peer")
    source = options.yaml or Path(torchgen.origin).parent / "packaged/ATen/native/native_functions.yaml"
    commands: dict[str, list[str | Path]] = {
        "torchgen, parse only": [sys.executable, "-c", _TORCHGEN, source],
        "firstbad schemas dump": [_FIRSTBAD, "schemas", "dump", source],
        "firstbad schemas diff": [_FIRSTBAD, "schemas", "diff", source, source],
    }
    rounds = [[_seconds(command) for command in commands.values()] for _ in range(options.runs)]
    medians = [[statistics.median(clock) for clock in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]
    for name, (wall, cpu) in zip(commands, medians, strict=True):
        print(f"{name:24} wall {wall:5.2f} s   CPU {cpu:5.2f} s   {cpu / medians[0][1]:.2f} times torchgen's CPU time")


if __name__ == "__main__":
    main()
