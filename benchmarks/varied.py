"""Worlds unlike those of worlds.py: other sizes, costs, steps and kinds of noise."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks import worlds
from benchmarks.worlds import MAX_RUNS, World

Noise = Callable[[random.Random], list[float]]


@dataclass
class OddWorld(World):
    """A world whose values pass through `shown`, and whose first run after a build may be slow."""

    shown: Callable[[float], float] = float
    cold: float = 1.0
    fresh: set[int] = field(default_factory=set)
    visit: tuple[int, ...] = ()
    """The search measures these too once it has confirmed a step, as it does after a revert that conflicts."""

    def build(self, commit: int) -> bool:
        self.fresh.add(commit)
        return super().build(commit)

    def run(self, commit: int) -> float:
        slow = self.cold if commit in self.fresh else 1.0
        self.fresh.discard(commit)
        return self.shown(super().run(commit) * slow)


def _each(draw: Callable[[random.Random], float]) -> Noise:
    return lambda rng: [draw(rng) for _ in range(MAX_RUNS)]


def _normal(sigma: float) -> Noise:
    return _each(lambda rng: math.exp(rng.gauss(0, sigma)))


def _two_speeds(share: float, factor: float) -> Noise:
    return _each(lambda rng: rng.gauss(1, 0.01) * (factor if rng.random() < share else 1))


def _wandering(rng: random.Random) -> list[float]:
    machine = 0.0
    return [math.exp((machine := 0.95 * machine + rng.gauss(0, 0.015)) + rng.gauss(0, 0.015)) for _ in range(MAX_RUNS)]


def _loaded(rng: random.Random) -> list[float]:
    """A long right tail, and bursts of about five runs that take up to twice as long."""
    burst, factors = 1.0, []
    for _ in range(MAX_RUNS):
        if rng.random() < (0.2 if burst > 1 else 0.06):
            burst = 1.0 if burst > 1 else rng.uniform(1.3, 2.0)
        factors.append(burst * (1 + rng.expovariate(1 / 0.12)))
    return factors


def _flipping(rng: random.Random) -> list[float]:
    """Two speeds, each held for about six runs, as on a core that is shared now and then."""
    slow = False
    return [(1.8 if (slow := slow ^ (rng.random() < 1 / 6)) else 1) * rng.gauss(1, 0.04) for _ in range(MAX_RUNS)]


def _world(rng: random.Random, steps: list[float], noise: Noise, last: int = 200) -> OddWorld:
    """Steps are factors. Those under 3 %, or against the ends' direction, have no culprit."""
    places = rng.sample(range(1, last + 1), len(steps))
    level = [100 * math.prod(s for s, p in zip(steps, places, strict=True) if c >= p) for c in range(last + 1)]
    rises = level[-1] > level[0]
    culprits = sorted(p for s, p in zip(steps, places, strict=True) if (s > 1) == rises and abs(s - 1) >= 0.03)
    return OddWorld(level, noise(rng), culprits, verdict="found" if culprits else "no-change")


def _with(world: OddWorld, **changes: object) -> OddWorld:
    vars(world).update(changes)
    return world


def _flaky(rng: random.Random, before: float, after: float) -> OddWorld:
    culprit = rng.randint(1, 200)
    level = [after if c >= culprit else before for c in range(201)]
    culprits = [culprit] if before != after else []
    return OddWorld(level, _each(random.Random.random)(rng), culprits, pass_fail=True, verdict="no-change")


def _creep(rng: random.Random, factor: float, sigma: float, start: int = 0, stop: int = 200) -> OddWorld:
    level = [100 * factor ** min(max((c - start) / (stop - start), 0), 1) for c in range(201)]
    return OddWorld(level, _normal(sigma)(rng), [], verdict="gradual")


def _step_on_creep(rng: random.Random) -> OddWorld:
    world = _world(rng, [1.1], _normal(0.015))
    return _with(world, level=[level * 1.08 ** (c / 200) for c, level in enumerate(world.level)])


def _bias(rng: random.Random, sigma: float) -> list[float]:
    return _normal(sigma)(rng)[:500]


def _unlucky_builds(rng: random.Random, steps: list[float]) -> OddWorld:
    return _with(
        _world(rng, steps, _normal(0.01)), bias=rng.choices([1, 1, rng.uniform(1.05, 1.4)], k=500), build_cost=1
    )


def _dear_builds(rng: random.Random, steps: list[float]) -> OddWorld:
    """From the first build on, between a tenth and nine tenths of them are slower, by 8 to 60 %."""
    share, factor = rng.uniform(0.1, 0.9), rng.uniform(1.08, 1.6)
    bias = [factor if rng.random() < share else 1.0 for _ in range(500)]
    return _with(_world(rng, steps, _normal(0.015)), bias=bias, build_cost=30)


def _turning(rng: random.Random, step: float, luck: Callable[[random.Random], float]) -> OddWorld:
    """Dear builds are alike for about as long as it takes to find the step, and differ from then on."""
    bias = [1.0] * 12 + [luck(rng) for _ in range(500)]
    return _with(_world(rng, [step], _normal(0.015)), bias=bias, build_cost=30, visit=tuple(range(25, 200, 25)))


def _resized(rng: random.Random, last: int, build_cost: float) -> World:
    """Any kind of worlds.py."""
    world = worlds.make(rng.choice(list(worlds.KINDS)), rng.randrange(10**6, 10**9), last)
    world.build_cost = build_cost
    return world


def _additive(rng: random.Random) -> OddWorld:
    """Tenfold, with the same absolute noise on both sides."""
    return _with(_world(rng, [1.9], _normal(0.01)), shown=lambda value: value - 90)


KINDS: dict[str, Callable[[random.Random], World]] = {
    "10 commits": lambda rng: _resized(rng, 10, 10),
    "5,000 commits": lambda rng: _resized(rng, 5000, 10),
    "build worth 1 run": lambda rng: _resized(rng, 200, 1),
    "build worth 200 runs": lambda rng: _resized(rng, 200, 200),
    "4 % step, 2 % noise": lambda rng: _world(rng, [1.04], _normal(0.02)),
    "4 % step, 5 % noise": lambda rng: _world(rng, [1.04], _normal(0.05)),
    "tenfold, 30 % noise": lambda rng: _world(rng, [10], _normal(0.3)),
    "tenfold, additive noise": _additive,
    "speed-up": lambda rng: _world(rng, [0.9], _normal(0.03)),
    "heavy tails": lambda rng: _world(
        rng, [1.1], _each(lambda r: math.exp(0.02 * r.gauss(0, 1) / math.sqrt(r.gammavariate(1.25, 0.8))))
    ),
    "right tail": lambda rng: _world(rng, [1.1], _each(lambda r: 1 + r.expovariate(1 / 0.06))),
    "two speeds": lambda rng: _world(rng, [1.1], _each(lambda r: r.gauss(1, 0.01) + 0.1 * (r.random() < 0.3))),
    "wandering machine": lambda rng: _world(rng, [1.1], _wandering),
    "loaded, two steps": lambda rng: _with(_world(rng, [1.67, 1.79], _loaded, 69), build_cost=0.1),
    "flipping, two steps": lambda rng: _with(_world(rng, [1.67, 1.79], _flipping, 69), build_cost=0.1),
    "slow first run": lambda rng: _with(_world(rng, [1.1], _normal(0.02)), cold=rng.uniform(1.05, 2)),
    "builds differ by 3 %": lambda rng: _with(_world(rng, [1.12], _normal(0.015)), bias=_bias(rng, 0.03)),
    "exact": lambda rng: _world(rng, [1.05], _normal(0)),
    "rounded": lambda rng: _with(_world(rng, [1.1], _normal(0.03)), shown=lambda value: round(value / 10)),
    "from zero": lambda rng: _with(_world(rng, [1.1], _normal(0.02)), shown=lambda value: value - 100),
    "negative": lambda rng: _with(_world(rng, [1.1], _normal(0.02)), shown=lambda value: -value),
    "three steps": lambda rng: _world(rng, [1.08, 1.15, 1.4], _normal(0.02)),
    "five equal steps": lambda rng: _world(rng, [1.1] * 5, _normal(0.01)),
    "opposing step": lambda rng: _world(rng, [1.25, 0.94], _normal(0.02)),
    "step and a 2 % step": lambda rng: _world(rng, [1.15, 1.02], _normal(0.01)),
    "step on a creep": _step_on_creep,
    "twofold creep": lambda rng: _creep(rng, 2, 0.03),
    "creep in one part": lambda rng: _creep(rng, 1.15, 0.015, 60, 120),
    "none, spiky": lambda rng: _world(rng, [], _each(lambda r: r.gauss(1, 0.02) + r.random() * (r.random() < 0.12))),
    "none, wandering": lambda rng: _world(rng, [], _wandering),
    "none, builds differ": lambda rng: _with(_world(rng, [], _normal(0.015)), bias=_bias(rng, 0.015)),
    "none, builds differ by 3 %": lambda rng: _with(_world(rng, [], _normal(0.015)), bias=_bias(rng, 0.03)),
    "two speeds far apart": lambda rng: _world(rng, [1.3], _two_speeds(0.5, 1.4)),
    "none, two speeds": lambda rng: _world(rng, [], _two_speeds(0.5, 1.4)),
    "cheap builds at two speeds": lambda rng: _unlucky_builds(rng, [1.3]),
    "none, cheap builds at two speeds": lambda rng: _unlucky_builds(rng, []),
    "dear builds at two speeds": lambda rng: _dear_builds(rng, [1.3]),
    "doubled, dear builds at two speeds": lambda rng: _dear_builds(rng, [2]),
    "none, dear builds at two speeds": lambda rng: _dear_builds(rng, []),
    "halved, then builds differ by 20 %": lambda rng: _turning(rng, 0.45, lambda r: r.lognormvariate(0, 0.2)),
    "halved, then builds at two speeds": lambda rng: _turning(rng, 0.45, lambda r: r.choice([1, 1, 1.55])),
    "20 % step, then builds differ by 20 %": lambda rng: _turning(rng, 1.2, lambda r: r.lognormvariate(0, 0.2)),
    "always fails": lambda rng: _flaky(rng, 0, 1),
    "flaky, 0 to 10 %": lambda rng: _flaky(rng, 0, 0.1),
    "flaky, 20 to 60 %": lambda rng: _flaky(rng, 0.2, 0.6),
    "flaky, 90 to 5 %": lambda rng: _flaky(rng, 0.9, 0.05),
    "flaky, 20 % throughout": lambda rng: _flaky(rng, 0.2, 0.2),
}


def make(kind: str, seed: int) -> World:
    return KINDS[kind](random.Random(f"{kind}/{seed}"))
