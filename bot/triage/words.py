"""A line of an issue as sentences of lower-case words, with links, dates and pins spelled one way each."""

import calendar
import re
from datetime import date
from urllib.parse import parse_qs

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?(?![\w%]|[.:-]\d)"
_WRITTEN_DATE = re.compile(rf"(?<![\w.-])(?:{_MONTH}\.? {_DAY}|{_DAY} (?:of )?{_MONTH})(?:,? (20\d\d)\b)?")
_LINK = re.compile(r"\[([^\[\]]{0,200})\]\((https?://[^\s()\[\]]{1,2000})\)|(https?://[^\s<>()\[\]\"'`|]+)")
_REVISION_LINK = re.compile(r"https?://[^/]+/([\w.-]+/[\w.-]+)/(?:commits?|compare|releases/tag)/([\w.+-]+)")
_RESPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"[`*\"]|(?<!\w)_|_(?!\w)", ""),
        (r"n['\u2019]t\b|\bno longer\b", " not"),
        (r"-{1,3}>|={1,2}>|[→⇒⟶➡➜➔]|(?<=\w)\.{2,3}(?=\w)", " -> "),
        (r"<=|>=|[=~]=|(?<=\w)=(?=\w)", " "),
        (r"< ?(?=v?\d)|\b(?:prior to|(?:older|earlier) than)\b", " before "),
        (r"\b(?:compar(?:ed?|ing|ison)|relative|opposed) (?:to|with|against)\b", "than"),
        (r"\b(?:vs\.|v\.s\.?|versus\b)", "vs"),
        (r"\b(?:start(?:ing|ed)|beginning) (?:with|from|in|at|on)\b|\bas of\b", "since"),
        (r"\bas expected\b|\bused to\b|\b(?:goes|went) away\b|[✅✔]", " fine "),
        (r"\b(?:more|higher) (?:\w+ )?(?:memory|time|latency)\b|\bas (?:long|slow)\b|[❌✖]", " worse "),
        (r"(?<=\d)\u00d7", "x"),
        (r"\b(20\d\d)[_/](\d\d)[_/](\d\d)\b", r"\1-\2-\3"),
        # `torch-2.1.0` and `pytorch2.1`, but not `v2.1` or a path
        (r"(?<![\w./+-])([a-z][a-z_]{2,30})[-@]?(?=v?\d{1,4}\.\d)(?<!dev)", r"\1 "),
    ]
]
_WORD = re.compile(r"\w(?:[\w.+/@-]*\w)?|->|[,;:()%&]|[.!?](?!\S)")
_TIME_STAMP = re.compile(r"\b20\d\d-\d\d-\d\d[ t]\d\d:\d\d:\d\d[.,]\d+|\[20\d\d-\d\d-\d\d[ t]\d\d:")


def sentences(line: str, written: date) -> list[list[str]]:
    """`written` is the day of the issue, which gives its year to a date without one."""
    text = _TIME_STAMP.sub(" ", _LINK.sub(_link, line).lower())
    text = _WRITTEN_DATE.sub(lambda match: _date(match, written), text)
    for pattern, plain in _RESPELLINGS:
        text = pattern.sub(plain, text)
    found: list[list[str]] = [[]]
    for word in _WORD.findall(text):
        if word in ".!?":
            found.append([])
        else:
            found[-1].append(word)
    return [sentence for sentence in found if sentence]


def dashboard_ends(line: str) -> list[tuple[str, str]]:
    """The left and right commit of each link to a dashboard that compares two."""
    if "commit" not in line.lower():
        return []
    queries = (parse_qs(query) for query in re.findall(r"\?([^\s?<>()\"'`#]+)", line.lower()) if "commit" in query)
    pairs = [(query.get("lcommit", [""])[0], query.get("rcommit", [""])[0]) for query in queries]
    return [pair for pair in pairs if all(re.fullmatch(r"[0-9a-f]{7,40}", sha) for sha in pair)]


def _link(match: re.Match[str]) -> str:
    """A link to a commit, a tag or a comparison becomes `OWNER/NAME@REF`; any other leaves only its text."""
    target = _REVISION_LINK.match(match[2] or match[3])
    if not target:
        return match[1] or " "
    refs = target[2].rstrip(".")
    ends = " -> ".join(f"{target[1]}@{ref}" for ref in re.split(r"\.{2,3}", refs, maxsplit=1))
    return f" {ends}{target[2][len(refs) :]} "


def _date(match: re.Match[str], written: date) -> str:
    month, day = _MONTHS[(match[1] or match[4])[:3]], int(match[2] or match[3])
    year = int(match[5] or written.year - ((month, day) > (written.month, written.day)))
    return f"{year}-{month:02}-{day:02}"
