"""The `issues:` section of the config."""

from typing import Annotated

from pydantic import Field

from runners.history.versions import ONE_OR_MANY
from runners.records import Verdict
from runners.typed import Typed


class IssuesConfig(Typed):
    """What the bot does with regression issues."""

    labels: Annotated[list[str], ONE_OR_MANY] = Field(
        ["regression", "torchbench-perf-report"], description="Labels that make the bot read an issue, in any case."
    )
    start_on_label: bool = Field(
        False, description="Let such a label, applied by someone who can write, start a benchmark of the config."
    )
    verdict_labels: dict[Verdict, str] = Field(
        {"found": "bisected"}, description="The label that each verdict puts on the issue."
    )
