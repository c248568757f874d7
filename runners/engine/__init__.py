"""One bisection from start to verdict: it joins the search to git history, builds and measurements."""

from runners.engine.bisection import bisect

__all__ = ["bisect"]
