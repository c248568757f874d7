"""Finished builds, kept across bisections within a disk limit.

Each entry is a folder in the sandbox and a record outside it. Whoever uses an entry holds a lock on its record, which
the system frees however the holder dies. The record stays empty until the entry is whole, so an empty one that nobody
holds is rubbish.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from runners.builds.sandbox import Sandbox, walk
from runners.locks import Lock, try_lock


class _Record(BaseModel):
    version: int = 1
    size: int


class Entry:
    """A folder that is not evicted until it is released."""

    def __init__(self, record: Path, sandbox: Sandbox, lock: Lock) -> None:
        self.record = record
        self.folder = sandbox.path / record.name
        self.notes = record.parent.with_name("notes") / record.name
        """A folder for what we know of the entry and code under test must not change."""
        self.release = lock.release
        self._sandbox = sandbox

    @property
    def present(self) -> bool:
        return self.folder.is_dir() and not self.folder.is_symlink()

    @property
    def whole(self) -> bool:
        return _size(self.record) is not None and self.present

    def finish(self) -> None:
        size = sum(found.st_blocks * 512 for _, found in walk(self.folder))
        self.record.write_text(_Record(size=size).model_dump_json())

    def spoil(self) -> None:
        os.truncate(self.record, 0)

    def clear(self) -> None:
        self.spoil()
        self._sandbox.remove(self.folder)
        self._sandbox.remove(self.notes)

    def delete(self) -> None:
        self.clear()
        self.record.unlink()


class Cache:
    def __init__(self, records: Path, sandbox: Sandbox, limit: int) -> None:
        self._records = records
        self._sandbox = sandbox
        self._limit = limit

    def hold(self, name: str, *, shared: bool) -> Entry | None:
        """The entry of that name, whole or not, unless someone else's hold forbids it."""
        record = self._records / name
        lock = try_lock(record, shared=shared)
        return Entry(record, self._sandbox, lock) if lock else None

    def find(self, key: str) -> Entry | None:
        for record in self._records.glob(f"{key}-*"):
            if entry := self.hold(record.name, shared=True):
                if entry.whole:
                    record.touch()
                    return entry
                entry.release()
        return None

    def new(self, key: str) -> Entry:
        """An entry with no folder yet. Its name is new, so another bisection may go on using an older one."""
        while not (entry := self.hold(f"{key}-{secrets.token_hex(3)}", shared=True)):
            pass
        return entry

    def forget(self, key: str) -> None:
        while entry := self.find(key):
            entry.spoil()
            entry.release()

    def evict(self) -> None:
        """Delete rubbish, then the entries used longest ago until the rest fit. Those in use stay."""
        entries = []
        for record in self._records.glob("*"):
            with suppress(FileNotFoundError):
                entries.append((_size(record) or 0, record.stat().st_mtime, record))
        total = sum(size for size, _, _ in entries)
        for size, _, record in sorted(entries, key=lambda entry: (entry[0] > 0, entry[1])):
            if size and total <= self._limit:
                break
            if entry := self.hold(record.name, shared=False):
                if size or not entry.whole:  # It may have been finished since it was listed.
                    entry.delete()
                    total -= size
                entry.release()


def _size(record: Path) -> int | None:
    try:
        return _Record.model_validate_json(record.read_bytes()).size
    except (FileNotFoundError, ValidationError):
        return None
