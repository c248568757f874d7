import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runners.search import Build, Built, Conclusion, Problem, Ran, Search
from tests.support.searches import bisect, ran, stepped


def replayed(seen, last=50):
    search = Search(Problem(last))
    for each in seen:
        search.observe(each)
    return search


def test_a_replay_goes_on_from_any_point_as_the_search_did():
    story = bisect(stepped({20: 1.1}, noise=0.03), builds=lambda commit: commit != 25)
    for count in range(0, len(story.seen), 7):
        action, following = replayed(story.seen[:count]).decide(), story.seen[count]
        assert (isinstance(action, Build), action.commit) == (isinstance(following, Built), following.commit)
    assert replayed(story.seen).decide() == story.conclusion


def test_a_search_cut_short_has_its_range_its_cost_and_the_steps_so_far():
    story, search = bisect(stepped({10: 1.2, 40: 1.3}, noise=0.005)), Search(Problem(50))
    estimates, confirmed = [], []
    for seen in story.seen:
        search.observe(seen)
        estimates.append(search.estimate())
        confirmed.append(len(search.confirmed()))
    assert confirmed == sorted(confirmed)
    assert set(confirmed) == {0, 1, 2}
    assert {(9, 10), (39, 40)} <= {(estimate.low, estimate.high) for estimate in estimates}
    assert estimates[3].cost_left > 50
    assert estimates[-1].cost_left == 0


def test_weights_steer_the_first_build_and_wrong_ones_cost_only_time():
    weights = [1000.0 if 30 < commit <= 36 else 0.0 if commit == 7 else 1.0 for commit in range(51)]
    right, wrong = (bisect(stepped({culprit: 1.1}, 0.02), weights=weights) for culprit in (34, 7))
    assert 30 < right.builds[2] <= 36
    assert (right.found, wrong.found) == ([(33, 34)], [(6, 7)])
    assert len(right.builds) < len(wrong.builds)


@pytest.mark.parametrize(("build_cost", "run_cost"), [(0, 0), (0, 1), (3600, 0), (1e-4, 2e-3)])
def test_costs_in_any_unit(build_cost, run_cost):
    assert bisect(stepped({20: 1.2}, 0.02), build_cost=build_cost, run_cost=run_cost).found == [(19, 20)]


def test_two_hundred_metrics_share_their_runs_and_only_the_changed_ones_blame():
    measures = [stepped({12: 1.2} if i < 2 else {}, noise=0.015, seed=i) for i in range(200)]
    searches, runs, blamed = [Search(Problem(20, family=200)) for _ in measures], 0, []
    for asker in searches:
        while not isinstance(action := asker.decide(), Conclusion):
            runs += not isinstance(action, Build)
            for search, measure in zip(searches, measures, strict=True):
                if isinstance(action, Build):
                    search.observe(Built(action.commit, True, 10))
                else:
                    search.observe(
                        Ran(action.commit, 1, measure(action.commit), None, action.purpose * (search is asker))
                    )
        blamed.append([step.high for step in action.steps])
    assert blamed == [[12]] * 2 + [[]] * 198
    assert runs < 150


def test_builds_that_were_not_asked_for():
    rng, measure, search = random.Random(0), stepped({20: 1.2}, 0.02), Search(Problem(50))
    while not isinstance(action := search.decide(), Conclusion):
        if isinstance(action, Build) or rng.random() < 0.3:
            search.observe(Built(action.commit, True, 10))
        if not isinstance(action, Build):
            search.observe(ran(action, measure(action.commit)))
    assert [(step.low, step.high) for step in action.steps] == [(19, 20)]


@pytest.mark.parametrize("problem", [Problem(0), Problem(3, weights=[1, 1]), Problem(1, weights=[1, -1])])
def test_a_senseless_problem_is_refused(problem):
    with pytest.raises(ValueError, match=r"ends|weights"):
        Search(problem)


@settings(max_examples=40)
@given(st.integers(1, 3000), st.data(), st.sampled_from([0.1, 0.9, 1.05, 10]), st.sampled_from([0, 0.002]))
def test_any_clear_step_is_found_as_narrowly_as_broken_builds_allow(last, data, factor, noise):
    culprit = data.draw(st.integers(1, last))
    broken = {culprit + offset for offset in data.draw(st.sets(st.integers(-3, 3), max_size=3))} - {0, last}
    story = bisect(stepped({culprit: factor}, noise), last, builds=lambda commit: commit not in broken)
    low = max(set(range(culprit)) - broken)
    high = min(set(range(culprit, last + 1)) - broken)
    assert story.found == [(low, high)]


@settings(max_examples=25)
@given(
    st.lists(
        st.lists(st.sampled_from([0.0, 1.0, -2.5, 1e-9, 1e9, "crash", None]), min_size=1, max_size=2),
        min_size=2,
        max_size=5,
    ),
    st.booleans(),
)
def test_it_ends_whatever_the_runs_give_and_never_blames_a_commit_like_its_parent(results, pass_fail):
    rng = random.Random(0)
    story = bisect(lambda commit: rng.choice(results[commit]), len(results) - 1, pass_fail=pass_fail)
    assert all(set(results[low]) != set(results[high]) for low, high in story.found)
