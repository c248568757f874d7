"""Reporting to a server of an earlier release, which drops fields that it does not know and refuses such values."""

from runners.agent.abilities import Abilities, Gap, gaps
from runners.records import Observation, Progress, Result


class Abridger:
    """Fits one assignment's records to what its server can store. It changes nothing that the server knows."""

    def __init__(self, server: Abilities) -> None:
        self._server = server
        self._lost_something = False

    def observation(self, observation: Observation) -> Observation | None:
        """Return None for one that the server would refuse.

        Once the server has missed anything, what it stores could be misread when it is handed out again. From then on
        observations are sent as another machine's, so that they serve only as hints.
        """
        missing = gaps(self._server, observation, "observations.*")
        self._lost_something |= bool(missing)
        if any(gap.value for gap in missing):
            return None
        if self._lost_something:
            return observation.model_copy(update={"machine": f"{observation.machine} (abridged)"})
        return observation

    def progress(self, progress: Progress) -> Progress:
        refused = any(gap.value for gap in gaps(self._server, progress, "progress"))
        return Progress(activity=progress.activity) if refused else progress

    def result(self, result: Result) -> Result:
        """One that the server would refuse becomes an error that quotes its verdict and commits."""
        missing = gaps(self._server, result, "result")
        if Gap("result.unresolved") in missing:  # It would take the range for one that the budget left.
            result = result.model_copy(update={"range_left": None})
        refused = [f"{gap.path}={gap.value:.60}" for gap in missing if gap.value]
        if not refused:
            return result
        commits = "".join(f" {commit}" for finding in result.findings for commit in finding.commits)
        return Result(
            verdict="error",
            reason=f"The server is older than this runner, and cannot store its result ({', '.join(refused[:5])})."
            f" That was: {result.verdict}{commits}.",
            next_step="Upgrade the server.",
            **result.model_dump(include={"good", "bad", "commits", "builds", "runs", "seconds"}),
        )
