"""Changelogs, fragments and descriptions, from their text alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config.parse import parse_config
from bot.notes.changelogs.description import breaking_advice, release_notes
from bot.notes.changelogs.entry import ChangelogEntry
from bot.notes.changelogs.files import home_of, is_changelog, read_entries
from bot.notes.changelogs.sections import topic_of
from bot.notes.drafting.document import Document
from bot.notes.drafting.wording import wording
from bot.notes.pull_request import PullRequest
from bot.notes.rules import Rules

RULES = Rules(parse_config("notes: {topics: {devs: {group: Plumbing}}}").notes, "topic")
MARKDOWN = """\
# Changelog

<!-- - An example (#9) -->

## [Unreleased]

### Changed

#### Readers

* Read wide
  tables ([#1](https://example.org/pull/1))

### Fixed

- Nothing yet

## [1.0.0] - 2024-01-02

**Removed**

- The sniffer

  ```
  - no entry
  # no heading
  ```

### New Contributors

- Ada

### 2 reviewers added to this release

- Bo
"""
RESTRUCTURED = """\
==========
What's new
==========

v1.1 (unreleased)
-----------------

Changed
~~~~~~~

Readers
^^^^^^^

- Read wide
  tables (:pull:`1`)

v1.0.0 (Jan 2, 2024)
--------------------

Removed
~~~~~~~
- The sniffer

  .. code-block:: yaml

     - no entry
"""


@pytest.mark.parametrize(("path", "text"), [("CHANGELOG.md", MARKDOWN), ("doc/whats-new.rst", RESTRUCTURED)])
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", " \r\n")])
def test_both_markups_give_the_same_entries(path, text, encoding, line_end):
    entries = read_entries(path, text.replace("\n", line_end).encode(encoding))
    assert [(each.release, RULES.section_of(each), each.numbers, wording(each, ["#1"])[0]) for each in entries] == [
        ("", "improvements", (1,), "Read wide tables"),
        ("1.0.0", "bc breaking", (), "The sniffer"),
    ]
    assert "\n- no entry\n" in wording(entries[1], [])[1][0]


@pytest.mark.parametrize(
    ("heading", "entry", "topic"),
    [
        ("🐛 Bug Fixes", "", "bug fixes"),
        ("Improved documentation", "", "docs"),
        ("Performance improvements", "", "performance"),
        ("Internal Changes", "", "devs"),
        ("Deprecations (removal in next major release)", "", "deprecation"),
        ("Deprecations and Removals", "Deprecate `a`", "deprecation"),
        ("Deprecations and Removals", "Remove the deprecated `a`", "bc breaking"),
        ("Maintenance and fixes", "Fix `a` for empty input", "bug fixes"),
        ("Maintenance and fixes", "Use ruff", "devs"),
        ("Features/Improvements", "Improve `a`", "improvements"),
        ("Documentation fixes", "Fix a link", "docs"),
        ("Breaking changes and fixes", "Fix the order of `a`", "bc breaking"),
        ("Non-breaking changes", "", None),
        ("Command line", "", None),
        ("Documented", "", "docs"),
    ],
)
def test_headings(heading, entry, topic):
    assert topic_of(heading, entry) == topic


@pytest.mark.parametrize(
    "heading", ["### :eyeglasses: Spec", "### Spec :+1:", ":eyeglasses: Spec\n---", "### **Spec:**"]
)
def test_a_heading_loses_its_emoji_codes_and_its_markup(heading):
    (entry,) = read_entries("CHANGELOG.md", f"# 1.0\n\n{heading}\n\n- Allow `a`\n".encode())
    assert entry.headings == ("Spec",)


@pytest.mark.parametrize(
    ("path", "content", "topic", "text", "home"),
    [
        ("changelog/12.bugfix.rst", "Fix ``a``.\n", "bug fixes", "Fix `a`. (#12)", ""),
        ("pkg/newsfragments/+x.feature.1", "Tuples", "new features", "Tuples", "pkg/"),
        ("doc/next/12.removal.md", "`a` is deprecated", "deprecation", "`a` is deprecated (#12)", ""),
        ("news/abc.trivial.rst", "", "not user facing", "", ""),
        (".changeset/red-fox.md", '--- \r"a": patch\r"b": major\r--- \rNo sniffer\r', "bc breaking", "No sniffer", ""),
        (
            "packages/a/CHANGELOG.md",
            "## 1.1.0\n\n### Minor Changes\n\n- 1a2b3c4: Tuples",
            "new features",
            "Tuples",
            "packages/a/",
        ),
        ("doc/release/release_1.1.rst", "Bug Fixes\n---------\n\n- Tabs", "bug fixes", "Tabs", ""),
        ("changelog.d/2024_ada.md", "### Plumbing\n-\xa0Pipes", "devs", "Pipes", ""),
        ("NEWS", "1.1\n===\n\nChanged\n-------\n\n* **Breaking:** no tabs", "bc breaking", "**Breaking:** no tabs", ""),
    ],
)
def test_kinds_of_file(path, content, topic, text, home):
    (entry,) = read_entries(path, content.encode())
    assert (is_changelog(path), RULES.section_of(entry), wording(entry, [])[0], home_of(path)) == (
        True,
        topic,
        text,
        home,
    )


def test_other_files_are_no_changelogs():
    paths = "vendor/x/CHANGELOG.md tests/data/NEWS changelog/README.rst src/history.py news/views.test.js 404.test.js"
    assert list(filter(is_changelog, paths.split())) == []


@pytest.mark.parametrize(
    ("body", "topic", "text"),
    [
        ("Why.\r\n\r\n```release-note\r\nFixed the pool\r\n```", "bug fixes", "Fixed the pool"),
        ("```release-note:feature\nTuples\n```", "new features", "Tuples"),
        ("```release-note\nNONE\n```", "not user facing", ""),
        ("## Release notes\n<!-- Say it -->\n### Removed\n- Tabs\n\n## Tests\n- Ran", "bc breaking", "Tabs"),
        ("Release note (bug fix): The pool\nholds.\nSigned-off-by: A <a@b>", "bug fixes", "The pool\nholds."),
        ("Changelog:\n[iOS] [Added] - Tuples", "new features", "Tuples"),
        ("Changelog: deprecated", "deprecation", ""),
        ("## Changelog\n- [x] I added an entry", None, None),
        ("Changelog: https://example.org/log", None, None),
        (
            "<details><details></details>\n\n## Release notes\n- Fixed theirs\n\nBREAKING CHANGE: a\n</details>",
            None,
            None,
        ),
        ("> ## Release notes\n> - Fixed theirs\n\n```\nBREAKING CHANGE: a\n```", None, None),
        ("BREAKING CHANGE: none", None, None),
    ],
)
def test_descriptions(body, topic, text):
    pull = PullRequest("Rework", body=body)
    assert (RULES.by_entries(pull) or RULES.apply(pull)).name == topic
    assert [entry.text for entry in release_notes(body)] == ([] if text is None else [text])


def test_the_notes_of_an_updated_dependency_are_not_ours():
    assert RULES.by_entries(PullRequest("Bump six from 1 to 2", body="Changelog:\n- Fixed theirs")) is None


def test_advice_ends_at_a_trailer_and_not_inside_code():
    advice = "call\n\n```sh\n# a\nkey: value\n```\n\nas before"
    assert breaking_advice(f"BREAKING CHANGE:\n{advice}\n\nCo-authored-by: A <a@b>") == [advice]


def test_an_entry_is_not_about_the_change_that_it_blames():
    assert ChangelogEntry("Mend a regression from #3, as in other/lib#4 (#5, :issue:`6`)").numbers == (5, 6)


def test_restructured_text_becomes_markdown():
    text = (
        "`#7 <https://x.org/7>`_: :py:meth:`~a.B.c` of `Ada <https://a.org>`_ and @bo skips <b>"
        " (:issue:`2`, :pull:`1`)::"
        "\n\n    c()\n\n.. list-table::\n   :widths: 1 1\n\n   * - Name\n     - Least\n   * - six\n     - 2"
    )
    assert wording(ChangelogEntry(text, path="NEWS.rst"), ["#1"]) == (
        "`c` of [Ada](https://a.org) and `@bo` skips &lt;b> (#2): (#7)",
        ["```\nc()\n```", "| Name | Least |\n| --- | --- |\n| six | 2 |"],
    )


PIECES = [
    "\n",
    "\n\n",
    "- ",
    "  ",
    "## ",
    "```",
    "~~~",
    "`",
    "a",
    "---",
    ".. list-table::",
    "* ",
    "::",
    "|",
    "<!--",
    "#3",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(["", "1.fix.md"]))
def test_no_entry_breaks_out_of_its_bullet(text, path):
    for entry in [ChangelogEntry(text.strip(), path=path), *read_entries("NEWS", text.encode()), *release_notes(text)]:
        lead, details = wording(entry, [])
        below = "".join("\n\n  " + block.replace("\n", "\n  ") for block in details)
        page = Document(f"## A\n\n- {lead} ([#1](u)){below}\n\n- Next ([#2](u))\n")
        assert [place for place, _ in page.entries()] == [("A",), ("A",)]
