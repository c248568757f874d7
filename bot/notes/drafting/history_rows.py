"""Rows to learn from, for a project with no labels: its changelog says which of its commits were what."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from bot.config.note_names import NOT_USER_FACING, gravest
from bot.notes.changelogs.sections import heading_key, mixes_kinds
from bot.notes.drafting.landed import as_landed
from bot.notes.drafting.origin import read_config
from bot.notes.drafting.release_range import read_range
from bot.notes.drafting.shapes import read_shapes
from bot.notes.drafting.shipped import what_shipped
from bot.notes.drafting.written import read_written
from bot.notes.learning.rows import Row
from bot.notes.rules import Rules
from runners.errors import InputError

_COMMIT_LIMIT = 6000
_LONGEST_SILENCE = 200
"""So many changes in a row with no entry are from a time that the changelog does not cover."""


def history_rows(repo: Path, ref: str, config_file: Path | None, limit: int = _COMMIT_LIMIT) -> list[Row]:
    """Return the changes from the first that has an entry to the last, oldest first. Those with none were not news."""
    history = read_range(repo, "", ref, limit=limit)
    # The entries that are older than the commits that are read tell of none of them.
    history = replace(history, start=next(iter(history.changes[0].parents), ""))
    config = read_config(repo, history.end, config_file).notes
    shipped, rules = what_shipped(history), Rules(config, "topic")
    pulls = as_landed(history.changes, {}, shipped)
    written = read_written(repo, history, shipped, pulls, config.changelogs)
    unplaced = set(written.unplaced)
    topics: dict[str, str | None] = {}
    for sha, entries in written.entries.items():
        if placed := [entry for entry in entries if entry not in unplaced]:
            names = [rules.section_of(each) or next(iter(each.headings), rules.by_wording(each)) for each in placed]
            kinds = [name for name in names if name and not mixes_kinds(name)]
            topics[sha] = gravest(kinds) if kinds else None
    topics |= {sha: topics[owner] for sha, owner in written.joins.items()}
    changes = [sha for sha in pulls if sha not in shipped.skips and sha not in shipped.joins]
    told = [at for at, sha in enumerate(changes) if sha in topics]
    if not told:
        raise InputError(f"no changelog entry at {ref} could be matched to a commit, so there is nothing to learn from")
    # Where most entries name no change, a change that seems to have none may well have one.
    silence = NOT_USER_FACING if len(unplaced) < len(told) else None
    uncovered = {at for one, other in pairwise(told) if other - one > _LONGEST_SILENCE for at in range(one + 1, other)}
    changes = [changes[at] for at in range(told[0], told[-1] + 1) if at not in uncovered]
    newest = {heading_key(name): name for name in map(topics.get, changes) if name}
    topics = {sha: name and newest.get(heading_key(name), name) for sha, name in topics.items()}
    shapes, own = read_shapes(repo, changes), set(written.paths)
    pulls = {
        sha: replace(pulls[sha], files=tuple(each for each in pulls[sha].files if each not in own)) for sha in changes
    }
    return [
        Row(title=it.title, files=it.files, body=it.body, shape=shapes.get(sha, ()), topic=topics.get(sha, silence))
        for sha, it in pulls.items()
    ]
