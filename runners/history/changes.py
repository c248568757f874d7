"""What commits change: only docs, only a submodule; and a commit's revert."""

import itertools
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runners.git import GitError, git, git_bytes

_DOCS = re.compile(
    r"docs?/.*|.*\.(md|markdown|rst|adoc)"
    r"|(.*/)?(readme|changes|changelog|news|authors|contributors|codeowners|licen[cs]e|copying|notice)(\.txt)?",
    re.IGNORECASE | re.DOTALL,
)
_GITLINK = "160000"
_NOBODY = {"NAME": "firstbad", "EMAIL": "firstbad@invalid", "DATE": "2000-01-01T00:00:00Z"}


@dataclass(frozen=True)
class Change:
    path: str
    submodule: tuple[str, str] | None = None
    """The old and the new commit, if this moves a submodule."""


def changes_along(repo: Path, commits: Sequence[str]) -> list[list[Change]]:
    """For each commit but the first, how it differs from the one before it in `commits`."""
    pairs = "".join(f"{later} {earlier}\n" for earlier, later in itertools.pairwise(commits))
    options = ("--stdin", "--always", "-r", "--raw", "-z", "--no-renames", "--ignore-submodules=none")
    fields = iter(git(repo, "diff-tree", *options, stdin=pairs).split("\0")[:-1])
    changes: list[list[Change]] = []
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old, new, _ = field[1:].split()
            changes[-1].append(Change(next(fields), (old, new) if old_mode == new_mode == _GITLINK else None))
        else:
            changes.append([])
    return changes


def only_docs(changes: Sequence[Change]) -> bool:
    return all(_DOCS.fullmatch(change.path) and not change.submodule for change in changes)


def only_moved_submodules(changes: Sequence[Change]) -> dict[str, tuple[str, str]]:
    """The old and new commit by path, provided that nothing else changed that could matter."""
    rest = [change for change in changes if not change.submodule and change.path != ".gitmodules"]
    return {change.path: change.submodule for change in changes if change.submodule} if only_docs(rest) else {}


def revert(repo: Path, parent: str, commit: str, onto: str) -> str | None:
    """A child of `onto` without what `commit` did to `parent`, or None if that conflicts. Its sha is repeatable."""
    patch = git_bytes(repo, "diff-tree", "--patch", "--binary", "--full-index", commit, parent)
    with tempfile.TemporaryDirectory(prefix="firstbad-") as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(repo, "read-tree", onto, env=index)
        try:
            if patch:
                git_bytes(repo, "apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch, env=index)
            tree = git(repo, "write-tree", env=index)
        except GitError:
            return None
    identity = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _NOBODY.items()}
    reverted = git(repo, "commit-tree", "--no-gpg-sign", "-p", onto, "-m", f"Revert {commit}", tree, env=identity)
    git(repo, "update-ref", f"refs/firstbad/pins/{reverted}", reverted)
    return reverted
