"""Which commit of each companion goes with a commit of the target."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path

from runners.builds import Revision
from runners.history import graph
from runners.history.mirror import Mirror
from runners.host import Source
from runners.spec import Benchmark


def follow(
    mirror: Mirror, benchmark: Benchmark, sources: Mapping[str, Source] = {}
) -> tuple[dict[str, Path], Callable[[str], Revision]]:
    """The companions' mirrors, and the revision of each target commit. A companion given by full sha stays at it."""
    tips, mirrors = {}, {}
    for name, companion in benchmark.companions.items():
        copy = Mirror(sources.get(name) or Source(companion.repo), mirror.folder / "companions")
        tips[name], mirrors[name] = copy.resolve(companion.ref), copy.path

    def beside(commit: str, name: str) -> str:
        if benchmark.companions[name].ref == tips[name]:
            return tips[name]
        return graph.as_of(mirrors[name], tips[name], graph.commit_time(mirror.path, commit))

    @functools.cache
    def revision(commit: str) -> Revision:
        return Revision(commit, tuple((name, beside(commit, name)) for name in tips))

    return mirrors, revision
