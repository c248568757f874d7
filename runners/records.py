"""What a bisection produces. These are stored and sent over the wire, so fields are only ever added, with defaults."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

from runners.comparison_records import Comparison
from runners.profile_records import Explanation, Profile

Verdict = Literal[
    "found",
    "no-change",
    "gradual",
    "too-noisy",
    "untestable",
    "budget-spent",
    "cancelled",
    "error",
    "compared",
    "measured",
]
"""A comparison ends as `compared`, `budget-spent`, `cancelled` or `error`. The first two come with a `Comparison`."""
Noun = Literal["commit", "release", "environment"]
"""What a search's candidates are. Where a field says "commit", it then holds a sha, a version, or a short name."""

VALUE = "value"
"""This names the one figure that `exit`, `number`, `time`, `memory`, `tensors` and `output` give."""
UNITS = {"time": "s", "memory": "bytes"}
"""This gives the unit of the figure named `VALUE`, by measure."""
MISSING = "missing"
"""This is the outcome of a metric that a run does not give."""
UNREADABLE = "unreadable output"
"""The signature of a run that is skipped because its output cannot be read."""
NEITHER = "like neither end"
"""The signature of a run that is skipped because it prints neither the good end's output nor the bad end's."""
CUT = "[Earlier output is left out.]"
UNFOLLOWED = "unfollowed figure"
"""The signature of a run that passes and prints a timing or a NaN, where only the exit status counts."""
DEPENDENCY_HINT = "The cause may be a dependency."
"""In a `next_step`, all that follows this sentence is for the command line."""
_FILES_NAMED = 8
_ITEMS_NAMED = 12
_SIDE_STAGES = ("ends", "trial", "companions", "submodules", "revert", "profile")


def end_of(output: str, characters: int) -> str:
    """The end of a command's output, for a log, which says so if it was cut."""
    return output if len(output) <= characters else f"{CUT}\n{output[-characters:]}"


def some_of(items: Sequence[str]) -> str:
    """The first few, for a sentence, and how many more there are."""
    more = len(items) - _ITEMS_NAMED
    return "; ".join(items[:_ITEMS_NAMED]) + (f"; and {more} more" if more > 0 else "")


def short(candidate: str) -> str:
    """The start of a sha. The name of any other candidate, such as a version, stays whole."""
    return candidate[:10] if re.fullmatch(r"[0-9a-f]{40,}", candidate) else candidate


def is_side_stage(stage: str) -> bool:
    """A side stage compares a few chosen trees. They are no range, and need not even be commits of the repository."""
    return stage.partition(" ")[0] in _SIDE_STAGES


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Meaning(Record):
    """What a metric's values are, as its first figure showed."""

    unit: str = ""
    higher_is_better: bool = False
    source: str = ""
    """The text that the first figure came from."""
    benchmark: str = ""
    """Under `number`, the harness's name for the benchmark that is followed."""
    slot: str = ""
    """Identifies a benchmark whose name may differ between runs."""


class Printed(Record):
    """What a run printed, with fixed words in place of its paths and the like."""

    lines: list[str] = []
    """These are its standard output and its warnings, or what the pattern chose."""
    log: list[str] = []
    """This is the rest of its standard error."""
    versions: list[str] = []
    """Its commit declares or installs these, and the commit that it is compared with does not."""


class Difference(Record):
    """The first few lines that one of two commits prints and the other does not."""

    old: str
    new: str
    before: list[str] = []
    after: list[str] = []
    more: int = 0
    """This many further lines differ."""
    counts: bool = True
    """Otherwise the lines were left out of the comparison."""

    @property
    def caption(self) -> str:
        ends = f"{short(self.old)} (-) and {short(self.new)} (+)"
        return f"What differs between {ends}:" if self.counts else f"Left out as incidental, between {ends}:"

    def lines(self) -> list[str]:
        more = [f"  and {self.more:,} more"] if self.more else []
        return [*(f"- {line}" for line in self.before), *(f"+ {line}" for line in self.after), *more]


class Observation(Record):
    """One build, run or profile. A bisection's observations, in order, are its whole state."""

    kind: Literal["build", "run", "profile"]
    commit: str
    outcome: Literal["ok", "skip", "crash", "timeout"]
    """A failed build is a `crash`. A pass/fail run is `ok` either way, with the value 1 for a failure."""
    seconds: float
    machine: str
    stage: str = "mainline"
    """The stage is the search that asked for this: the mainline's, a merged branch's, or the check by revert."""
    purpose: str = ""
    """The purpose is the search's own note of why it asked."""
    values: dict[str, float | str] = {}
    log: str = ""
    """The log is the end of the output, when something went wrong."""
    metric: str = VALUE
    """This metric's search asked for the observation. It is empty when none did."""
    signature: str = ""
    """The signature tells how a run crashed, so that one crash is not taken for another."""
    cached: bool = False
    """A cached build was there already."""
    warning: str = ""
    """One on each line."""
    legend: dict[str, Meaning] = {}
    """For each metric that this run was the first to give as a number. All later values are in the same unit."""
    incomparable: list[str] = []
    """Metrics that are left out of `values`, because they came in a unit that cannot be converted."""
    copy_number: int = 0
    """Runs in one copy of a build share this number. A run with 0 was made in no copy, and serves only as a hint."""
    warm_up: bool = False
    """It was the first run in its copy, and is no measurement."""
    runs_left: int = 0
    """This many more runs follow in the same copy. The search takes the median of a copy's runs as one reading."""
    position: int = 0
    """This is the commit's position in its stage's line, counted from the good end. Only charts read it."""
    profile: Profile | None = None
    """A profiled run has this, and no values. Its position is 0 for the earlier of two commits, and 1 for the later."""
    printed: Printed | None = None
    """Under `output`, the runs that others are compared with have this, and no values."""


def legend_of(observations: Sequence[Observation]) -> dict[str, Meaning]:
    return {name: meaning for seen in reversed(observations) for name, meaning in seen.legend.items()}


class Commit(Record):
    sha: str
    title: str
    author: str = ""
    pull_request: int | None = None
    """The number is as the commit's message gives it."""


class Point(Record):
    """All runs of one commit, for a chart."""

    commit: str
    position: int
    """The position is counted from the good end."""
    runs: int
    value: float | None
    """The value is the median, or the share of runs that failed. It is None for a commit that could not be tested."""


class Revert(Record):
    """The bad end with the culprit reverted."""

    outcome: Literal["restores", "partly", "no-effect", "unclear", "conflicts", "untestable"]
    value: float | None = None
    conflicts: list[str] = []
    """The files that prevented it. With another outcome, the tests and docs that were left as the bad end has them."""

    def conflicts_sentence(self, quote: Callable[[str], str]) -> str:
        """It is empty if there were no conflicts."""
        if not self.conflicts:
            return ""
        more = len(self.conflicts) - _FILES_NAMED
        files = ", ".join(map(quote, self.conflicts[:_FILES_NAMED])) + (f" and {more} more" if more > 0 else "")
        if self.outcome == "conflicts":
            return f"The conflicts are in {files}."
        return f"Tests and docs that conflict were left as they are: {files}."


class Rate(Record):
    """The share of runs that fail, over all the commits on one side of a step, with its 95 % interval."""

    share: float
    interval: tuple[float, float]

    def __str__(self) -> str:
        return f"{self.share:.0%} ({self.interval[0]:.0%} to {self.interval[1]:.0%})"


class Effect(Record):
    """A step in one metric."""

    metric: str = VALUE
    before: float | str
    after: float | str
    """`before` and `after` are levels, failure rates, or outcomes such as `pass` and `OOM`."""
    change: float | None = None
    interval: tuple[float, float] | None = None
    """This is the 95 % interval of `change`, or where there are `rates`, of the later rate less the earlier."""
    worse: bool = True
    runs: int = 0
    """The experiment behind these figures had this many runs, both sides together."""
    unit: str = ""
    rates: tuple[Rate, Rate] | None = None
    """For a failure, a crash or an outcome, these say how often it occurs before the step and after it."""

    def rates_sentence(self, differs: bool = False) -> str:
        """It is empty for a number."""
        if not self.rates:
            return ""
        verb = "differ from the good end" if differs else "fail"
        return f"Of the runs before it {self.rates[0]} {verb}, and from it on {self.rates[1]}."


class Moved(Record):
    """A package at two versions. A version is empty where the package is not installed."""

    name: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.name} {self.before or 'absent'} -> {self.after or 'absent'}"


class Package(Moved):
    """The release that makes a step, and the last one before it."""

    skipped: list[str] = []
    """These releases between the two are yanked or cannot be tested, so the change may have come with one of them."""
    together: list[Moved] = []
    """These had to move with it, and so cannot be told from it."""
    needs: list[Moved] = []
    """It makes the step only once these have moved too. Each has a finding of its own."""

    def sentences(self, quote: Callable[[str], str] = str) -> list[str]:
        """What a reader must know besides the two versions."""
        said: dict[str, Sequence[object]] = {
            "These lie between and could not be tested, so the change may have come with one of them": self.skipped,
            "These had to move with it, so the change may be in any of them": self.together,
            "Neither makes the step alone. It also takes": self.needs,
        }
        return [f"{what}: {some_of([quote(str(each)) for each in items])}." for what, items in said.items() if items]


class Finding(Record):
    """One step, and the commit behind it. `change` and `interval` are those of the first, and largest, effect."""

    commits: list[str]
    """There are several commits only when untestable neighbours hide the culprit."""
    merge: str | None = None
    change: float | None = None
    interval: tuple[float, float] | None = None
    confidence: float
    parent: str
    """The parent is the last commit before the step."""
    details: list[Commit] = []
    effects: list[Effect] = []
    doubtful: bool = False
    """A finding is doubtful when its commit touches only docs."""
    revert: Revert | None = None
    repository: str | None = None
    """This is the companion's name or the submodule's path, when `commits` are not the target repository's."""
    notes: list[str] = []
    explanation: Explanation | None = None
    undone_by: list[Commit] = []
    """For a step under `undone`, this commit took it back. There are several when they cannot be tested apart."""
    package: Package | None = None
    """A release is the cause. `commits` is then empty, unless the step was followed into the package's own commits, or
    a commit of the target brought the release in. With no commits, `parent` and `undone_by` hold versions.
    """


def moving(findings: Sequence[Finding], metric: str) -> list[Finding]:
    """The findings that a chart of this metric may mark."""
    return [each for each in findings if not each.effects or any(effect.metric == metric for effect in each.effects)]


class Progress(Record):
    """Where a running bisection stands."""

    activity: str
    fault: str = ""
    """The runner handed the job back because of this fault of its machine."""
    commits: int = 0
    """The line that is being searched has this many commits."""
    low: str | None = None
    high: str | None = None
    """The change most likely lies after `low`, and at or before `high`."""
    left: int = 0
    builds: int = 0
    runs: int = 0
    seconds: float = 0.0
    projected_seconds: float | None = None
    """The projection is for the whole bisection, once a build and some runs have been timed."""
    points: list[Point] = []
    warnings: list[str] = []
    stage: str = "mainline"
    suspect: str | None = None
    """This commit is more likely than not to be the culprit. It is not confirmed."""
    guesses: list[Commit] = []
    """Profiles or people point to these commits, the likeliest first. Nothing measured says so yet."""
    low_position: int = 0
    """This is the position of `low`, as an observation counts it. It may never have been measured."""
    source: str = ""
    """The text that the first figure came from."""
    repository: str | None = None
    """This is the companion's name or the submodule's path, when `low` and `high` are not the target repository's."""
    findings: list[Finding] = []
    """These steps are confirmed so far, and stand if the search is stopped."""
    noun: Noun = "commit"
    leads: list[str] = []
    """If the search is stopped now, these warnings name the steps that were confirmed and are not among `findings`."""

    @model_validator(mode="before")
    @classmethod
    def _without_a_side_stages_range(cls, fields: Any) -> Any:
        """This also mends what older runners send, and what older servers stored."""
        if isinstance(fields, dict) and is_side_stage(str(fields.get("stage"))):
            of_a_range = ("commits", "low", "high", "left", "low_position", "suspect")
            return {name: value for name, value in fields.items() if name not in of_a_range}
        return fields

    @property
    def range_left(self) -> tuple[str, str] | None:
        return (self.low, self.high) if self.low and self.high else None


class Result(Record):
    """A bisection's ending, as `--json` writes it."""

    verdict: Verdict
    builds: int = 0
    runs: int = 0
    findings: list[Finding] = []
    """The oldest finding comes first."""
    undone: list[Finding] = []
    """A later commit took these steps back, so they are not among `findings`."""
    reason: str = ""
    next_step: str = ""
    """`reason` and `next_step` are plain sentences, which may quote foreign text."""
    good: str = ""
    bad: str = ""
    commits: int = 0
    noun: Noun = "commit"
    seconds: float = 0.0
    metric: str = VALUE
    unit: str = ""
    source: str = ""
    """The text that the first figure of `metric` came from."""
    pass_fail: bool = False
    points: list[Point] = []
    """The points are those of `metric`, oldest first."""
    range_left: tuple[str, str] | None = None
    repository: str | None = None
    """This is the companion's name or the submodule's path, when `range_left` is not in the target repository."""
    ruled_out: float | None = None
    """With `no-change`, the ends differ by less than this share."""
    runs_needed: int | None = None
    """With `too-noisy`, about this many runs would be needed."""
    machine: dict[str, str] = {}
    """This describes the machine that measured: its name, its CPU, and any GPU's model, driver and clocks."""
    warnings: list[str] = []
    log: str = ""
    comparison: Comparison | None = None
    """This answers the question `compare`. `reason` then sums it up in a sentence."""
    environment: dict[str, str] = {}
    """With `measured`, this has the system, and the version of each package that the commit ran with."""
    printed: list[Difference] = []
    """Under `output`, how the ends' outputs differ. If that comes about in several steps, those follow."""
    unresolved: bool = False
    """With `found`, `range_left` may hold a further step, which no more time would settle."""

    @property
    def cut_short(self) -> bool:
        """The budget ran out, perhaps after a first finding, with more to search."""
        return self.verdict == "budget-spent" or bool(self.findings and self.range_left and not self.unresolved)

    def keeping(self, progress: Progress | None) -> "Result":
        """A search that was cancelled, or broke, still has what its last progress had confirmed and narrowed."""
        if progress is None or self.verdict not in ("cancelled", "error") or self.findings:
            return self
        if not progress.findings:
            left = {"range_left": progress.range_left, "repository": progress.repository}
            return self.model_copy(update={**left, "warnings": self.warnings or progress.leads})
        warnings = self.warnings or [*progress.leads, *progress.warnings]
        kept: dict[str, object] = {"findings": progress.findings, "warnings": warnings}
        for effect in progress.findings[0].effects[:1]:
            are_rates = bool(effect.rates) and not isinstance(effect.after, str)
            kept |= {"metric": effect.metric, "unit": effect.unit, "pass_fail": are_rates}
        return self.model_copy(update=kept)
