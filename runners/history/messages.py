"""What a commit's message says about its pull request, and the issues that it closes."""

import re

_TRAILER = re.compile(
    r"^(?:Pull[ -]Request(?:[ -]resolved)?|PR-URL): *(https?://\S+?)/pull/(\d{1,9})\b", re.IGNORECASE | re.MULTILINE
)
MERGE_SUBJECT = re.compile(r"(?:Merge pull request|(?:Auto|Rollup) merge of|Merge) #(\d{1,9})\b")
_TITLED_MERGE = re.compile(r"Merge +(?:\(?#(\d{1,9})\)?[ :]+)?([^\s#].*)")
_RELATED = re.compile(r"^Related PR: *(?:#|\S+/pull/)(\d{1,9})\s*\Z", re.IGNORECASE | re.MULTILINE)
_SQUASH_SUBJECT = re.compile(r"\(#(\d{1,9})\)\s*$")
_CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"
    r"(?:([\w.-]+/[\w.-]+)?#|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)([0-9]{1,9})\b",
    re.IGNORECASE,
)


def linked_pulls(message: str) -> list[tuple[str, int]]:
    """Return the repository's address and the number from each trailer of a merge bot, ghstack or Node.js."""
    return [(site, int(number)) for site, number in _TRAILER.findall(message)]


def pull_request_of(message: str) -> int | None:
    """Read the number from the last trailer, a merge commit's title, or a squashed title's `(#N)`."""
    if links := linked_pulls(message):
        return links[-1][1]
    subject = message.lstrip().partition("\n")[0]
    if match := MERGE_SUBJECT.match(subject) or _SQUASH_SUBJECT.search(subject):
        return int(match[1])
    merge = titled_merge(message)
    return merge[0] if merge else None


def titled_merge(message: str) -> tuple[int, str] | None:
    """Return the number and the title of `Merge #12 Title`, or of a `Merge Title` that ends in `Related PR: #12`.

    Under any other subject, that trailer names another pull request.
    """
    merge = _TITLED_MERGE.match(message.lstrip().partition("\n")[0].strip())
    if merge and merge[1]:
        return int(merge[1]), merge[2]
    if merge and not MERGE_SUBJECT.match(merge[0]) and not _SQUASH_SUBJECT.search(merge[0]):
        return (int(related[1]), merge[2]) if (related := _RELATED.search(message)) else None
    return None


def landed_by(message: str, repo: str) -> int | None:
    """Return the pull request that a commit's trailer links to, unless it is another repository's, as in a fork."""
    number = pull_request_of(message)
    return number if f"/{repo}/pull/{number}".lower() in message.lower() else None


def closed_by(message: str, repo: str) -> list[int]:
    """Return the issues of `repo` that follow one of GitHub's closing keywords, as in `Fixes #12`."""
    named = ((short or linked or repo, int(number)) for short, linked, number in _CLOSING.findall(message))
    return sorted({number for name, number in named if name.lower() == repo.lower()})
