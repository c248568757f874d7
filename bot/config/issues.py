"""The `issues:` section of the config."""

from pydantic import Field

from runners.records import Verdict
from runners.typed import Typed


class IssuesConfig(Typed):
    """What the bot does with regression issues."""

    verdict_labels: dict[Verdict, str] = Field(
        {"found": "bisected"}, description="The label that each verdict puts on the issue."
    )
