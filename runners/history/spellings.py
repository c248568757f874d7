"""From any spelling of a commit to its sha, with git."""

from pathlib import Path

from runners.git import find_commit, git
from runners.history.versions import AsOf, Lookup, Name, Nightly, VersionPatterns, lookups, nightly_source


def resolve(repo: Path, text: str, patterns: VersionPatterns | None = None) -> str | None:
    """The full sha of a ref, release, nightly, source build or date. A nightly's own commit gives its source."""
    patterns = patterns or VersionPatterns()
    for lookup in lookups(text, patterns):
        if sha := _look_up(repo, lookup, patterns):
            source = nightly_source(git(repo, "log", "-1", "--format=%s", sha, "--"), patterns)
            return (source and find_commit(repo, source)) or sha
    return None


def _look_up(repo: Path, lookup: Lookup, patterns: VersionPatterns) -> str | None:
    match lookup:
        case Name(name):
            return find_commit(repo, name) or find_commit(repo, f"refs/remotes/origin/{name}")
        case Nightly(day):
            branch = patterns.nightly_branch
            tips = [tip for ref in (f"refs/remotes/origin/{branch}", branch) if (tip := find_commit(repo, ref))]
            subjects = git(repo, "log", "--format=%s", *tips, "--").split("\n") if tips else []
            source = next(filter(None, (nightly_source(subject, patterns, day) for subject in subjects)), None)
            return source and find_commit(repo, source)
        case AsOf(moment):
            # A clone's HEAD is wherever its user left it.
            tip = find_commit(repo, "refs/remotes/origin/HEAD") or find_commit(repo, "HEAD")
            until = f"--min-age={moment.timestamp():.0f}"
            return (tip and git(repo, "rev-list", "-1", "--first-parent", until, tip, "--")) or None
