"""What a commit's message says: that it merges, reverts, relands or backports something."""

import re
from dataclasses import dataclass

from runners.history.messages import MERGE_SUBJECT, linked_pulls, pull_request_of, titled_merge

_LINES = re.IGNORECASE | re.MULTILINE
_SHA = r"([0-9a-f]{7,40})\b"
_PULL = r"(?:(?:PR|pull request) *)?(?:(?:[\w.-]+/[\w.-]+)?#|GH-|https?://\S+/pull/)(\d{1,9})\b"
_TELLTALES = ("revert", "reland", "re-land", "reappl", "re-appl", "phabricator diff", "picked from")
_TAGS = r"(?:\[[^\]]*\] *)*"

_NUMBERS = re.compile(r"(?: ?\((?:#|GH-)\d{1,9}\))+$")

_QUOTED = re.compile(
    rf'{_TAGS}(?:\w+(?:\([^)]*\))?: )?(revert|back ?out|re-?apply|re-?land)(?: of)?:? +["“](.*)["”]', re.I
)
_REVERT = re.compile(rf"{_TAGS}(?:\w+(?:\([^)]*\))?: )?(?:revert|back ?out)\b(?: D\d+|\([^)]*\))?!?:? *(.*)", re.I)
_RELAND = re.compile(
    r"[\[(]re-?land\b[^\])]*[\])]:? *|^re-?(?:land|apply(?= *[:#]))\b(?: of)?(?: #\d+(?=:))?:? *", re.IGNORECASE
)
_PARTIAL = re.compile(r"\bpartial(?:ly)?[ -]revert|\breverts? (?:a )?parts? of|\(partial(?:ly)?\)|, partially\b", re.I)
_REVERTED_SHA = re.compile(rf"^(?:This )?reverts (?:commit )?{_SHA}", _LINES)
_REVERTED_PULL = re.compile(rf"^(?:[-*] )?(?:This (?:PR )?)?revert(?:s|ed)? {_PULL}", _LINES)
_REVERTS_PULL = re.compile(rf"^(?:This (?:PR )?)?reverts {_PULL}", _LINES)
_REVERT_BRANCH = re.compile(r"Merge pull request #\d+ from \S*?\brevert-(\d{1,9})-")
_NAMED_PULLS = re.compile(r"(?:^(?:PRs? )?|\(|(?<=\d), |(?<=\d) and )#(\d{1,9})\b")
_RELANDED_PULL = re.compile(rf"^\W*(?:This (?:is a )?)?re-?(?:land|appl)\w*(?: of)?:? {_PULL}", _LINES)
_DIFF = re.compile(r"^Differential Revision:\s*\S*?(D\d+)", re.MULTILINE)
_REVERTED_DIFF = re.compile(r"^(?:Revert|Original Phabricator Diff:) (D\d+)", re.MULTILINE)

_PICKED_SHA = re.compile(rf"cherry[ -]picked from (?:commit )?{_SHA}", re.IGNORECASE)
_PICKED_PULL = re.compile(
    rf"^(?:.*[\[(]|\W*|This is an? (?:\w+ )?)(?:cherry[ -]?pick|backport)\w*\W*(?:of |from )?{_PULL}", _LINES
)
_SQUASHED_PULL = re.compile(r"^\* (?!Revert).*\(#(\d{1,9})\)$", re.MULTILINE)


@dataclass(frozen=True)
class CommitMessage:
    title: str
    """The title is the subject, or the pull request's title when the subject only says that it was merged."""
    about: str
    """This is the title of the change itself, without numbers and without the words that revert or reland it."""
    pull: int | None
    site: str
    """The site is the address of the pull request's repository, when a trailer gives it."""
    reverts: bool
    removes: bool
    """A revert of a revert `reverts`, but does not remove."""
    relands: bool
    partial: bool
    shas: tuple[str, ...]
    """The message says that it reverts these commits."""
    names: tuple[str, ...]
    """The message reverts or relands these pull requests (`#12`) and Phabricator diffs (`D34`)."""
    own_names: tuple[str, ...]
    picked_shas: tuple[str, ...]
    picked_pulls: tuple[int, ...]

    @property
    def untitled(self) -> bool:
        """Say whether this is a merge whose message gives the pull request's number and not its title."""
        return bool(MERGE_SUBJECT.match(self.about))


def without_numbers(title: str) -> str:
    return _NUMBERS.sub("", title.strip())


def unwrap(title: str) -> tuple[str, int, bool]:
    """`Reapply "Revert "X (#1)""` gives `X (#1)`, how often it was reverted, and whether it says reland."""
    reverts, relands = 0, False
    while True:
        if quoted := _QUOTED.match(title):
            again = quoted[1].lower().replace("-", "") in ("reapply", "reland")
            title, reverts, relands = quoted[2], reverts + (0 if again else 1), relands or again
        elif not reverts and (plain := _REVERT.match(title)):
            title, reverts = plain[1], 1
        else:
            bare = _RELAND.sub("", title).strip()
            return bare or title, reverts, relands or bare != title.strip()


def parse_message(message: str) -> CommitMessage:
    subject, _, body = message.strip().replace("\r\n", "\n").partition("\n")
    links, pull, title = linked_pulls(body), pull_request_of(message), _title(subject, body)
    own = title.removesuffix(f"(#{pull})").strip()
    inner, depth, relands = unwrap(own)

    diffs = _DIFF.findall(body)
    site = links[-1][0] if links else ""
    picked_pulls = _picked_pulls(title, body, [number for _, number in links])
    lowered = message.lower()
    if not any(word in lowered for word in _TELLTALES):
        body = ""  # Most messages are long and say none of this, and searching them is slow.

    # A squashed pull request lists its own commits, whose reverts are its private affair.
    said = body if depth else re.split(r"^\* ", body, maxsplit=1, flags=re.MULTILINE)[0]
    shas = _REVERTED_SHA.findall(said) + (re.findall(rf"^(?:commit )?{_SHA}", inner) if depth else [])
    reverted = (_REVERTED_PULL if depth else _REVERTS_PULL).findall(said) + _REVERT_BRANCH.findall(subject)
    relanded = _RELANDED_PULL.findall(f"{own}\n{body}")
    relands = relands or (bool(relanded) and not depth)
    pulls = (relanded if relands else []) + (reverted if depth or not relands else [])
    if depth or relands:
        pulls += _NAMED_PULLS.findall(inner) + MERGE_SUBJECT.findall(inner)
    reverts = bool(depth or shas or (reverted and not relands))
    return CommitMessage(
        title=title,
        about=without_numbers(inner),
        pull=pull,
        site=site,
        reverts=reverts,
        removes=depth % 2 == 1 if depth else reverts and not relands,
        relands=relands,
        partial=bool((_PARTIAL.search if reverts else _PARTIAL.match)(_revert_words(title, said))),
        shas=tuple(sha.lower() for sha in shas),
        names=(*(f"#{number}" for number in pulls), *_REVERTED_DIFF.findall(f"{subject}\n{said}")),
        own_names=(*([f"#{pull}"] if pull else []), *diffs),
        picked_shas=tuple(sha.lower() for sha in _PICKED_SHA.findall(body)),
        picked_pulls=() if reverts else picked_pulls,
    )


def _title(subject: str, body: str) -> str:
    if merge := titled_merge(f"{subject}\n{body}"):
        return merge[1]
    if not MERGE_SUBJECT.match(subject):
        return subject.strip()
    # bors writes a merged pull request's title as `12: Title r=reviewer a=author`.
    return re.sub(r"^\d+: (.*) r=\S+ a=\S+$", r"\1", body.strip().partition("\n")[0]) or subject


def _revert_words(title: str, body: str) -> str:
    """Return the message without the quoted title, and without the line in which PyTorch's bot quotes someone's
    reason.
    """
    return "\n".join([title.partition('"')[0], *re.findall(r"^(?:This|Reverts|Partial(?:ly)?)\b.*", body, _LINES)])


def _picked_pulls(title: str, body: str, linked: list[int]) -> tuple[int, ...]:
    """Return every pull request that this commit would be a copy of, were it on a release branch."""
    trailing = re.findall(r"\d+", title.removeprefix(without_numbers(title)))
    text = f"{title}\n{body}".lower()
    named = _PICKED_PULL.findall(text) if "cherry" in text or "backport" in text else []
    return tuple(map(int, [*trailing, *named, *_SQUASHED_PULL.findall(body), *linked]))
