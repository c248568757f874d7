"""Score the search on simulated regressions, beside other tools' rules: `python -m benchmarks.search --help`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from runners.search import Build, Built, Conclusion, Problem, Ran, Search
from runners.search.undone import taken_back


class Bench(Protocol):
    @property
    def last(self) -> int: ...
    @property
    def build_cost(self) -> float: ...
    @property
    def pass_fail(self) -> bool: ...
    def build(self, commit: int, /) -> bool: ...
    def run(self, commit: int, /) -> float: ...


def drive(
    bench: Bench, watch: Callable[[Search, Built | Ran], None] = Search.observe, visit: Sequence[int] = ()
) -> Conclusion:
    """Do what the search asks until it concludes. `watch` must hand it each observation."""
    searcher = Search(Problem(bench.last, bench.pass_fail, visit=visit))
    while not isinstance(action := searcher.decide(), Conclusion):
        if isinstance(action, Build):
            watch(searcher, Built(action.commit, bench.build(action.commit), bench.build_cost))
        else:
            watch(searcher, Ran(action.commit, 1.0, bench.run(action.commit), purpose=action.purpose))
    return action


def answer(conclusion: Conclusion) -> list[list[int]] | str:
    undone = taken_back(conclusion.steps, conclusion.counter_steps)
    live = [step for step in conclusion.steps if step not in undone] or conclusion.steps
    return [list(range(step.low + 1, step.high + 1)) for step in live] or conclusion.verdict


def search(bench: Bench) -> list[list[int]] | str:
    """Each finding's commits, or the verdict when there is none."""
    return answer(drive(bench))


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from benchmarks.search_report import main

    main()
