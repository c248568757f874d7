"""From a changelog's heading, or a fragment's type, to a topic."""

import re

from bot.config.note_names import BREAKING, NOT_USER_FACING, name_key

_REMOVAL = r"remov(?:ed|als?)|deletions?|dropped"
_TOPICS = {
    NOT_USER_FACING: r"^(?:trivial|skip|ignore|none|not user facing)$",
    BREAKING: rf"(?<!non )breaking|incompatib\w+|^(?:backwards? )?compatibility$|{_REMOVAL}",
    "deprecation": r"deprecat\w+",
    "security": r"security|vulnerabilit\w+",
    "docs": r"docs?|document(?:ation|ed)|tutorials?",
    "performance": r"perf|performance|efficiency|optimi[sz]ations|speed ?ups?",
    "devs": r"internals?|contrib|contributor facing|develop(?:ers?|ment)|maint(?:enance)?|packaging|build|tests?"
    r"|testing|ci|chores?|refactor\w*|infrastructure|under the hood|^misc$",
    "bug fixes": r"bugs?|bugfix(?:es)?|fix(?:e[sd])?|regressions?",
    "new features": r"feat|features?|add(?:ed|itions)?|^new$|new (?:functionality|functions|apis?)",
    "improvements": r"improve\w*|enhance\w*|^(?:other |minor |general )?change[ds]?$|^updated$|^others?$|miscellaneous",
}
"""The first that fits a heading counts, so that "Improved documentation" is about documentation."""
_PATTERNS = {topic: re.compile(rf"\b(?:{words})\b") for topic, words in _TOPICS.items()}
_MIXED = re.compile(
    r"highlights?|summary|all changes|closed issues|issues closed"
    r"|(?:all |merged |list of )*(?:pull requests|prs|commits)\b.*"
)
_AND = re.compile(r"\band\b|[&/,]", re.IGNORECASE)
_TAKES_AWAY = re.compile(r"remov|drop|delet", re.IGNORECASE)


def topic_of(heading: str, entry: str = "") -> str | None:
    """Under a heading for two kinds of change, such as "Maintenance and fixes", the entry's own words decide."""
    key = heading_key(heading)
    topic = next((topic for topic, pattern in _PATTERNS.items() if pattern.search(key)), None)
    if topic == BREAKING and "deprecat" in key and "deprecat" in entry.lower() and not _TAKES_AWAY.match(entry):
        return "deprecation"
    if entry and topic != BREAKING and (worded := topic_of(entry.partition(" ")[0])):
        return worded if worded in map(topic_of, _AND.split(heading)) else topic
    return topic


def mixes_kinds(heading: str) -> bool:
    """Say whether changes of any kind stand under the heading, so that it is no section to learn."""
    return bool(_MIXED.fullmatch(heading_key(heading)))


def heading_key(heading: str) -> str:
    """Headings are alike with and without emoji, markup and remarks in brackets."""
    return name_key(re.sub(r"\([^()]*\)|:\w+:|[^\w\s-]", " ", heading))
