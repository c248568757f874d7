"""The chance that a step is nothing but builds which land at one of two speeds.

`numbers.py` takes a build's luck to be Gaussian, so to it a few builds that repeat their luck are proof of a step. Here

    a build's level = level(commit) + (`apart` if the build is a slow one) + scatter + the error of its runs.

Each build is slow with the same unknown chance, and `apart` is 0 if builds have one speed. The commits' level may step
in any gap, with odds in proportion to the gap's share of the range. That share is what allows for the search having
picked the place: a bisection that follows mere luck also ends at a clean split, but every build beyond those that it
took to get there is a test. All builds of all commits count. The levels lie on a grid, and are summed out from each end
of the range towards the suspect.

Lengths are in units of the suspect step.
"""

from dataclasses import dataclass

import numpy as np

from runners.search.evidence import Floats, Ints

_TWO_SPEEDS = 0.003
"""These are the odds that builds have two speeds, before any is seen. Higher ones make every search build more."""
_STEP_ODDS = 0.2
"""These are the odds of a step, spread over the whole range. Each other step that was found adds half as much."""
_BACK = 0.05
"""A step against the suspect's direction is this much as likely. Luck goes both ways, and so gives itself away."""
_CELL = 1 / 12
_WIDEST = 30
"""A step, and the distance between the speeds, is as likely to be any number of cells up to this."""
_APART = np.array([0, *range(6, _WIDEST + 1)])
_APART_ODDS = np.where(_APART, _TWO_SPEEDS / (len(_APART) - 1), 1.0)
_SLOW = np.sin((np.arange(8) + 0.5) * np.pi / 16) ** 2
"""The chance of a slow build is any of these, which follow Jeffreys' prior."""
_SCATTERS = np.array([0.05, 0.15, 0.45])
_USUAL_SCATTER = 0.015
"""This is on the search's scale. A wider scatter is less likely by the cube of their ratio, much as in `numbers.py`."""


@dataclass(frozen=True)
class Builds:
    """Every build that gave a reading, in commit order."""

    commit: Ints
    level: Floats
    covariance: Floats
    share: Floats
    """The commits between each build and the next hold this share of the weight as the culprit."""
    misread: float = 0.0
    """With this chance a level says nothing of its build, as the machine's speed jumped unnoticed."""


@dataclass(frozen=True)
class Luck:
    chance: float
    """Builds have two speeds, and the suspect is no step, with this probability."""
    slow: float
    """If so, this share of builds lands on the side to which the step seems to go."""


def weigh(builds: Builds, low: int, step: float, others: int) -> Luck:
    """Weigh a `step`, which has a sign, between commit `low` and the next that was measured, beside `others`."""
    split = int(np.searchsorted(builds.commit, low, side="right"))
    level = (builds.level - builds.level[split - 1]) / step
    errors = _errors(builds.covariance, split) / step**2
    cells = np.unique(np.round(level / _CELL)[:, None] + np.arange(-_WIDEST - 6, 7))
    # Axes: the build, the scatter, the distance between the speeds, the chance of a slow build, the commit's level.
    variance = (errors[:, None] + _SCATTERS**2)[:, :, None, None, None]
    misses = level[:, None, None, None, None] - _CELL * (cells + _APART[:, None, None])
    density = np.exp(-(misses**2) / variance / 2) / np.sqrt(2 * np.pi * variance)
    density += max(builds.misread, 1e-30) / (2 * _WIDEST * _CELL)
    odds = _STEP_ODDS * (1 + others / 2) * builds.share / (2 * _WIDEST)
    before, log_before = _sweep(density[:split], odds[: split - 1])
    after, log_after = _sweep(density[split:][::-1, ..., ::-1], odds[split:][::-1])
    after = after[..., ::-1]

    log_weight = log_before + log_after - 3 * np.log(np.maximum(_SCATTERS * abs(step), _USUAL_SCATTER))[:, None, None]
    weight = np.exp(log_weight - log_weight.max()) * _APART_ODDS[:, None]
    flat = weight * (before * after).sum(axis=-1)
    lucky = flat[:, 1:].sum(axis=(0, 1)) + 1e-300
    total = flat.sum() + odds[split - 1] * (weight * (_stepped(before) * after).sum(axis=-1)).sum()
    return Luck(float(lucky.sum() / total), float(lucky @ _SLOW / lucky.sum()))


def _errors(covariance: Floats, split: int) -> Floats:
    """The variance of each level, measured from the two builds beside the split, since the machine may have drifted."""
    pair = slice(split - 1, split + 1)
    errors: Floats = np.diag(covariance) - 2 * covariance[:, pair].mean(axis=1) + covariance[pair, pair].mean()
    return np.maximum(errors, 0)


def _stepped(belief: Floats) -> Floats:
    """How likely each level is after a step, but for a constant."""
    moved: Floats = _BACK + (1 - _BACK) * belief.cumsum(axis=-1)
    return moved


def _sweep(density: Floats, odds: Floats) -> tuple[Floats, Floats]:
    """For each hypothesis, the probability over the last build's commit's level, and the log likelihood of them all."""
    belief, log_weight = np.ones(1), np.zeros(1)
    for each, step_odds in zip(density, (0.0, *odds), strict=True):
        fast = each[:, :1]
        belief = (belief + step_odds * _stepped(belief)) * (fast + _SLOW[:, None] * (each - fast))
        total = belief.sum(axis=-1)
        belief, log_weight = belief / total[..., None], log_weight + np.log(total)
    return belief, log_weight
