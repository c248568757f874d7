"""Builds that begin to differ after a step is confirmed: it is confirmed again, or else withdrawn by name."""

import math
import random

import pytest

from runners.search import Build, Built, Conclusion, Problem, Search, hunt
from tests.support.searches import Story, ran, stepped

CULPRIT = 52
PROBLEM = Problem(161, visit=range(65, 161, 14))


def widely(rng):
    return rng.lognormvariate(0, 0.2)


def at_two_speeds(rng):
    return rng.choice([1, 1, 1.55])


def turning(step, luck, seed, until=lambda search: False):
    """Dear builds are alike until the first confirmation. The story's conclusion is None if `until` stops it."""
    story, rng, level, bias = Story(Search(PROBLEM)), random.Random(seed), stepped({CULPRIT: step}, 0.015, seed), {}
    search = story.search
    while not isinstance(action := search.decide(), Conclusion):
        if until(search):
            return story
        if isinstance(action, Build):
            bias[action.commit] = luck(rng) if search.confirmed() or search.withdrawn() else 1
            story.seen.append(Built(action.commit, True, 30))
        else:
            story.seen.append(ran(action, level(action.commit) * bias[action.commit]))
        search.observe(story.seen[-1])
    story.conclusion = action
    return story


@pytest.mark.parametrize("luck", [widely, at_two_speeds])
@pytest.mark.parametrize("seed", range(6))
def test_a_step_well_beyond_the_builds_luck_stays_the_only_finding(luck, seed):
    assert turning(0.45, luck, seed).found == [(CULPRIT - 1, CULPRIT)]


@pytest.mark.parametrize("seed", range(4))
def test_a_step_no_larger_than_the_builds_luck_is_withdrawn_by_name(seed):
    story = turning(1.15, widely, seed)
    assert story.found == []
    assert story.search.withdrawn()[0].high == CULPRIT


@pytest.mark.slow
def test_what_passes_for_luck_is_not_chased(monkeypatch):
    def builds():
        return sum(len(turning(0.45, widely, seed).builds) for seed in range(3))

    sparing = builds()
    monkeypatch.setattr(hunt, "is_within_luck", lambda size, machine: False)
    assert sparing < builds()


@pytest.mark.parametrize("ceiling", ["builds", "runs", "commits"])
def test_no_ceiling_keeps_a_step_from_being_confirmed_again(ceiling, monkeypatch):
    """The search is resumed at the moment of doubt, under a ceiling that it has just reached."""
    stopped = turning(0.45, widely, 0, until=Search.withdrawn)
    assert stopped.conclusion is None and not stopped.search.confirmed()
    lowered = {
        "builds": ("_SPARE_BUILDS", len(stopped.builds) - int(2 * math.log2(PROBLEM.last))),
        "runs": ("_MOST_RUNS", len(stopped.runs)),
        "commits": ("_MOST_COMMITS", len(set(stopped.builds))),
    }
    monkeypatch.setattr(hunt, *lowered[ceiling])
    assert turning(0.45, widely, 0).found == [(CULPRIT - 1, CULPRIT)]


def test_a_replay_knows_what_was_withdrawn():
    stopped, resumed = turning(0.45, widely, 0, until=Search.withdrawn), Search(PROBLEM)
    for seen in stopped.seen:
        resumed.observe(seen)
    assert [step.high for step in resumed.withdrawn()] == [CULPRIT]
    assert resumed.decide() == stopped.search.decide()
