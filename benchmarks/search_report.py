"""The tables that benchmarks/search.py prints: scores, calibration, and the time to choose a step."""

import argparse
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from benchmarks import peers, varied, worlds
from benchmarks.search import answer, drive
from benchmarks.worlds import World
from runners.search import Built, Ran, Search

_CONFIDENCE_BINS = ((0.0, 0.995), (0.995, 0.9989), (0.9989, 1.0))


@dataclass
class Trial:
    outcome: str = ""
    cost: float = 0.0
    findings: list[tuple[float, bool]] = field(default_factory=list)
    """The stated confidence, and whether the finding holds a culprit."""
    intervals: list[bool] = field(default_factory=list)
    ranges: list[bool] = field(default_factory=list)
    """Whether each interval held the true change, and each range shown on the way held the culprit."""


def _trial(make: Callable[[str, int], World], kind: str, seed: int) -> Trial:
    world, trial = make(kind, seed), Trial()

    def watch(search: Search, seen: Built | Ran) -> None:
        shown = search.estimate()
        if isinstance(seen, Built) and len(world.culprits) == 1 and shown.high - shown.low < world.last:
            trial.ranges.append(shown.low < world.culprits[0] <= shown.high)
        search.observe(seen)

    conclusion = drive(world.blind(), watch, getattr(world, "visit", ()))
    trial.outcome, trial.cost = worlds.judge(world, answer(conclusion)), world.cost
    for step in conclusion.steps:
        trial.findings.append((step.confidence, any(step.low < c <= step.high for c in world.culprits)))
        if step.interval and getattr(world, "shown", float) is float:
            change = world.level[step.high] / world.level[step.low] - 1
            trial.intervals.append(step.interval[0] - 1e-9 <= change <= step.interval[1] + 1e-9)
    return trial


def _peer(kind: str, seeds: range, name: str) -> str:
    rule = peers.PEERS[name]
    if rule is peers.bayesect and kind != "flaky":
        return "-"
    return _cell(*worlds.score(lambda w: rule(w) or w.verdict, [worlds.make(kind, seed) for seed in seeds]))


def _cell(right: float, wrong: float, cost: float) -> str:
    return f"{right:.1f} / {wrong:.1f} / {cost:.0f}"


def _score(trials: Sequence[Trial]) -> str:
    tally, n = Counter(trial.outcome for trial in trials), len(trials)
    return _cell(100 * tally["right"] / n, 100 * tally["wrong"] / n, sum(trial.cost for trial in trials) / n)


def _share(hits: Sequence[bool]) -> str:
    return f"{100 * sum(hits) / len(hits):.1f} %" if hits else "-"


def _row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _head(*cells: str) -> None:
    print()
    _row(*cells)
    print("|---" * len(cells) + "|")


def _scores(
    pool: Executor, make: Callable[[str, int], World], kinds: Iterable[str], seeds: range, rules: Sequence[str]
) -> list[Trial]:
    _head("Right % / wrong % / cost", "firstbad", "Its intervals that hold", *rules)
    everything: list[Trial] = []
    for kind in kinds:
        theirs = pool.map(partial(_peer, kind, seeds), rules)
        trials = list(pool.map(partial(_trial, make, kind), seeds, chunksize=5))
        _row(kind, _score(trials), _share([hit for trial in trials for hit in trial.intervals]), *theirs)
        everything += trials
    _row("all", _score(everything), _share([hit for t in everything for hit in t.intervals]), *[""] * len(rules))
    return everything


def _calibration(trials: Sequence[Trial]) -> None:
    _head("Claim", "Cases", "Stated", "True")
    for low, high in _CONFIDENCE_BINS:
        if inside := [found for trial in trials for found in trial.findings if low <= found[0] < high]:
            stated = 100 * statistics.mean(confidence for confidence, _ in inside)
            _row("A finding holds a culprit", len(inside), f"{stated:.2f} %", _share([hit for _, hit in inside]))
    intervals = [hit for trial in trials for hit in trial.intervals]
    _row("The interval holds the change", len(intervals), "95 %", _share(intervals))
    ranges = [hit for trial in trials for hit in trial.ranges]
    _row("The range shown at a build holds the culprit", len(ranges), "90 % or more", _share(ranges))


def _step_times(last: int) -> list[tuple[float, float]]:
    """CPU and wall seconds for each step of a search of every kind."""
    times = []

    def watch(search: Search, seen: Built | Ran) -> None:
        cpu, wall = time.process_time(), time.perf_counter()
        search.observe(seen)
        search.decide()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))

    for kind in worlds.KINDS:
        drive(worlds.make(kind, 0, last).blind(), watch)
    return times


def _timing() -> None:
    _head("Choosing a step, ms", "Mean CPU", "Longest CPU", "Mean wall", "Longest wall")
    for last in (200, 100_000):
        columns = zip(*_step_times(last), strict=True)
        _row(f"{last:,} commits", *(f"{1000 * f(column):.1f}" for column in columns for f in (statistics.mean, max)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the search on simulated regressions.")
    parser.add_argument("--seeds", type=int, default=300, help="worlds of each standard kind (default 300)")
    parser.add_argument("--varied-seeds", type=int, default=30, help="worlds of each varied kind (default 30)")
    parser.add_argument("--first-seed", type=int, default=0, help="tune on seeds from 1000, never on those reported")
    parser.add_argument("--only", default="", metavar="REGEX", help="score only the kinds whose name matches")
    parser.add_argument("--no-peers", action="store_true", help="leave out the other tools' rules")
    parser.add_argument("--jobs", type=int, help="processes (default: one a core)")
    args = parser.parse_args()
    trials = []
    with ProcessPoolExecutor(args.jobs) as pool:
        for module, count, rules in (
            (worlds, args.seeds, [] if args.no_peers else list(peers.PEERS)),
            (varied, args.varied_seeds, []),
        ):
            kinds = [kind for kind in module.KINDS if re.search(args.only, kind)]
            if kinds and (seeds := range(args.first_seed, args.first_seed + count)):
                trials += _scores(pool, module.make, kinds, seeds, rules)
    _calibration(trials)
    _timing()
