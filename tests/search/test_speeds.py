"""Dear builds that land at one of two speeds."""

import numpy as np
import pytest

from benchmarks import varied, worlds
from benchmarks.search import answer, drive
from runners.search.confirm import FALSE_BLAME
from runners.search.speeds import Builds, weigh
from tests.support.searches import bisect, stepped

PATH = (0, 50, 75, 87, 93, 96, 98, 99, 100, 200)
"""A bisection of 200 commits measures these on its way to commit 100."""


def luck(levels, low, misread=0.0):
    """`levels` has the levels of each commit's builds, in units of the step after `low`."""
    commit = np.array([c for c in sorted(levels) for _ in levels[c]])
    level = 0.3 * np.array([each for c in sorted(levels) for each in levels[c]])
    builds = Builds(commit, level, 1e-4 * np.eye(len(level)), np.diff(commit) / commit[-1], misread)
    return weigh(builds, low, 0.3, 0)


def split_at(culprit, commits):
    return {commit: [int(commit >= culprit)] for commit in commits}


def with_builds(level, luck, **options):
    """`luck` gives the factor of a commit's first build, its second, and so on. Any other is 1."""
    left, bias = {commit: iter(factors) for commit, factors in luck.items()}, {}

    def build(commit):
        bias[commit] = next(left.get(commit, iter(())), 1)
        return True

    return bisect(lambda commit: level(commit) * bias[commit], last=200, builds=build, build_cost=30, **options)


def test_each_pair_of_builds_that_splits_again_is_worth_a_pair_of_coins():
    def odds(builds):
        levels = {**split_at(100, (0, 50, 75, 125, 150, 200)), 99: [0] * builds, 100: [1] * builds}
        chance = luck(levels, 99).chance
        return chance / (1 - chance)

    assert odds(3) / odds(4) == pytest.approx(4, rel=0.1)


def test_the_other_commits_builds_show_two_speeds():
    levels = {**split_at(100, (0, 50, 75, 99, 100, 112, 125, 150, 200)), 99: [0, 0], 100: [1, 1]}
    assert luck(levels, 99).chance < FALSE_BLAME
    assert luck({**levels, 50: [0, 1], 150: [1, 0]}, 99).chance > 0.99


def test_one_odd_build_shows_two_speeds_unless_the_machine_jumps():
    levels = {**split_at(100, (0, 25, 75, 112, 125, 150, 200)), 50: [0, 1], 99: [0] * 3, 100: [1] * 3}
    steady, jumping = (luck(levels, 99, misread).chance for misread in (0.0, 0.1))
    assert steady > 0.5
    assert steady / (1 - steady) > 100 * jumping / (1 - jumping)


def test_a_step_is_believed_where_the_slow_builds_before_it_are_like_the_fast_ones_after():
    levels = {commit: [0, 1] if commit < 100 else [1, 2] for commit in PATH}
    assert luck({**levels, 99: [0, 1] * 4, 100: [1, 2] * 4}, 99).chance < FALSE_BLAME


def test_the_side_with_few_builds_is_the_one_that_needs_luck():
    first, last = (0, 1, 2, 3, 6, 12, 25, 50, 100, 200), (0, 100, 150, 175, 188, 194, 197, 198, 199, 200)
    assert luck(split_at(1, first), 0).slow > 0.8
    assert luck(split_at(200, last), 199).slow < 0.2


@pytest.mark.parametrize("factor", [1.1, 1.5, 1 / 1.5])
@pytest.mark.parametrize("end", [0, 200])
def test_one_lucky_build_of_an_end_blames_no_one(end, factor):
    assert with_builds(stepped({}, 0.01), {end: [factor]}).found == []


@pytest.mark.parametrize(("culprit", "lone"), [(1, 0), (200, 200)])
def test_a_true_step_beside_an_end_has_only_that_end_built_again(culprit, lone):
    story = with_builds(stepped({culprit: 1.3}, 0.01), {})
    assert story.found == [(culprit - 1, culprit)]
    assert {commit for commit in story.builds if story.builds.count(commit) > 1} == {lone}


def test_a_lucky_parent_is_not_blamed_beside_the_culprit():
    assert with_builds(stepped({101: 2}, 0.01), {100: [1.3]}).found == [(100, 101)]


@pytest.mark.parametrize(("culprit", "builds_may_differ"), [(80, True), (1, False)])
def test_a_step_that_luck_is_unlikely_to_explain_needs_no_second_build(culprit, builds_may_differ):
    story = with_builds(stepped({culprit: 1.3}, 0.01), {}, builds_may_differ=builds_may_differ)
    assert story.found == [(culprit - 1, culprit)]
    assert len(story.builds) == len(set(story.builds))


@pytest.mark.parametrize("seed", [1008, 1017, 1031])
def test_builds_that_repeat_their_luck_add_no_finding(seed):
    """In these worlds, several builds each of an innocent commit and its parent split by luck."""
    world = varied.make("halved, then builds at two speeds", seed)
    assert worlds.judge(world, answer(drive(world.blind(), visit=world.visit))) == "right"
