"""Named metrics, from TorchBench's JSON, OpenXLA's, or a flat map."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runners.errors import InputError
from runners.measure import openxla

Value = float | str
"""A figure, or an outcome such as `pass` or `OOM`."""


@dataclass(frozen=True)
class Metrics:
    values: dict[str, Value]
    name: str = ""
    environ: dict[str, Any] = field(default_factory=dict)


def read_folder(folder: Path) -> dict[str, Value]:
    """The metrics of every JSON file that a command wrote into `folder`."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    values: dict[str, Value] = {}
    for file in [file for file in files if file.suffix.lower() == ".json"] or files:
        found = read_file(file).values
        if twice := sorted(found.keys() & values.keys()):
            raise InputError(f"{file} repeats the metric {twice[0]} of another file; give each metric one name")
        values |= found
    if not values:
        raise InputError(f"{folder} holds no metrics; write a JSON file of names and values there")
    return values


def read_file(path: Path) -> Metrics:
    try:
        return parse(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from error
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from error


def parse(document: object) -> Metrics:
    if not isinstance(document, dict):
        raise ValueError("metrics must be a JSON object: TorchBench's, OpenXLA's, or a map of names to values")
    if isinstance(document.get("benchmarks"), list):
        return Metrics(_values(openxla.flatten(document["benchmarks"])))
    if isinstance(document.get("metrics"), dict):
        environ = document.get("environ")
        name = str(document.get("name") or "")
        return Metrics(_values(document["metrics"]), name, environ if isinstance(environ, dict) else {})
    return Metrics(_values(document))


def _values(written: dict[str, Any]) -> dict[str, Value]:
    """A null was not measured, so it is left out."""
    return {name: _value(name, value) for name, value in written.items() if value is not None}


def _value(name: str, written: object) -> Value:
    if isinstance(written, str):
        return written
    if isinstance(written, bool):
        return json.dumps(written)
    if not isinstance(written, int | float):
        raise ValueError(f"the metric {name} must be one number or one string")
    # NaN has no level to compare, and no place in the JSON that we store, so it is an outcome.
    return float(written) if math.isfinite(written) else str(written)
