"""A draft takes its sections and its wording from what the project already wrote."""

import re

import pytest

from bot.notes.drafting.history_rows import history_rows
from bot.notes.learning.model import Model
from bot.notes.learning.rows import Row
from bot.notes.learning.train import train
from runners.errors import InputError
from tests.support.commands import firstbad
from tests.support.labels import history

OLD = "## 1.0\n\n### Fixed\n\n- The pool no longer leaks sockets\n"


def log(old=OLD, **sections):
    new = "".join(
        f"### {name}\n\n" + "".join(f"- {each}\n" for each in texts) + "\n" for name, texts in sections.items()
    )
    return f"# Changelog\n\n## Unreleased\n\n{new}{old}"


def change(release, title, files=()):
    return release.land(title, {f"src/{re.sub(r'[^a-z0-9]', '', title)}.py": title, **dict(files)})


def sections(release):
    parts = re.split(r"^## (.*)\n", release.read(), flags=re.MULTILINE)[1:]
    found = zip(parts[::2], parts[1::2], strict=True)
    return {name: re.findall(r"^- (.*?)(?: <!--.*)?$", text, re.MULTILINE) for name, text in found if "- " in text}


@pytest.fixture
def kept(release):
    release.land("Start the changelog", {"CHANGELOG.md": log()})
    release.tag()
    return release


def test_entries_count_as_they_stand_at_the_release(kept):
    change(kept, "Tidy the shims (#1)", {"CHANGELOG.md": log(Added=["Wide tables can be read"])})
    change(kept, "Rework the cache (#2)")
    change(kept, "Touch up the cache (#3)")
    change(kept, "Fix a private helper (#4)")
    change(kept, "Evict idle workers (#5)")
    moved = {"Changed": ["Very wide tables can now be read"], "Removed": ["The disk cache (#2, #3)"]}
    kept.land("Edit the changelog (#6)", {"CHANGELOG.md": log(OLD.replace("sockets", "any sockets"), **moved)})
    late = log(OLD.replace("sockets", "any sockets"), **moved, Fixed=["Idle workers are evicted"])
    kept.land("Prepare the release (#7)", {"CHANGELOG.md": late.replace("Unreleased", "1.1"), "version.py": "1.1"})
    report = kept.draft()
    assert sections(kept) == {
        "Backwards Incompatible Changes": ["The disk cache (#2, #3)"],
        "Improvements": ["Very wide tables can now be read (#1)"],
        "Bug Fixes": ["Idle workers are evicted (#5)"],
    }
    assert "#4 Fix a private helper" in report.tasks["Left out, since it has no changelog entry"]
    assert "  #6 Edit the changelog\n" in kept.read("report.txt")


def test_fragments_keep_their_change_when_they_are_compiled(kept):
    config = '[[tool.towncrier.type]]\ndirectory = "vendor"\nname = "Vendored Libraries"\n'
    change(
        kept, "One (#1)", {"news/31.feature.rst": "Read ``tuples``.", "news/31.removal.rst": "Lists are deprecated."}
    )
    change(kept, "Two (#2)", {"news/six.vendor.rst": "Upgrade six to 2.", "pyproject.toml": config})
    expected = {
        "Deprecations": ["Lists are deprecated. (#31) (#1)"],
        "New Features": ["Read `tuples`. (#31) (#1)"],
        "Vendored Libraries": ["Upgrade six to 2. (#2)"],
    }
    kept.draft()
    assert sections(kept) == expected
    kept.repo.git("rm", "-rq", "news")
    compiled = {"Features": ["Read `tuples`. (#31)"], "Deprecations": ["Lists are deprecated. (#31)"]}
    kept.land("Release 1.1", {"CHANGELOG.md": log(**compiled, **{"Vendored Libraries": ["Upgrade six to 2."]})})
    kept.draft()
    assert sections(kept) == expected


def test_hand_edits_win_over_entries_in_two_sections(kept):
    sha = change(kept, "One (#1)", {"CHANGELOG.md": log(Added=["A new reader"])})
    kept.draft()
    kept.rewrite("notes.md", "A new reader", "A fast reader")
    kept.land("Note it (#2)", {"CHANGELOG.md": log(Deprecated=["Sniffing (#1)"], Added=["A new reader"])})
    silent = change(kept, "Three (#3)")
    kept.draft()
    assert sections(kept) == {"Deprecations": ["Sniffing (#1)"], "New Features": ["A fast reader (#1)"]}
    assert kept.rows()[sha]["topic"] == "deprecation"
    kept.edit(sha, topic="bc breaking", title="No sniffing")
    kept.edit(silent, topic="docs")
    assert "Left out, since it has no changelog entry" not in kept.draft().tasks
    assert sections(kept) == {
        "Backwards Incompatible Changes": ["No sniffing (#1)"],
        "New Features": ["A fast reader (#1)"],
        "Documentation": ["Three (#3)"],
    }
    kept.edit(sha, topic="not user facing")
    kept.draft()
    assert "Sniffing" not in kept.read() and "A new reader" in kept.read("result_Uncategorized.md")


def test_a_missing_entry_hides_only_where_entries_are_usual(release):
    release.land("One (#1)", {"alpha/a.py": "", "alpha/CHANGES.rst": "Added\n-----\n\n- Tuples\n"})
    release.land("Fix alpha (#2)", {"alpha/b.py": ""})
    release.land("feat!: no lists (#3)", {"alpha/c.py": ""})
    release.land("Four (#4)", {"beta/a.py": "", "beta/NEWS.md": "- Fixed a crash\n"})
    for number in range(5, 9):
        release.land(f"Fix beta (#{number})", {f"beta/{number}.py": ""})
    release.land(
        "Vendor it (#9)", {"third_party/six/CHANGELOG.md": "### Removed\n- Theirs\n", "third_party/six/a.c": ""}
    )
    release.draft()
    assert sorted(int(each[-2]) for each in release.bullets()) == [1, 3, 4, 5, 6, 7, 8, 9]
    assert "Fixed a crash (#4)" in sections(release)["Bug Fixes"] and "Theirs" not in release.read()


def test_an_entry_whose_change_was_reverted_is_reported(kept):
    sha = change(kept, "One (#1)")
    kept.land("Note it", {"CHANGELOG.md": log(Added=["Tuples (#1)"])})
    kept.revert(sha)
    assert "because its change was reverted or only merges (1):\n    CHANGELOG.md: Tuples (#1)" in kept.draft().brief()
    assert kept.bullets() == []


def test_a_message_gives_advice_and_further_changes(release):
    release.land("fix: the pool (#1)\n\n* first\n\nBREAKING CHANGE: pass size=4 to @keep it\n\n* last")
    release.land("feat: a reader (#2)\n\ndeprecate: the earlier reader\n\ntest: ran it twice")
    release.draft()
    assert "- fix: the pool (#1)\n\n  pass size=4 to `@keep` it\n\n## Dep" in release.read()
    assert list(sections(release).items())[1:] == [
        ("Deprecations", ["deprecate: the earlier reader (#2)"]),
        ("New Features", ["feat: a reader (#2)"]),
    ]


def test_all_that_a_model_hides_or_guesses_is_reported(release, tmp_path):
    chores = [Row(title=f"Shuffle the runner setup {number}", topic="not user facing") for number in range(200)]
    rows = [row for pair in zip(history(200, noise=0.3), chores, strict=True) for row in pair]
    model, hidden = train(rows), {"#1": "Shuffle the runner", "#2": "Shuffle the runner setup 7"}
    (tmp_path / "model").write_bytes(model.dumps())
    for number, title in {**hidden, "#3": "Hasten the cache"}.items():
        release.land(f"{title} ({number})")
    sureness = {number: model.predict(title, ["src/a.py"]).topic.guesses[0].share for number, title in hidden.items()}
    assert sureness["#2"] < sureness["#1"]
    tasks = release.draft(model=tmp_path / "model").tasks
    assert [line[:2] for line in tasks["Hidden by the model, the least sure first"]] == ["#2", "#1"]
    assert tasks["Placed by the model's guess, the least sure first"][0].startswith("#3 Hasten the cache [performance")
    assert sections(release) == {"Performance": ["Hasten the cache (#3)"]}


def test_a_time_that_the_changelog_does_not_cover_teaches_nothing(release, monkeypatch):
    monkeypatch.setattr("bot.notes.drafting.history_rows._LONGEST_SILENCE", 2)
    for number in range(1, 7):
        change(release, f"Change (#{number})")
    release.land("Release 1.1", {"CHANGELOG.md": log(Added=["Folding (#1)", "Tuples (#4)", "Tabs (#6)"])})
    rows = history_rows(release.repo.path, "main", None)
    assert [row.topic for row in rows] == ["new features", "new features", "not user facing", "new features"]


@pytest.mark.parametrize("heading", ["Merged PRs", "All changes", "✨ Highlights", "Pull Requests Included"])
def test_a_heading_over_changes_of_any_kind_is_not_learned(release, heading):
    change(release, "One (#1)")
    change(release, "Two (#2)")
    release.land("Release 1.1", {"CHANGELOG.md": log(**{heading: ["One (#1)"], "Plugins": ["Two (#2)"]})})
    assert [row.topic for row in history_rows(release.repo.path, "main", None)] == [None, "Plugins"]


def test_a_caption_over_all_merged_changes_ends_the_section_above_it(release):
    change(release, "One (#1)")
    change(release, "Two (#2)")
    captioned = "## 1.1\n\n**Performance:**\n\n**Parser**\n\n- One (#1)\n\n**Merged pull requests:**\n\n- Two (#2)\n"
    release.land("Release 1.1", {"CHANGELOG.md": captioned})
    assert [row.topic for row in history_rows(release.repo.path, "main", None)] == ["performance", None]


def test_a_heading_of_the_projects_own_is_learned_in_its_newest_spelling(release):
    for number in range(1, 4):
        change(release, f"Change (#{number})")
    headings = [":electric_plug: Plugins", "plugins", "🔌 Plugins"]
    text = "".join(f"## 1.{at}\n\n### {headings[at - 1]}\n\n- Change {at} (#{at})\n\n" for at in (3, 2, 1))
    release.land("Write the changelog", {"CHANGELOG.md": text})
    assert [row.topic for row in history_rows(release.repo.path, "main", None)] == ["🔌 Plugins"] * 3


def test_entries_from_before_the_commits_that_are_read_are_matched_to_none(release):
    release.land("Release 1.0", {"CHANGELOG.md": log()})
    for title in ("The pool no longer leaks time (#1)", "Two (#2)"):
        change(release, title)
    release.land("Release 1.1", {"CHANGELOG.md": log(Added=["Two (#2)"])})
    assert [row.topic for row in history_rows(release.repo.path, "main", None, limit=3)] == ["new features"]


def test_a_model_learns_from_the_history_and_its_changelog(release, tmp_path):
    with pytest.raises(InputError, match="nothing to learn from"):
        history_rows(release.repo.path, "main", None)
    release.land("One (#1)\n\nWhy.", {"a.py": "def fold():\n", "CHANGELOG.md": log(Added=["Folding"])})
    release.land("Two (#2)", {"tests/test_a.py": "def test_a():\n"})
    release.land("Three (#3)", {"a.py": "def fold():\n    warn(DeprecationWarning)\n"})
    release.land("Release 1.1", {"CHANGELOG.md": log(Added=["Folding"], Deprecated=["`fold` (#3)"])})
    release.land("Not yet told (#5)")
    one, two, three = history_rows(release.repo.path, "main", None)
    assert (one.files, one.body, one.topic) == (("a.py",), "Why.", "new features")
    assert (two.shape, two.topic, three.topic) == ((), "not user facing", "deprecation")
    assert "adds a public name" in one.shape and "adds a deprecation" in three.shape
    done = firstbad("notes", "train", "--repo", release.repo.path, "--out", tmp_path / "model")
    assert "too little history (3 labelled" in done.stdout
    model = Model.load(tmp_path / "model")
    assert model.predict("One", ["a.py", "CHANGELOG.md"]) == model.predict("One", ["a.py"])
