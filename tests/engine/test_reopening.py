"""Whatever ends a search after a confirmation, the step is a finding if it still stands, and is named if not."""

import pytest

from runners.agent.abilities import of_first_release
from runners.agent.older_server import Abridger
from runners.records import Result
from tests.engine.test_habits import draw
from tests.support.costs import taking
from tests.support.engine import Bisection, culprits, history, merge


def has_a_finding(bisection):
    return lambda _: bisection.progress[-1].findings


def with_the_budget_spent(bisection):
    last = bisection.seen[-1]
    bisection.seen[-1] = last.model_copy(update={"seconds": 10**6})
    result = bisection.run()
    bisection.seen[-1] = last
    return result


def turning(repo, tmp_path, commits, later):
    """A bisection, stopped at its first finding, whose dear builds from then on give what `later` makes of a draw."""
    luck = draw(tmp_path, [10, 30, 20, 30, 10, 20, 10]) + f"echo {later} > built"
    build = f"{taking(repo, 60)}; if [ -e {tmp_path}/turned ]; then {luck}; else cp level built; fi"
    bisection = Bisection(repo, commits[0], "main", "cat built", build=build, budget="100h")
    stopped = bisection.run(stop=has_a_finding(bisection))
    (tmp_path / "turned").touch()
    return bisection, stopped.findings[0].commits[0]


def test_a_step_outlasts_a_stop_while_another_is_looked_for(repo):
    commits = history(repo, 10, 10, 20, 20, 20, 20, 20, 30, 30)
    bisection = Bisection(repo, commits[0], "main", budget="1h")

    cancelled, spent = bisection.run(stop=has_a_finding(bisection)), with_the_budget_spent(bisection)

    assert (cancelled.verdict, spent.verdict, spent.cut_short) == ("cancelled", "found", True)
    (first,) = cancelled.findings
    assert [first.commits] == culprits(spent)
    assert first.commits in culprits(bisection.run()) == [[commits[2]], [commits[7]]]


def test_a_confirmed_merge_is_named_and_not_blamed_when_the_search_stops(repo):
    good = history(repo, 10)[0]
    repo.git("switch", "--create", "side")
    history(repo, 10, 20, 20)
    repo.git("switch", "main")
    merged = merge(repo, "side")

    result = Bisection(repo, good, "main").run(stop=lambda seen: seen.stage.startswith("inside"))

    assert result.findings == []
    assert result.warnings == [f"Confirmed, but not yet followed up when the search stopped: {merged[:10]} (+100.0%)."]


def test_a_step_that_is_in_doubt_again_is_named_and_never_blamed(repo, tmp_path):
    commits = history(repo, 10, 10, *[20] * 20, 30, 30)
    bisection, first = turning(repo, tmp_path, commits, "$u")

    cancelled = bisection.run(stop=lambda _: "in doubt" in "".join(bisection.progress[-1].leads))
    by_the_server = Result(verdict="cancelled").keeping(bisection.progress[-1])
    spent, ended = with_the_budget_spent(bisection), bisection.run()

    assert [each.verdict for each in (cancelled, spent)] == ["cancelled", "budget-spent"]
    for result in (cancelled, by_the_server, spent, ended):
        assert result.findings == []
        assert "put in doubt" in result.warnings[0] and first[:10] in result.warnings[0]
    assert f"The leading suspect, unconfirmed, is {first[:10]}." in spent.warnings


@pytest.mark.slow
def test_a_further_step_that_cannot_be_confirmed_is_the_range_left(repo, tmp_path):
    commits = history(repo, 10, 10, *[1000] * 20, 1100, 1100)
    bisection, first = turning(repo, tmp_path, commits, "$(($(cat level) * (10 + u) / 30))")

    result = bisection.run()

    assert culprits(result) == [[first]] == [[commits[2]]]
    assert result.unresolved and not result.cut_short
    assert commits.index(result.range_left[0]) >= 2
    assert Abridger(of_first_release("server")).result(result).range_left is None
