"""The probability over where a number steps.

A run at time `t` of build `b` of commit `c` gives, on the search's scale,

    y = level(c) + luck(b) + machine(t) + noise.

`noise.py` removes the last two terms, and leaves an estimate of `level + luck` for each build, with a covariance. Let
`d` be the differences between neighbouring builds, in commit order, `V` their covariance from that fit, `l` the share
of the range that lies between each two builds, and `g` the gap between the ends. A hypothesis is an amount of drift,
which sets `V`, and a row `(luck, wobble, creep, uneven)` of `_SHAPES`. With no step,

    d ~ N(0, C),    C = V + luck^2 T + (wobble^2 + uneven^2 g^2) diag(l) + creep^2 g^2 l l',

where `T` has 2 on its diagonal and -1 beside it. A step in gap `i`, of a size drawn from `N(0, s^2)`, adds `s^2` to
`C[i, i]`. With the precision `P = inverse(C)` and the pull `u = P d`, the step's size is then Gaussian, with

    precision p = P[i, i] + 1 / s^2,    mean m = u[i] / p,    Bayes factor exp(m^2 p / 2) / sqrt(s^2 p).

A gap's weight is that factor, times the gap's prior share, the prior odds of a step, and the hypothesis's weight
without it. The chance of blame is the part of that Gaussian which lies beyond the least step. Given a step in gap `i`,
`P` becomes `P - P[:, i] P[i, :] / p`, and the same formulas score the next one.
"""

import copy
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from runners.search.evidence import Floats, Series
from runners.search.model import Machine, Scan, normalised
from runners.search.noise import fit
from runners.search.speeds import Builds

# Columns: prior; noise between builds; a random wobble over the whole range; a steady creep and its unevenness,
# both as shares of the gap between the ends.
_SHAPES = np.array(
    [
        (0.55, 0.0, 0.0, 0.0, 0.0),
        (0.05, 0.001, 0.003, 0.0, 0.0),
        (0.10, 0.0, 0.015, 0.0, 0.0),
        (0.004, 0.0, 0.06, 0.0, 0.0),
        (0.001, 0.0, 0.25, 0.0, 0.0),
        (0.10, 0.005, 0.0, 0.0, 0.0),
        (0.10, 0.015, 0.0, 0.0, 0.0),
        (0.02, 0.035, 0.0, 0.0, 0.0),
        (0.002, 0.08, 0.0, 0.0, 0.0),
        (0.04, 0.0, 0.0, 1.0, 0.0),
        (0.01, 0.015, 0.0, 1.0, 0.0),
        (0.01, 0.0, 0.0, 1.0, 0.3),
    ]
)
_SPREAD = _SHAPES[:, 2:].any(axis=1)
_WIDE_LUCK = _SHAPES[:, 1] > 0.02
_FIRST_STEP_ODDS = 25.0
"""These are the odds that ends which differ, and do not creep, have a step and not merely unlucky builds."""
_NEXT_STEP_ODDS = 0.2
_PLAIN = 2.5
_LONE = 2.5
"""Both are differences between neighbours, in standard errors."""
_TINY = 0.6
"""A step under this share of the least to blame is left to the wobble, or it would pass for a step anywhere."""
_LEAST_WOBBLE = 0.01
_STEEP = 0.12
_SURVEY_RUNS = (4, 40)
_BEYOND_BUILDS = 4
_SEEN = 0.8
"""Builds are seen to differ once that is this probable."""
_NEGLIGIBLE = 7.0
"""An amount of drift whose log weight is this far under the best is left out."""
_LEAST_GAIN = 0.005
"""A run that adds a smaller share to the precision of a step's size is not worth making."""


@dataclass(frozen=True)
class _Given:
    """For each hypothesis, given a set of steps: the inverse covariance, that times the data, and the log weight."""

    precision: Floats
    pull: Floats
    log_weight: Floats


class Numbers:
    def __init__(
        self, series: Series, noise: float, prior: Floats, gap: float, least: float, *, spread: bool, compiled: bool
    ) -> None:
        """`prior` is each gap's share of the weight, `gap` the ends' difference, `least` the least step to blame.

        `spread` says that the change may be spread over the range, and `compiled` that builds may differ widely.
        """
        self._exact = noise == 0
        # With less noise than this beside the change, rounding errors would decide between the hypotheses.
        self._levels = levels = fit(series, max(noise, 1e-3 * abs(gap), 1e-4 * float(np.ptp(series.value))))
        self._log_prior = np.log(prior)
        self._direction, self._least, self._tiny = math.copysign(1, gap), least, _TINY * least
        self._sizes = np.array([max(abs(gap), least), max(2 * least, abs(gap) / 5)]) ** 2
        self._widest = max(float(self._sizes.max()), float(np.ptp(levels.level[0])) ** 2)
        lengths = np.diff(levels.commit) / levels.commit[-1]
        self._rows = np.flatnonzero(lengths)
        self._latest = np.append(self._rows, len(lengths))
        """This has the place of each commit's latest build."""

        kept = np.flatnonzero(levels.log_weight > levels.log_weight.max() - _NEGLIGIBLE)
        # A wobble or a creep in which a single commit moves the level by enough to blame is really a row of steps.
        last = int(levels.commit[-1])
        gentle = (_SHAPES[:, 2] / math.sqrt(last) + _SHAPES[:, 3] * abs(gap) / last) < max(least, _LEAST_WOBBLE)
        shapes = np.flatnonzero(((spread & gentle) | ~_SPREAD) & (compiled | ~_WIDE_LUCK))
        drift, shape = np.repeat(kept, len(shapes)), np.tile(shapes, len(kept))
        self._drift, self._variance = levels.drift[drift], levels.variance[drift]
        self._build_variance, self._creeps = _SHAPES[shape, 1] ** 2, _SHAPES[shape, 3] > 0
        covariance = np.diff(np.diff(levels.covariance, axis=1), axis=2)[drift] + _shapes(lengths, gap)[shape]
        differences = np.diff(levels.level)[drift]
        precision = np.linalg.inv(covariance)
        pull = (precision @ differences[:, :, None])[:, :, 0]
        misfit = np.linalg.slogdet(covariance)[1] + (pull * differences).sum(axis=1)
        shape_prior = np.log(_SHAPES[shape, 0] / np.where(self._creeps, 1, _FIRST_STEP_ODDS))
        self._known = {frozenset[int](): _Given(precision, pull, levels.log_weight[drift] + shape_prior - misfit / 2)}
        plain = int((drift == levels.log_weight.argmax()).argmax())
        sizes, errors = np.abs(differences[plain, self._rows]), np.sqrt(covariance[plain, self._rows, self._rows])
        self._stands_out = (sizes > least) * sizes / errors
        steep = max(least, _STEEP * abs(gap))
        self._steep = self._direction * differences[plain, self._rows] > steep
        runs = series.counts
        unsure = levels.variance[drift[plain]] / runs > (steep / 2.5) ** 2
        self._best_drift = int(drift[plain])
        self._blurred = (runs < _SURVEY_RUNS[0]) | (unsure & (runs < _SURVEY_RUNS[1]))
        self._scans: dict[frozenset[int], Scan] = {}
        self._weights: dict[frozenset[int], Floats] = {}
        """For each scan, this says how much of the doubt about its place each hypothesis holds."""

    def facing_back(self, least: float) -> "Numbers":
        other = copy.copy(self)
        other._direction, other._least = -self._direction, max(least, self._least)
        other._scans, other._weights = {}, {}
        return other

    def scan(self, others: frozenset[int]) -> Scan:
        if others in self._scans:
            return self._scans[others]
        given, sizes = self._given(others), self._sizes[:, None, None]
        # Axes: the prior on the step's size, the hypothesis, the gap.
        precision = np.maximum(given.precision[:, self._rows, self._rows], 0) + 1 / sizes
        size = given.pull[:, self._rows] / precision
        log_step = (size**2 * precision - np.log(sizes * precision)) / 2 - math.log(len(sizes))
        log_step += (given.log_weight + self._log_odds(others))[:, None] + self._log_prior
        log_step[:, :, list(others)] = -np.inf
        top = max(log_step.max(), given.log_weight.max())
        sharpness = np.sqrt(precision)
        step = np.exp(log_step - top)
        large = ndtr((self._direction * size - self._least) * sharpness)
        blame = step * large + 1e-200
        step *= np.maximum(large, ndtr((np.abs(size) - self._tiny) * sharpness))
        total = step.sum() + np.exp(given.log_weight - top).sum()
        each = blame.sum(axis=0) / blame.sum()
        doubt = each @ np.maximum(1 - each.sum(axis=0), 1e-9)
        self._weights[others] = doubt / doubt.sum()
        mean = float((blame * size).sum() / blame.sum())
        scan = Scan(others, step.sum(axis=(0, 1)) / total, blame.sum(axis=(0, 1)) / total, 0.0, mean)
        self._scans[others] = scan
        return scan

    def evidence(self, steps: frozenset[int]) -> float:
        return float(np.logaddexp.reduce(self._given(steps).log_weight))

    def plain_steps(self) -> frozenset[int]:
        return frozenset(np.flatnonzero(self._stands_out > _PLAIN).tolist())

    def machine(self, steps: frozenset[int]) -> Machine:
        weights = normalised(self._given(steps).log_weight)
        build_noise, creep = math.sqrt(weights @ self._build_variance), float(weights @ self._creeps)
        builds_differ = bool(weights @ (self._build_variance > 0.01**2) > _SEEN)
        if builds_differ:  # They may differ by more than any hypothesis allows.
            build_noise = max(build_noise, self._scatter_of_rebuilds())
        rise, rise_error = self._between_the_ends(build_noise)
        drifts = not self._exact and bool(weights @ (self._drift >= 0.1) > 0.3)
        return Machine(
            build_noise=build_noise,
            builds_differ=builds_differ,
            rise=rise,
            rise_error=rise_error,
            extremes=self._extremes() if builds_differ else {},
            builds=self._builds(drifts=drifts),
            exact=self._exact,
            drifts=drifts,
            surprised=self._levels.surprised,
            outliers=self._levels.outliers,
            lone=tuple(np.flatnonzero(np.minimum(self._stands_out[1:], self._stands_out[:-1]) > _LONE) + 1),
            steep=tuple(np.flatnonzero(self._steep).tolist()),
            blurred=tuple(np.flatnonzero(self._blurred).tolist()),
            creep=creep,
            ends_differ=rise >= self._least and (creep > 0.5 or rise > _BEYOND_BUILDS * build_noise),
        )

    def _builds(self, *, drifts: bool) -> Builds:
        levels, share = self._levels, np.zeros(len(self._levels.commit) - 1)
        share[self._rows] = np.exp(self._log_prior)
        level, covariance = levels.level[self._best_drift], levels.covariance[self._best_drift]
        return Builds(levels.commit, level, covariance, share, levels.outliers if drifts else 0.0)

    def _extremes(self) -> dict[int, tuple[float, float]]:
        commit, level = self._levels.commit, self._levels.level[self._best_drift]
        return {c: (float(level[commit == c].min()), float(level[commit == c].max())) for c in set(commit.tolist())}

    def _scatter_of_rebuilds(self) -> float:
        """The standard deviation among the builds of one commit, beyond what the noise of their runs explains."""
        levels, same = self._levels, np.diff(self._levels.commit) == 0
        steps = np.diff(levels.level[self._best_drift])[same]
        errors = np.diag(np.diff(np.diff(levels.covariance[self._best_drift], axis=0), axis=1))[same]
        return math.sqrt(max(float((steps**2 - errors).mean()) / 2, 0)) if same.any() else 0.0

    def _between_the_ends(self, build_noise: float) -> tuple[float, float]:
        """The distance between the means of the ends' builds, and its error."""
        levels = self._levels
        good, bad = levels.commit == 0, levels.commit == levels.commit[-1]
        contrast, level = bad / bad.sum() - good / good.sum(), levels.level[self._best_drift]
        variance = contrast @ levels.covariance[self._best_drift] @ contrast + build_noise**2 * (contrast @ contrast)
        return self._direction * float(contrast @ level), math.sqrt(max(variance, 0))

    def run_signal(self, scan: Scan, past: Floats) -> Floats:
        runs = self._levels.runs[self._latest].astype(float)
        return self.build_signal(scan, runs + 1) - self.build_signal(scan, runs)

    def build_signal(self, scan: Scan, runs: Floats) -> Floats:
        weights = self._weights[scan.others]
        # On a drifting machine a run needs a reference run, which has noise of its own.
        per_run = float(weights @ (self._variance * (1 + 4 * np.sqrt(self._drift))))
        return max(abs(scan.after), self._least) ** 2 / (float(weights @ self._build_variance) + per_run / runs)

    def witnesses(self, scan: Scan) -> tuple[int, int] | None:
        best = int(self._weights[scan.others].argmax())
        precision = self._given(scan.others).precision[best]
        # How much each commit's latest build counts in the estimate of a step in each gap.
        influence = np.diff(precision[self._rows], axis=1, prepend=0, append=0)[:, self._latest]
        own = np.maximum(precision[self._rows, self._rows], 1 / self._widest)
        runs = self._levels.runs[self._latest]
        gain = (scan.blame / scan.chance / own) @ influence**2 * self._levels.own[self._latest] / (runs + 1)
        first = int(gain.argmax())
        if gain[first] < _LEAST_GAIN:
            return None
        across = (np.arange(len(gain)) > scan.gap) != (first > scan.gap)
        commits = self._levels.commit[self._latest]
        return int(commits[first]), int(commits[np.where(across, gain, -1).argmax()])

    def _log_odds(self, others: frozenset[int]) -> Floats:
        return np.log(np.where(self._creeps | bool(others), _NEXT_STEP_ODDS, _FIRST_STEP_ODDS))

    def _given(self, steps: frozenset[int]) -> _Given:
        if steps not in self._known:
            gap = next((g for g in sorted(steps) if steps - {g} in self._known), max(steps))
            rest, row = self._given(steps - {gap}), self._rows[gap]
            column, pull = rest.precision[:, row], rest.pull[:, row]
            own = np.maximum(column[:, row], 0) + 1 / self._widest
            gain = (pull**2 / own - np.log(self._widest * own)) / 2 + self._log_odds(steps - {gap})
            self._known[steps] = _Given(
                rest.precision - column[:, :, None] * (column / own[:, None])[:, None, :],
                rest.pull - column * (pull / own)[:, None],
                rest.log_weight + gain + self._log_prior[gap],
            )
        return self._known[steps]


def _shapes(lengths: Floats, gap: float) -> Floats:
    """For each shape, the covariance that it gives the differences between neighbouring builds."""
    _, builds, wobble, creep, uneven = _SHAPES.T[:, :, None, None] ** 2
    size = len(lengths)
    neighbours = 2 * np.eye(size) - np.eye(size, k=1) - np.eye(size, k=-1)
    walk = (wobble + uneven * gap**2) * np.diag(lengths)
    covariance: Floats = builds * neighbours + walk + creep * gap**2 * np.outer(lengths, lengths)
    return covariance
