"""OpenXLA's benchmark results: one object whose `benchmarks` are `{definition, metrics}`."""

from collections.abc import Iterator
from typing import Any

_IDENTITY = ("benchmark_name", "compiler", "device")


def flatten(benchmarks: list[Any]) -> dict[str, Any]:
    """Figures by `NAME/COMPILER/DEVICE/LEVEL/FIGURE`, and each benchmark's `outcome`: `ok`, `crash` or its error."""
    latest: dict[str, dict[str, Any]] = {}
    for number, entry in enumerate(benchmarks, 1):
        definition = entry.get("definition") if isinstance(entry, dict) else None
        if not isinstance(definition, dict) or not definition.get("benchmark_name"):
            raise ValueError(f"benchmark {number} has no definition with a benchmark_name")
        # Results are appended, so a benchmark's last entry is its newest.
        name = "/".join(str(definition[key]) for key in _IDENTITY if definition.get(key))
        latest[name] = _figures(entry.get("metrics") or {})
    return {f"{name}/{key}": value for name, figures in latest.items() for key, value in figures.items()}


def _figures(metrics: object) -> dict[str, Any]:
    if isinstance(metrics, str):
        metrics = {"error": metrics}
    leaves = dict(_leaves(metrics, ()))
    errors = [str(value) or "error" for keys, value in leaves.items() if keys[-1:] == ("error",) and value is not None]
    figures = {"/".join(keys): value for keys, value in leaves.items() if keys[-1:] != ("error",)}
    return {**figures, "outcome": errors[0] if errors else "ok" if figures else "crash"}


def _leaves(value: object, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, key))
    elif not isinstance(value, list):
        yield keys, value
