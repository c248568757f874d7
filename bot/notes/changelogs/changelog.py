"""The entries of a changelog in Markdown or reStructuredText: each bullet, with the headings above it."""

import re
import textwrap
from collections.abc import Iterator

from bot.notes.changelogs.entry import ChangelogEntry
from bot.notes.changelogs.sections import mixes_kinds, topic_of

BULLET = re.compile(r"( *)[-*+•] +(?=\S)")
FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,}(?=\w))")
COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
CHANGESET_TOPICS = {"major": "Breaking changes", "minor": "New features", "patch": "Bug fixes"}

_HASHES = re.compile(r"(#{1,6}) +(\S.*)")
_RULE = re.compile(r"([-=~^*+#\"'`_.])\1{2,}")
_CAPTION = re.compile(r"\*\*([^*]{1,60})\*\*:?|\.\. rubric:: (.+)|([A-Z][\w ]{1,30}):")
_EMOJI_CODE = re.compile(r"(?<!\S):[\w+-]+:(?!\S)")
_EXHIBIT = re.compile(r"\.\. (?:[\w-]*table|code|code-block)::|\|.*\|$")
_VERSION = re.compile(r"\d+(?:\.\d+)+\w*|\d{4}-\d\d-\d\d")
_UNRELEASED = re.compile(r"\b(?:unreleased|upcoming|in development)\b|^\W*(?:next|main|master|dev)\W*$", re.IGNORECASE)
_OPENS_WITH_VERSION = re.compile(r"\W*(?:v|version |release )?\d+\.\d", re.IGNORECASE)
_TITLE = re.compile(r"change ?log|release notes|what.s (?:new|changed)|^history$|^news$", re.IGNORECASE)
_CREDITS = re.compile(r"\b(?:contributors|thanks|thank you|authors|reviewers|acknowledge?ments)\b", re.IGNORECASE)
_HEAD_COUNT = re.compile(r"\d+ (?:authors|committers|contributors|reviewers)\b", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\W*(?:none|nothing(?: yet| changed yet)?|n/?a|tbd|todo|no (?:\w+ )?changes)?\W*", re.I)
_CHANGESET_MARK = re.compile(r"^### Patch Changes$|^### M\w+ Changes\n\n- .{0,100}\b[0-9a-f]{7}\b", re.MULTILINE)
_LOWEST = 99
_HEADING_LIMIT = 200


def parse_changelog(text: str, path: str = "") -> list[ChangelogEntry]:
    text = tidy(COMMENT.sub("", text))
    outline = _Outline(by_changesets=bool(_CHANGESET_MARK.search(text)))
    entries = []
    for level, block in _blocks(text.split("\n"), markdown=path.lower().endswith((".md", ".mdx"))):
        if level:
            outline.enter(level, block[:_HEADING_LIMIT])
        elif outline.lists_changes(block):
            entries.append(ChangelogEntry(block, outline.headings, outline.release, path))
    return entries


def tidy(text: str) -> str:
    """Return the text with plain spaces and line ends, and no space at the end of a line."""
    return "\n".join(line.rstrip() for line in text.replace("\xa0", " ").expandtabs(4).splitlines())


def says_nothing(text: str) -> bool:
    return len(text) < 40 and bool(_PLACEHOLDER.fullmatch(text))


class _Outline:
    """The outline knows under which release and headings the reader is."""

    def __init__(self, *, by_changesets: bool) -> None:
        self._by_changesets = by_changesets
        self._above: list[tuple[int, str]] = []
        self._release_level = _LOWEST
        self.release = ""
        self.headings: tuple[str, ...] = ()

    def enter(self, level: int, heading: str) -> None:
        version, unreleased = _VERSION.search(heading), _UNRELEASED.search(heading)
        if unreleased or (version and (level <= self._release_level or _OPENS_WITH_VERSION.match(heading))):
            self._above, self._release_level = [], level
            self.release = version[0] if version and not unreleased else ""
        else:
            self._above = [each for each in self._above if each[0] < level]
            if self._by_changesets:
                heading = CHANGESET_TOPICS.get(heading.lower().removesuffix(" changes"), heading)
            # A heading that names no kind of change may be the page's title.
            if topic_of(heading) or (level > 1 and not _TITLE.search(heading)):
                self._above.append((level, heading))
        self.headings = tuple(heading for _, heading in self._above)

    def lists_changes(self, entry: str) -> bool:
        if says_nothing(entry) or (self._by_changesets and entry.startswith("Updated dependencies")):
            return False
        return not any(_HEAD_COUNT.match(it) or (_CREDITS.search(it) and not topic_of(it)) for it in self.headings)


def _blocks(lines: list[str], *, markdown: bool) -> Iterator[tuple[int, str]]:
    """Yield each heading with its level, and the text of each outermost bullet with the level 0."""
    styles = ["=", "-"] if markdown else []
    entry: list[str] = []
    indent, fence = 0, ""
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        bullet, depth = BULLET.match(line), len(line) - len(line.lstrip())
        opening = None if fence else FENCE.match(line)
        if fence or opening or not line or (entry and depth > indent + bool(bullet)):
            fence = opening[1] if opening else "" if line.lstrip().startswith(fence) else fence
            entry += [line] if entry else []
            continue
        heading = None if bullet or depth else _heading(above, line, below, styles)
        if entry and not (heading or bullet or _RULE.fullmatch(line)) and (above or _EXHIBIT.match(line)):
            entry.append(" " * (indent + 2) + line.lstrip())
            continue
        if entry:
            yield 0, _joined(entry)
        entry, indent = ([line[bullet.end() :]], depth) if bullet else ([], 0)
        if heading:
            yield heading
    if entry:
        yield 0, _joined(entry)


def _heading(above: str, line: str, below: str, styles: list[str]) -> tuple[int, str] | None:
    """reStructuredText ranks its headings by the order in which their underlines first appear."""
    if hashes := _HASHES.fullmatch(line):
        return len(hashes[1]), _name(hashes[2].rstrip("#"))
    if _RULE.fullmatch(below) and not _RULE.fullmatch(line) and not (below[0] == "`" and len(below) == 3):
        style = below[0] * (2 if above == below else 1)
        styles += [] if style in styles else [style]
        return styles.index(style) + 1, _name(line)
    caption = _CAPTION.fullmatch(line)
    name = _name(next(filter(None, caption.groups()))) if caption else ""
    # Any other caption may be a remark, or a part of the section above it.
    return (_LOWEST, name) if topic_of(name) or mixes_kinds(name) else None


def _name(heading: str) -> str:
    return (_EMOJI_CODE.sub("", heading).strip() or heading).strip("*: ")


def _joined(lines: list[str]) -> str:
    return "\n".join([lines[0], textwrap.dedent("\n".join(lines[1:]))]).strip()
