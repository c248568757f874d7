"""The commit list keeps every hand edit, however it was saved."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.notes.drafting.commitlist import COLUMNS, CommitList, format_commitlist, parse_commitlist
from runners.errors import InputError
from tests.support.drafts import SITE


@pytest.fixture
def shas(release):
    shas = [release.land(title) for title in ("Fix the cache (#1)", "Räumen; tidy, sort (#2)", "Speed up sums (#3)")]
    release.draft()
    return shas


def test_a_first_draft_has_the_published_layout(release, shas):
    assert release.csv.read_text().splitlines()[:2] == [
        "commit_hash,category,topic,title,files_changed,pr_link,author,accepter_1,accepter_2,accepter_3,merge_into",
        f"{shas[0]},Uncategorized,bug fixes,Fix the cache (#1),src/file2.py,{SITE}/pull/1,Test Author,,,,",
    ]
    assert list(release.rows()) == shas


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_spreadsheets_save_keeps_its_edits_and_columns(release, shas, delimiter):
    rows = release.rows()
    rows[shas[1]] |= {"category": "io", "topic": "New_Features", "new_title": "Sort the files", "owner": "ada\nbo"}
    columns = ["owner", *reversed(COLUMNS), "new_title"]
    release.save([{}, *reversed(rows.values()), {}], columns, "utf-8-sig", delimiter=delimiter, lineterminator="\r\n")
    later = release.land("Fix the parser (#4)")
    for _ in range(2):
        release.draft()
        assert list(release.rows()) == [*shas, later]
        assert release.rows()[shas[1]] == rows[shas[1]]
        assert "## New Features\n\n### io\n\n- Sort the files (#2)\n" in release.read()


def test_a_header_may_be_respelled_and_stand_under_a_title(release, shas):
    before = release.rows()
    release.csv.write_text("Release 2,,\n,,\n" + release.csv.read_text().replace("commit_hash,cat", "Commit Hash, CAT"))
    assert "Release 2" in release.draft().brief()
    assert release.rows() == before


@pytest.mark.parametrize(
    ("header", "rest"),
    [
        ("", ""),
        (
            "commit_hash,category,topic,title,pr_link,author,accepter_1,accepter_2,accepter_3,merge_into\n",
            ",,ada,bo,,,",
        ),
    ],
)
def test_older_layouts_are_read(release, header, rest):
    first, second = release.land("Fix the cache (#1)"), release.land("Speed up sums (#2)")
    release.out.mkdir()
    release.csv.write_text(f"{header}{first[:9]},export,bug_fixes,Mend the cache (#1){rest}\n")
    release.draft()
    assert list(release.rows()) == [first[:9], second]
    assert release.rows()[first[:9]]["files_changed"] == "src/file2.py"
    assert release.bullets("result_export.md") == ["Mend the cache (#1)"]


def test_a_field_of_a_million_characters_survives(release, shas):
    release.edit(shas[0], files_changed="a/b.py " * 150_000 + "c")
    release.draft()
    assert len(release.rows()[shas[0]]["files_changed"]) == 1_050_001


def test_cells_that_a_spreadsheet_mangled_are_mended(release):
    formula = release.land("=cmd|' /C calc'!A0 (#1)")
    version = release.land("2.10", {f"{'deep' * 50}/{n}": "" for n in range(200)})
    release.draft()
    before = release.rows()
    assert before[formula]["title"].startswith("'=")
    release.edit(formula, commit_hash="1.23457E+39", title="#NAME?", topic="docs")
    release.edit(version, title="2.1", files_changed=before[version]["files_changed"][:32_767])
    release.draft()
    assert release.rows() == before | {formula: before[formula] | {"topic": "docs"}}


def test_a_deleted_row_comes_back_as_skipped(release, shas):
    release.save(row for sha, row in release.rows().items() if sha != shas[2])
    assert "Deleted from the list" in release.draft().brief()
    release.draft()
    assert release.skipped() == {shas[2]}


def test_a_stale_copy_loses_neither_new_rows_nor_reverts(release, shas):
    stale = release.rows()
    revert = release.revert(shas[0])
    release.land("Fix the parser (#4)")
    release.draft()
    release.save(stale.values())
    release.draft()
    assert release.skipped() == {shas[0], revert}
    assert "Fix the parser (#4)" in release.bullets()


def test_rows_that_are_no_commit_of_the_range_are_kept(release, shas):
    rows = release.rows()
    own = {"commit_hash": "", "category": "build", "topic": "devs", "title": "Wheels for Python 3.14"}
    release.save([*rows.values(), own, rows[shas[0]]])
    report = release.draft(shas[1]).brief()
    assert len(release.csv.read_text().splitlines()) == 6
    assert release.bullets() == ["Fix the cache (#1)", "Wheels for Python 3.14", "Räumen; tidy, sort (#2)"]
    assert all(words in report for words in ("Listed twice", "No longer in the range", "No commit of the range"))


def test_a_row_with_an_unknown_topic_or_an_odd_category_is_not_dropped(release, shas):
    release.edit(shas[0], topic="binaries", category="../up")
    assert "unknown topic" in release.draft().brief()
    assert "### binaries\n\n- Fix the cache (#1)" in release.read("result_.._up.md")
    assert "## binaries\n\n### ../up\n\n- Fix the cache (#1)" in release.read()


def test_merge_into_follows_hashes_and_pull_requests(release, shas):
    release.edit(shas[1], merge_into=shas[0][:8])
    release.edit(shas[2], merge_into="#2")
    release.draft()
    assert release.bullets() == ["Fix the cache (#1, #2, #3)"]


def test_merge_into_that_leads_nowhere_loses_no_bullet(release, shas):
    release.edit(shas[0], merge_into=shas[1])
    release.edit(shas[1], merge_into=shas[0])
    release.edit(shas[2], merge_into="fedcba9")
    report = release.draft().brief()
    assert release.bullets() == ["Speed up sums (#3)", "Räumen; tidy, sort (#2, #1)"]
    assert "circle" in report
    assert "names no listed row" in report


def test_new_rules_reach_only_the_cells_that_nobody_edited(release, shas):
    release.edit(shas[0], category="mine")
    release.land("Add rules", {".github/firstbad.yml": "notes:\n  categories:\n    core: {paths: [src/]}\n"})
    release.draft()
    assert [release.rows()[sha]["category"] for sha in shas] == ["mine", "core", "core"]


def test_a_later_revert_cancels_an_edited_row_and_its_reland_gets_the_edits(release, shas):
    release.edit(shas[0], category="io", topic="performance", new_title="A faster cache")
    release.draft()
    revert = release.revert(shas[0])
    assert "was io" in release.draft().brief()
    assert release.skipped() == {shas[0], revert}
    assert not (release.out / "result_io.md").exists()

    release.pick(shas[0])
    release.draft()
    assert "### performance\n\n- A faster cache (#1)" in release.read("result_io.md")


def test_a_person_may_list_what_history_skips(release, shas):
    release.revert(shas[0])
    release.draft()
    release.edit(shas[0], category="io")
    for _ in range(2):
        assert "though history says skip" in release.draft().brief()
        assert release.bullets("result_io.md") == ["Fix the cache (#1)"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,age\nada,36\n", "no column commit_hash"),
        (b"commit_hash,title\n", "no column category"),
        (b'commit_hash,category,topic,title\nabcdef1,io,docs,"Open\nabcdef2,io,docs,Next\n', "line 2"),
        ("commit_hash,category,topic,title\nabcdef1,io,docs,Räumen\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_list_that_cannot_be_read_stops_the_run_untouched(release, shas, content, message):
    release.csv.write_bytes(content)
    release.land("Fix the parser (#4)")
    with pytest.raises(InputError, match=message):
        release.draft()
    assert release.csv.read_bytes() == content
    assert "parser" not in release.read()


@given(st.text("=+-@' \t\n\",;aé1", max_size=8))
def test_any_title_comes_back_as_it_was_and_is_never_a_formula(title):
    row = dict.fromkeys(COLUMNS, "") | {"commit_hash": "abcdef1", "title": title}
    text = format_commitlist(CommitList([row]))
    assert parse_commitlist(text).rows[0]["title"].lstrip(" ") == title.lstrip(" ")
    cells = list(csv.reader(io.StringIO(text)))[1]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
