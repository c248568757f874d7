"""Other tools' search rules, which search.py scores beside ours.

git_bayesect is the published package. The others are models of each tool's rule,
not the tools themselves. The Pinpoint-like rule is told the true effect size, which
flatters it, and does not pair its runs, which is why drift defeats it.
None of them tells 'no change' from 'gradual', so naming nobody counts as right.
Needs scipy and git_bayesect.
"""

from __future__ import annotations

import statistics

from git_bayesect import Bisector
from scipy.stats import ks_2samp, mannwhitneyu, norm

from benchmarks import worlds
from benchmarks.worlds import World


def torchbench(w: World) -> list[list[int]]:
    """One sample a commit, 7 % threshold, both halves; a failed build ends the search."""
    seen: dict[int, float] = {}
    found, todo = [], [(0, w.last)]
    while todo:
        low, high = todo.pop(0)
        for c in (low, high):
            if c not in seen:
                if not w.build(c):
                    return []
                seen[c] = w.run(c)
        a, b = seen[low], seen[high]
        if a != b if w.pass_fail else abs(b - a) / a > 0.07:
            if high - low == 1:
                found.append([high])
            else:
                todo += [(low, (low + high) // 2), ((low + high) // 2, high)]
    return found


def git_bisect(w: World, repeats: int = 1) -> list[list[int]]:
    """`git bisect run` with the median of some runs against the midpoint of the ends."""

    def value(c: int) -> float:
        runs = [w.run(c) for _ in range(repeats)]
        return max(runs) if w.pass_fail else statistics.median(runs)

    w.build(0), w.build(w.last)
    cut = 0.5 if w.pass_fail else (value(0) + value(w.last)) / 2
    low, high, skipped = 0, w.last, set()
    while open_ := [c for c in range(low + 1, high) if c not in skipped]:
        mid = open_[len(open_) // 2]
        if not w.build(mid):
            skipped.add(mid)
        elif value(mid) > cut:
            high = mid
        else:
            low = mid
    return [list(range(low + 1, high + 1))]


def asv_find(w: World) -> list[list[int]]:
    """Follow the half with the larger rise; the median of ten runs a commit; step over failed builds."""
    seen: dict[int, float | None] = {}

    def value(c: int) -> float | None:
        if c not in seen:
            middle = statistics.mean if w.pass_fail else statistics.median
            seen[c] = middle([w.run(c) for _ in range(10)]) if w.build(c) else None
        return seen[c]

    low, high = 0, w.last
    while high - low > 1:
        mid = (low + high) // 2
        while mid < high and value(mid) is None:
            mid += 1
        if mid == high:
            return []
        low, high = (low, mid) if value(mid) - value(low) >= value(high) - value(mid) else (mid, high)
    return [[high]]


def pinpoint(w: World) -> list[list[int]]:
    """Rank tests between neighbours; double the runs (10 to 160) while a comparison is undecided."""
    runs: dict[int, list[float]] = {}
    bad: set[int] = set()
    effect = 0.33 if w.pass_fail else (w.level[-1] - w.level[0]) / max(1, len(w.culprits)) or 7.0

    def fill(c: int, n: int) -> bool:
        if c not in runs and c not in bad and not w.build(c):
            bad.add(c)
        if c in bad:
            return False
        runs.setdefault(c, [])
        runs[c] += [w.run(c) for _ in range(n - len(runs[c]))]
        return True

    def differ(a: int, b: int) -> bool:
        for n in (10, 20, 40, 80, 160):
            fill(a, n), fill(b, n)
            x, y = runs[a], runs[b]
            tied = len(set(x + y)) == 1
            p = 1.0 if tied else min(mannwhitneyu(x, y).pvalue, ks_2samp(x, y, method="asymp").pvalue)
            if p <= 0.01:
                return True
            q = [statistics.quantiles(v, n=4) for v in (x, y)]
            spread = 0.4 if w.pass_fail else max(v[2] - v[0] for v in q) / 1.349
            z = (norm.cdf(effect / spread / 2**0.5) - 0.5) * (12 * n * n / (2 * n + 1)) ** 0.5
            if p > 2 * norm.sf(z - 2.33):  # the expected effect would have shown by now
                return False
        return False

    found, todo = [], [(0, w.last)]
    while todo and w.runs < worlds.MAX_RUNS:
        low, high = todo.pop(0)
        if differ(low, high):
            inner = sorted(range(low + 1, high), key=lambda c: abs(2 * c - low - high))
            mid = next((c for c in inner if fill(c, 10)), None)
            if mid is None:
                found.append(list(range(low + 1, high + 1)))
            else:
                todo += [(low, mid), (mid, high)]
    return found


def bayesect(w: World) -> list[list[int]]:
    """Pass or fail only. Its index 0 is the newest commit; it stops at 95 % on one commit."""
    bisector = Bisector([1.0] * (w.last + 1))
    while bisector.distribution.max() < 0.95 and w.runs < worlds.MAX_RUNS:
        index = bisector.select()
        commit = w.last - index
        if commit not in w.built:
            w.build(commit)
        bisector.record(index, bool(w.run(commit)))
    return [[w.last - int(bisector.distribution.argmax())]]


PEERS = {
    "TorchBench": torchbench,
    "git bisect, 1 run": git_bisect,
    "git bisect, 10 runs": lambda w: git_bisect(w, 10),
    "asv find": asv_find,
    "Pinpoint-like": pinpoint,
    "git_bayesect": bayesect,
}
