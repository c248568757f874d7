"""The findings that stand while the mainline is still being searched, and so outlast a stop."""

from collections.abc import Callable, Mapping, Sequence

from runners.engine.culprits import Culprit, culprits_from
from runners.engine.lines import Component, Line
from runners.engine.searcher import MetricResult, Searcher
from runners.records import Finding
from runners.search.types import Span

Findings = dict[tuple[str, ...], Finding]
"""They are kept by their culprits' keys."""


class Interim:
    """Keeps the searcher's findings to the steps that are confirmed at this moment: none missing, none withdrawn."""

    def __init__(
        self,
        searcher: Searcher,
        target: Component,
        line: Line,
        findings_of: Callable[[Culprit], Findings],
        earlier: Sequence[MetricResult] = (),
        settled: Mapping[int, Findings] = {},
    ) -> None:
        """A line that is searched again starts from its `earlier` answers, and what was `settled` at each place."""
        self._searcher, self._target, self._line, self._findings_of = searcher, target, line, findings_of
        self._answers = {answer.metric.name: answer for answer in earlier}
        self._settled, self._spans = settled, self._confirmed()
        own = {key for findings in settled.values() for key in findings}
        self._outer = {key: finding for key, finding in searcher.found.items() if key not in own}
        """An outer search, such as that of a package's releases, found these."""

    def update(self, answer: MetricResult) -> None:
        self._answers[answer.metric.name] = answer
        if (spans := self._confirmed()) == self._spans:
            return
        self._spans, found = spans, Findings()
        for culprit in culprits_from(self._searcher.executor, self._target, self._line, self._answers.values()):
            place = self._line.commits.index(culprit.commits[-1])
            found |= self._settled[place] if place in self._settled else self._findings_of(culprit)
        self._searcher.found = found or dict(self._outer)

    def _confirmed(self) -> set[Span]:
        return {(step.low, step.high) for answer in self._answers.values() for step in answer.steps}
