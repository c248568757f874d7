"""Drive a search against plain functions that stand for a repository and a machine."""

import random
from dataclasses import dataclass, field

from runners.search import Build, Built, Conclusion, Problem, Ran, Search


@dataclass
class Story:
    search: Search
    seen: list = field(default_factory=list)
    conclusion: Conclusion | None = None

    @property
    def found(self):
        return [(step.low, step.high) for step in self.conclusion.steps]

    @property
    def builds(self):
        return [seen.commit for seen in self.seen if isinstance(seen, Built)]

    @property
    def runs(self):
        return [seen for seen in self.seen if isinstance(seen, Ran)]


def ran(run, result, cost=1.0):
    """`result` is a number, the name of a failure, or None for a skip."""
    if isinstance(result, str):
        return Ran(run.commit, cost, failure=result, purpose=run.purpose)
    return Ran(run.commit, cost, result, purpose=run.purpose)


def bisect(measure, last=50, builds=lambda commit: True, build_cost=10.0, run_cost=1.0, **options):
    story = Story(Search(Problem(last, **options)))
    runnable = set()
    while not isinstance(action := story.search.decide(), Conclusion):
        assert len(story.seen) < 20_000, "the search does not end"
        if isinstance(action, Build):
            assert action.fresh == (action.commit in runnable)
            seen = Built(action.commit, builds(action.commit), build_cost)
            (runnable.add if seen.ok else runnable.discard)(action.commit)
        else:
            assert action.commit in runnable
            seen = ran(action, measure(action.commit), run_cost)
        story.seen.append(seen)
        story.search.observe(seen)
    story.conclusion = action
    return story


def stepped(factors, noise=0.0, seed=0, base=100.0):
    """A measure whose level is multiplied by `factors[commit]` from each such commit on."""
    rng = random.Random(seed)

    def measure(commit):
        level = base
        for culprit, factor in factors.items():
            level *= factor if commit >= culprit else 1
        return level * rng.lognormvariate(0, noise)

    return measure
