"""The notes match what shipped."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.notes.drafting.commit_message import parse_message
from bot.notes.drafting.release_range import RangeCommit, ReleaseRange
from bot.notes.drafting.shipped import what_shipped
from tests.support.drafts import SITE, by_bot

REVERTS = {
    "git": 'Revert "Fix the cache (#1)"\n\nThis reverts commit {sha}.',
    "short sha": "Revert the cache fix\n\nThis reverts commit {sha:.8}.",
    "own title": "Restore the old cache\n\nThis reverts commit {sha}.",
    "github": 'Revert "Fix the cache" (#3)\n\nReverts acme/widgets#1',
    "title alone": 'Revert "Fix the cache" (#3)',
    "rebased away": 'Revert "Fix the cache (#1)"\n\nThis reverts commit 0123456789012345678901234567890123456789.',
    "pytorch": f'Revert "Fix the cache (#1)"\n\nThis reverts commit {{sha}}.\n\nReverted {SITE}/pull/1 on behalf of '
    f"https://github.com/ada due to a partial revert of {SITE}/pull/2 ([comment]({SITE}/pull/1#issuecomment-9))",
    "phabricator": "Revert D1234: Fix the cache (#1)\n\nOriginal commit changeset: 59160953c9c8",
    "back out": 'Back out "Fix the cache (#1)" (#3)',
    "conventional": "revert: Fix the cache (#3)",
    "by number": "Revert #1 (#3)",
    "tagged": '[core] Revert "Fix the cache (#1)" (#3)',
}


@pytest.mark.parametrize("wording", REVERTS)
def test_a_change_and_its_revert_cancel(release, wording):
    change = release.land(by_bot("Fix the cache", 1))
    release.land("Fix the parser (#2)")
    revert = release.revert(change, message=REVERTS[wording].format(sha=change))
    release.draft()
    assert release.skipped() == {change, revert}
    assert release.bullets() == ["Fix the parser (#2)"]


@pytest.mark.parametrize(
    ("message", "number"),
    [
        (by_bot("Fix the cache", 1), 1),
        ("[Reland] Fix the cache (#5)", 5),
        ('Reland "Fix the cache (#1)" (#5)', 5),
        ("Reland #1 (#5)", 5),
        ("Fix the cache (#5)", 5),
        ('Reapply "Fix the cache (#1)" (#5)\n\nThis reverts commit {revert}.', 5),
        ('Revert "Revert "Fix the cache (#1)"" (#5)\n\nThis reverts commit {revert}.', 5),
        ('Revert "Revert "Fix the cache (#1)""\n\nThis reverts commit {revert}.', 1),
    ],
)
def test_a_reland_counts_once_under_the_title_of_the_change(release, message, number):
    change = release.land(by_bot("Fix the cache", 1))
    revert = release.revert(change)
    release.revert(revert, message=message.format(revert=revert))
    release.draft()
    assert release.skipped() == {change, revert}
    assert release.bullets() == [f"Fix the cache (#{number})"]
    assert "## Bug Fixes" in release.read()


def test_a_reland_that_is_reverted_again_leaves_nothing(release):
    sha = release.land("Fix the cache (#1)")
    for _ in range(3):
        sha = release.revert(sha)
    release.draft()
    assert len(release.skipped()) == 4
    assert release.bullets() == []


def test_a_revert_of_something_released_is_news_and_spares_its_namesake(release):
    released = release.land("Update the tables")
    release.tag()
    namesake = release.land("Update the tables")
    revert = release.revert(released)
    report = release.draft()
    assert release.bullets() == [f"Update the tables ({namesake[:10]})", f'Revert "Update the tables" ({revert[:10]})']
    assert "Reverts of something released earlier" in report.brief()


def test_something_released_that_goes_out_and_comes_back_is_no_news(release):
    released = release.land(by_bot("Fix the cache", 1))
    release.tag()
    release.revert(released)
    release.pick(released)
    release.draft()
    assert len(release.skipped()) == 2


def test_one_revert_may_take_out_a_new_change_and_a_released_one(release):
    released = release.land("Fix the cache (#1)")
    release.tag()
    new = release.land("Fix the parser (#2)")
    release.land(f"Revert two fixes (#3)\n\nThis reverts commit {new}.\nThis reverts commit {released}.")
    release.draft()
    assert release.skipped() == {new}


@pytest.mark.parametrize(
    "message",
    [
        'Partially revert "Fix the cache (#1)" (#2)\n\nThis reverts commit {sha}.',
        "Revert to the old allocator, which #1 showed to be faster (#2)",
        'Tidy up (#2)\n\n* Try it\n\n* Revert "Try it"\n\nThis reverts commit 0123456789abcdef.',
        "Relax a test (#2)\n\nIt fails in:\n- Revert PR #1",
    ],
)
def test_talk_of_reverting_cancels_nothing(release, message):
    release.land(message.format(sha=release.land("Fix the cache (#1)")))
    release.draft()
    assert len(release.bullets()) == 2


def backport(release, make):
    release.branch("release", "v1")
    release.land("Set the version")
    made = make()
    release.tag()
    release.repo.git("switch", "--quiet", "main")
    return made


@pytest.mark.parametrize(
    "message",
    [
        "Other words\n\n(cherry picked from commit {sha})",
        "Fix the cache (#1) (#9)",
        f"Other words (#9)\n\nPull Request resolved: {SITE}/pull/1",
        "Backport PR #1 on branch 1.x (#9)",
        "[1.x] Other words (backport #1) (#9)",
        "Fixes for 1.1 (#9)\n\n* Fix the cache (#1)\n\n* Something else",
    ],
)
def test_a_backport_that_names_its_source_is_not_listed_twice(release, message):
    picked = release.land("Fix the cache (#1)")
    release.land("Fix the parser (#2)")
    backport(release, lambda: release.land(message.format(sha=picked)))
    release.draft()
    assert release.skipped() == {picked}
    assert len(release.rows()) == 2


def test_a_backport_is_known_by_its_change_alone(release):
    picked = release.land("Fix the cache")
    backport(release, lambda: release.pick(picked, message="Other words"))
    release.draft()
    assert release.skipped() == {picked}


def test_the_same_line_elsewhere_is_a_backport_only_under_the_same_title(release):
    release.land("Add files", {"a": "1\n2\n3\n4\n5\n", "b": "1\n2\n3\n4\n5\n"})
    release.tag()
    picked = release.land("Fix a", {"a": "1\n2\n3\n4\n5\nx\n"})
    release.land("Fix b", {"b": "1\n2\n3\n4\n5\nx\n"})
    backport(
        release,
        lambda: (
            release.land("Fix a", {"a": "x\n1\n2\n3\n4\n5\n"}),
            release.land("Other", {"b": "x\n1\n2\n3\n4\n5\n"}),
        ),
    )
    release.draft()
    assert release.skipped() == {picked}


def test_a_backport_that_was_reverted_there_never_shipped(release):
    picked = release.land("Fix the cache (#1)")
    backport(release, lambda: release.revert(release.pick(picked, "-x")))
    release.draft()
    assert release.bullets() == ["Fix the cache (#1)"]


def test_reverting_a_backported_change_is_news(release):
    picked = release.land("Fix the cache (#1)")
    backport(release, lambda: release.pick(picked, "-x"))
    release.revert(picked)
    release.draft()
    assert release.skipped() == {picked}


def test_a_release_branch_that_was_merged_back_still_counts(release):
    picked = release.land("Fix the cache (#1)")
    backport(release, lambda: release.pick(picked, "-x"))
    merge = release.merge("release", "Merge branch 'release'")
    release.draft()
    assert release.skipped() == {picked, merge}


def test_a_change_held_back_from_the_previous_release_is_pointed_out(release):
    held = release.land("Add sparse kernels (#1)")
    release.tag()
    release.land("Fix the parser (#2)")
    backport(release, lambda: release.revert(held))
    assert "may be new in this one (1):\n    " in release.draft().brief()


def pull(release, number, title, subject="Merge pull request #{number} from ada/work"):
    release.branch(f"work-{number}")
    inside = [release.land("wip"), release.land("Answer the review")]
    return inside, release.merge(f"work-{number}", f"{subject.format(number=number)}\n\n{title}")


@pytest.mark.parametrize(
    "subject", ["Merge pull request #{number} from ada/work", "Auto merge of #{number} - ada:work, r=bo"]
)
def test_a_merged_pull_request_has_one_bullet(release, subject):
    inside, merge = pull(release, 1, "Fix the cache", subject)
    release.draft()
    assert release.bullets() == ["Fix the cache (#1)"]
    rows = release.rows()
    assert [rows[sha]["merge_into"] for sha in inside] == [merge, merge]
    assert len(rows[merge]["files_changed"].split()) == 2

    release.edit(merge, category="skip")
    release.draft()
    assert release.bullets() == []


@pytest.mark.parametrize(
    "message",
    [
        "Merge #1 Fix the cache\n\nIt was stale.",
        "Merge (#1): Fix the cache",
        "Merge Fix the cache\n\nIt was stale.\n\nRelated PR: https://github.com/acme/widgets/pull/1",
    ],
)
def test_a_merge_that_a_person_wrote_has_its_title_in_its_subject(release, message):
    release.branch("work")
    release.land("wip")
    release.merge("work", message)
    release.draft()
    assert release.bullets() == ["Fix the cache (#1)"]


def test_a_merge_with_no_title_takes_its_first_commits(release):
    release.branch("work")
    release.land("Fix the cache (#1)")
    release.land("Answer the review")
    release.merge("work", "Merge pull request #1 from ada/work")
    assert "circle" not in release.draft().brief()
    assert "## Bug Fixes\n\n- Fix the cache (#1)\n" in release.read()


def test_githubs_revert_of_a_merged_pull_request_cancels_every_row(release):
    _, merge = pull(release, 1, "Fix the cache")
    release.branch("undo")
    release.revert(merge, "--mainline=1", message='Revert "Fix the cache"')
    release.merge("undo", 'Merge pull request #2 from acme/revert-1-work\n\nRevert "Fix the cache"')
    release.draft()
    assert len(release.skipped()) == len(release.rows()) == 5


def test_a_merge_that_was_reverted_and_brought_back_has_its_title(release):
    _, merge = pull(release, 1, "Fix the cache")
    release.revert(release.revert(merge, "--mainline=1"))
    release.draft()
    assert release.bullets() == ["Fix the cache (#1)"]


def test_a_pull_request_whose_commits_were_all_backported_is_skipped(release):
    inside, _ = pull(release, 1, "Fix the cache")
    backport(release, lambda: [release.pick(sha, "-x") for sha in inside])
    release.draft()
    assert len(release.skipped()) == 3


@pytest.mark.parametrize("message", ["Merge branch 'next'", "Merge pull request #3 from acme/next\n\nRelease"])
def test_a_merge_of_several_pull_requests_lets_them_speak(release, message):
    release.branch("next")
    release.land("Fix the cache (#1)")
    release.land("Fix the parser (#2)")
    merge = release.merge("next", message)
    release.draft()
    assert release.skipped() == {merge}
    assert release.bullets() == ["Fix the cache (#1)", "Fix the parser (#2)"]


@given(st.lists(st.tuples(st.integers(1, 4), st.booleans()), max_size=20), st.sets(st.integers(1, 4)))
def test_whatever_goes_in_and_out_the_notes_give_the_difference(toggles, released):
    present, last = set(released), {number: (f"{number:040}", f"Change {number} (#{number})") for number in released}
    changes, numbers = [], {}
    for at, (number, by_revert) in enumerate(toggles):
        if number in present or (by_revert and number in last):
            message = f'Revert "{last[number][1]}"\n\nThis reverts commit {last[number][0]}.'
        else:
            message = f"Change {number} (#{number})"
        sha = f"{at:040x}".replace("0", "a", 1)
        changes.append(RangeCommit(sha, (), "", "", (str(number),), parse_message(message)))
        last[number], numbers[sha] = (sha, message.partition("\n")[0]), number
        present ^= {number}
    old = {f"{number:040}" for number in released}
    shipped = what_shipped(ReleaseRange("", "", changes, [], {}, old, {}))
    assert sorted(numbers[sha] for sha in numbers.keys() - shipped.skips.keys()) == sorted(present ^ released)
