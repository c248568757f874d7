"""The observations of an unfinished local bisection, on disk."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from runners.errors import InputError
from runners.locks import try_lock
from runners.records import Observation, Result
from runners.spec import Spec

_LARGEST_SCRIPT = 2**20


class _Row(BaseModel):
    """A line of the file: an observation, or the seconds at which a budget ran out."""

    version: Literal[1] = 1
    observation: Observation | None = None
    spent: float = 0.0


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        rows = self._read()
        self.observations = [row.observation for row in rows if row.observation]
        self.spent_before = max((row.spent for row in rows), default=0.0)

    def record(self, observation: Observation) -> None:
        self._append(_Row(observation=observation))
        self.observations.append(observation)

    def close(self, result: Result) -> None:
        """After a verdict, the same command starts afresh. Otherwise it goes on, with a new budget if that is spent."""
        if result.cut_short:
            self._append(_Row(spent=result.seconds))
        elif result.verdict not in ("cancelled", "error"):
            self._path.unlink(missing_ok=True)

    def _read(self) -> list[_Row]:
        if not self._path.exists():
            return []
        whole = self._path.read_bytes().rpartition(b"\n")[0]
        try:
            rows = [_Row.model_validate_json(line) for line in whole.splitlines()]
        except ValidationError:
            raise InputError(f"{self._path} is damaged, or from a later release; add --fresh to start again") from None
        os.truncate(self._path, len(whole) + bool(whole))  # A kill can leave half a line.
        return rows

    def _append(self, row: _Row) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(row.model_dump_json() + "\n")


@contextmanager
def open_journal(folder: Path, spec: Spec, *, fresh: bool, beside: Path | None = None) -> Iterator[Journal]:
    """Open the journal of `spec`, whose ends are full shas, among a repository's in `folder`.

    `beside` is the folder whose files the command sees, if it runs in no checkout.
    """
    path = folder / f"{_key(spec, beside)}.jsonl"
    lock = try_lock(path.with_suffix(".lock"))
    if lock is None:
        raise InputError("the same bisection is running in another process; wait for it, or stop it")
    with lock:
        if fresh:
            path.unlink(missing_ok=True)
        try:
            yield Journal(path)
        finally:
            path.with_suffix(".lock").unlink()


def _key(spec: Spec, beside: Path | None = None) -> str:
    """The key stands for what is measured.

    Defaults are left out, so that a release with a new option finds the same journal.
    """
    asked = spec.model_dump(
        mode="json", exclude={"benchmark": {"budget", "revert", "profile", "suspects"}}, exclude_defaults=True
    )
    digest = hashlib.sha256(json.dumps(asked, sort_keys=True).encode())
    digest.update(bytes(beside) if beside else b"")
    # A benchmark that was edited meanwhile measures something else.
    with suppress(ValueError, OSError):
        for word in shlex.split(spec.benchmark.run or ""):
            file = beside / word if beside else Path(word)
            if re.match(r"/.*\.(py|sh|bash)$", str(file)) and file.is_file() and file.stat().st_size <= _LARGEST_SCRIPT:
                digest.update(file.read_bytes())
    return digest.hexdigest()[:24]
