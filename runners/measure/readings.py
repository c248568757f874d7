"""What a finished command says: a value, a crash, a hang, or nothing."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal

from runners.process import Finished
from runners.records import VALUE
from runners.spec import Options

SKIP = 125
"""The exit status with which a command declines a commit, as under `git bisect run`."""

_LOG_CHARACTERS = 2000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Digits inside a name or a version, as in `float16`, `cuda:0` and `2.1.0`, are no number.
_NUMBER = re.compile(
    r"(?<![\w.])(?<!cuda:)(?<![A-Za-z]-)"
    r"(?>[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d*)?|\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)(?!\.\d)"
    r"|(?<![\w.])[-+]?(?i:nan|inf)(?![\w.])",
    re.ASCII,
)
_EXCEPTION = re.compile(r"^([A-Za-z_][\w.]*(?:Error|Exception))(?::|$)", re.MULTILINE)


@dataclass(frozen=True)
class Reading:
    outcome: Literal["ok", "skip", "crash", "timeout"]
    values: dict[str, float | str] = field(default_factory=dict)
    log: str = ""
    signature: str = ""
    warning: str = ""


def read_failure(finished: Finished) -> Reading | None:
    """The reading of a command that did not exit with 0."""
    if finished.timed_out:
        return Reading("timeout", log=tail(finished, "It ran past its time limit."))
    if finished.code == SKIP:
        return Reading("skip", log=tail(finished, f"It exited with {SKIP}."))
    if _signalled(finished):
        return Reading("crash", log=tail(finished, f"Signal {abs(finished.code) % 128} ended it."), signature="signal")
    if finished.code:
        raised = _EXCEPTION.findall(finished.stderr)
        signature = raised[-1] if raised else f"exit {finished.code}"
        return Reading("crash", log=tail(finished, f"It exited with {finished.code}."), signature=signature)
    return None


def read_exit(finished: Finished, pattern: str | None) -> Reading:
    failure = read_failure(finished)
    if failure is None:
        return Reading("ok", {VALUE: 0.0})
    if failure.outcome != "crash":
        return failure
    if pattern and not re.search(pattern, _plain(f"{finished.stdout}\n{finished.stderr}"), re.MULTILINE):
        return Reading("skip", log=tail(finished, "It failed, but its output does not match the pattern."))
    if _signalled(finished) and not pattern:
        return failure
    return Reading("ok", {VALUE: 1.0}, failure.log, failure.signature)


def read_figure(finished: Finished, options: Options) -> Reading:
    """For `number`, `time` and `memory`, of a command that exited with 0."""
    if options.measure == "time":
        return Reading("ok", {VALUE: finished.seconds})
    if options.measure == "memory":
        return Reading("ok", {VALUE: float(finished.peak_memory)})
    for stream in (finished.stdout, finished.stderr):
        if (number := last_number(stream, options.pattern)) is None:
            continue
        if math.isfinite(number):
            return Reading("ok", {VALUE: number})
        return Reading("crash", log=tail(finished, f"It printed {number}."), signature="not finite")
    return Reading("skip", log=tail(finished, f"It printed no number{' that matches' if options.pattern else ''}."))


def last_number(output: str, pattern: str | None = None) -> float | None:
    """The last number in `output`, or in the first group of the pattern's last match."""
    text = _plain(output)
    if pattern:
        matches = list(re.finditer(pattern, text, re.MULTILINE))
        text = (matches[-1][min(1, matches[-1].re.groups)] or "") if matches else ""
    for line in reversed(text.splitlines()):
        if numbers := _NUMBER.findall(line):
            return float(numbers[-1].replace(",", ""))
    return None


def tail(finished: Finished, ending: str) -> str:
    """The end of the output, and a sentence on how the command ended."""
    streams = [text for stream in (finished.stdout, finished.stderr) if (text := _plain(stream).strip())]
    return "\n".join([*(text[-_LOG_CHARACTERS // len(streams) :] for text in streams), ending])


def _plain(output: str) -> str:
    return _COLOUR.sub("", output).replace("\r\n", "\n").replace("\0", "")


def _signalled(finished: Finished) -> bool:
    """A shell reports its child's signal as 128 and the number."""
    return finished.code < 0 or 128 < finished.code <= 128 + 64
