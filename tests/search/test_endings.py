import random

import pytest

from tests.support.searches import bisect, stepped


@pytest.mark.parametrize(("base", "noise"), [(100, 0), (100, 0.04), (-3, 0.01)])
def test_equal_ends_are_no_change_and_nothing_between_is_built(base, noise):
    story = bisect(stepped({}, noise, base=base))
    assert story.conclusion.verdict == "no-change"
    assert story.conclusion.ruled_out == pytest.approx(0.03, abs=0.002)
    assert story.builds == [0, 50]


@pytest.mark.parametrize("noise", [0, 1])
def test_ends_that_are_both_zero(noise):
    rng = random.Random(0)
    assert bisect(lambda commit: rng.gauss(0, noise)).conclusion.verdict == "no-change"


@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_a_test_that_fails_as_often_at_both_ends(rate):
    rng = random.Random(0)
    conclusion = bisect(lambda commit: float(rng.random() < rate), pass_fail=True).conclusion
    assert conclusion.verdict == "no-change"
    assert 0 < conclusion.ruled_out < 0.3


def test_ends_that_differ_the_other_way_are_no_change():
    assert bisect(stepped({1: 0.5}, 0.01), last=1, direction=1).conclusion.verdict == "no-change"
    assert bisect(stepped({1: 0.5}, 0.01), last=1, direction=-1).found == [(0, 1)]


@pytest.mark.parametrize("noise", [0, 0.015])
def test_a_creep_is_gradual(noise):
    conclusion = bisect(stepped(dict.fromkeys(range(1, 101), 1.002), noise), last=100).conclusion
    assert (conclusion.verdict, conclusion.steps) == ("gradual", ())
    assert conclusion.gap == pytest.approx(0.22, abs=0.04)


def test_a_few_steps_that_are_each_too_small_are_gradual():
    assert bisect(stepped({5: 1.02, 20: 1.02, 41: 1.02})).conclusion.verdict == "gradual"


def test_too_noisy_says_how_many_runs_it_would_take():
    story = bisect(stepped({20: 1.03}, noise=0.5))
    assert story.conclusion.verdict == "too-noisy"
    assert story.conclusion.runs_needed > 5 * len(story.runs)
    assert story.conclusion.range_left == (0, 50)
