"""The `issues:` section of the config."""

from pydantic import Field

from runners.records import Verdict
from runners.typed import Names, Typed


class IssuesConfig(Typed):
    """What the bot does with regression issues."""

    labels: Names = Field(
        ["regression", "torchbench-perf-report"], description="Labels that make the bot read an issue, in any case."
    )
    start_on_label: bool = Field(
        False, description="Let such a label, applied by someone who can write, start a benchmark of the config."
    )
    verdict_labels: dict[Verdict, str] = Field(
        {"found": "bisected"}, description="The label that each verdict puts on the issue."
    )
