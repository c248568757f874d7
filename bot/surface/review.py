"""What a pull request does to the public operators."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.config.api import ApiConfig
from bot.github.client import Client
from bot.surface import report
from runners.coverage.log import Log, parse_log
from runners.errors import InputError
from runners.schemas.catalogue import read_catalogue
from runners.schemas.diff import SchemaDiff, compare
from runners.schemas.sources import is_source

FILE_LIMIT = 100
"""A file costs two requests, of an hourly allowance that everything else shares."""

_Files = list[tuple[str, bytes]]


@dataclass(frozen=True)
class ApiReview:
    topic: str | None
    """`bc breaking`, `new features` or None."""
    reason: str
    """Why, as one line of Markdown; empty without a topic."""
    sections: list[str]
    """Markdown blocks for the check run."""


async def review(
    client: Client, repo: str, base_sha: str, head_sha: str, files: Sequence[str], config: ApiConfig
) -> ApiReview | None:
    """None when no configured schema file is touched. `files` has both names of a renamed file."""
    touched = sorted({path for path in files if config.schemas and is_source(path, config.schemas)})
    if not touched:
        return None
    if len(touched) > FILE_LIMIT:
        return ApiReview(None, "", report.too_many_files(len(touched), FILE_LIMIT))
    # The base branch has moved on, and what it gained since is no part of this pull request.
    comparison = await client.get(
        "/repos/{+repo}/compare/{base}...{head}?per_page=1", repo=repo, base=base_sha, head=head_sha
    )
    merge_base = comparison["merge_base_commit"]["sha"]
    renames = [
        (file["previous_filename"], file["filename"])
        for file in comparison.get("files", [])
        if file.get("previous_filename")
    ]
    touched = sorted({*touched, *(path for pair in renames if set(pair) & set(touched) for path in pair)})
    old, new = await _fetch(client, repo, touched, merge_base), await _fetch(client, repo, touched, head_sha)
    diff = await asyncio.to_thread(_compare, old, new)
    if diff.public().added or diff.public().removed:
        # It may only have moved from or to a file that the config does not name.
        others = [path for path in files if path not in touched and is_source(path)][
            : max(FILE_LIMIT - len(touched), 0)
        ]
        old += await _fetch(client, repo, others, merge_base) if diff.added else []
        new += await _fetch(client, repo, others, head_sha) if diff.removed else []
        diff = await asyncio.to_thread(_recompare, diff, old, new) if others else diff
    public = diff.public()
    logs, unusable = await _coverage(client, repo, config.coverage if public.changes else [], base_sha)
    sections = report.sections(diff, merge_base) + report.coverage_sections(public, logs, unusable)
    return ApiReview(*report.topic_and_reason(public), sections)


async def _fetch(client: Client, repo: str, paths: Sequence[str], ref: str) -> _Files:
    contents = [(path, await client.file(repo, path, ref)) for path in paths]
    return [(path, content) for path, content in contents if content is not None]


def _compare(old: _Files, new: _Files) -> SchemaDiff:
    return compare(read_catalogue(old), read_catalogue(new))


def _recompare(first: SchemaDiff, old: _Files, new: _Files) -> SchemaDiff:
    """The operators that changed in `first`, judged again from more files."""
    names = {change.name for change in first.changes}
    before, after = read_catalogue(old), read_catalogue(new)
    for catalogue in (before, after):
        catalogue.problems = [problem for problem in catalogue.problems if problem.name in names]
    return replace(compare(before, after).only(names.__contains__), problems=first.problems)


async def _coverage(client: Client, repo: str, paths: Sequence[str], ref: str) -> tuple[dict[str, Log], list[str]]:
    """The logs by path, and why the others cannot be used."""
    found = dict(await _fetch(client, repo, paths, ref))
    logs, unusable = {}, [f"{path} is not on the base branch" for path in paths if path not in found]
    for path, content in found.items():
        try:
            logs[path] = await asyncio.to_thread(parse_log, content, path)
        except InputError as error:
            unusable.append(str(error))
    return logs, unusable
