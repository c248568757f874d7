import pytest

from tests.support.engine import culprits, history, merge, run

SLOW = "test -e slow && echo 20 || echo 10"


def branch(repo, name, start="HEAD"):
    repo.git("switch", "--quiet", "--create", name, start)


def test_the_search_goes_on_inside_nested_merges(repo):
    good = history(repo, 1)[0]
    branch(repo, "inner")
    history(repo, 1)
    culprit = repo.commit("Slow down", {"slow": ""})
    history(repo, 1)
    branch(repo, "outer", good)
    history(repo, 1)
    merge(repo, "inner")
    repo.git("switch", "main")
    history(repo, 1)
    mainline = merge(repo, "outer")
    history(repo, 1)
    result = run(repo, good, "main", SLOW, revert=True)
    assert culprits(result) == [[culprit]]
    assert (result.findings[0].merge, result.findings[0].revert.outcome) == (mainline, "restores")


def test_a_merge_is_blamed_when_only_the_combination_is_bad(repo):
    good = history(repo, 1)[0]
    branch(repo, "side")
    repo.commit("One half", {"a": ""})
    repo.git("switch", "main")
    repo.commit("The other half", {"b": ""})
    combined = merge(repo, "side")
    result = run(repo, good, "main", "! ls a b", measure="exit")
    assert culprits(result) == [[combined]]
    assert result.findings[0].merge is None
    assert "two sides together" in result.findings[0].notes[0]


def test_an_old_step_that_a_branch_merged_from_main_is_not_blamed(repo):
    root = history(repo, 10)[0]
    good = history(repo, 30)[0]
    branch(repo, "side", root)
    culprit = repo.commit("Double", {"slow": ""})
    merge(repo, "main")
    repo.git("switch", "main")
    mainline = merge(repo, "side")
    result = run(repo, good, "main", "test -e slow && echo $(($(cat level) * 2)) || cat level")
    assert culprits(result) == [[culprit]]
    assert result.findings[0].merge == mainline


def test_each_branch_of_an_octopus_is_tried(repo):
    good = history(repo, 1)[0]
    branch(repo, "harmless")
    history(repo, 1)
    branch(repo, "harmful", good)
    culprit = repo.commit("Slow down", {"slow": ""})
    repo.git("switch", "main")
    merge(repo, "harmless", "harmful")
    assert culprits(run(repo, good, "main", SLOW)) == [[culprit]]


@pytest.mark.parametrize("where", ["side", "main"])
def test_good_may_lie_on_a_merged_branch(repo, where):
    history(repo, 1)
    branch(repo, "side")
    good = history(repo, 1)[0]
    repo.git("switch", where)
    culprit = repo.commit("Slow down", {"slow": ""})
    repo.git("switch", "main")
    history(repo, 1)
    mainline = merge(repo, "side")
    result = run(repo, good, "main", SLOW)
    assert culprits(result) == [[culprit]]
    assert result.findings[0].merge == (mainline if where == "side" else None)


def release(repo, base, on_release, on_main):
    history(repo, base)
    branch(repo, "release")
    history(repo, on_release)
    repo.git("switch", "main")
    return history(repo, *on_main)


def test_a_release_branch_is_searched_from_the_merge_base(repo):
    commits = release(repo, 10, 10, [10, 20, 20])
    result = run(repo, "release", "main")
    assert culprits(result) == [[commits[1]]]
    assert ["merge base" in warning for warning in result.warnings] == [True]


@pytest.mark.parametrize("base", [20, 40])
def test_a_fix_on_the_release_branch_blames_no_one_on_main(repo, base):
    release(repo, base, 10, [base, 20])
    result = run(repo, "release", "main")
    assert (result.verdict, result.ruled_out) == ("no-change", None)
    assert "does not behave like good" in result.reason
    assert repo.git("rev-parse", "release")[:10] in result.next_step


def test_a_step_that_both_ends_share_is_no_change(repo):
    release(repo, 10, 20, [10, 20])
    assert run(repo, "release", "main").verdict == "no-change"
