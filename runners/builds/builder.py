"""The steps of one build, in a given folder: `src`, `env` and `companions/NAME`."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from runners.builds import environment
from runners.builds.checkout import Checkouts
from runners.builds.compilers import through_ccache
from runners.builds.downloads import data_folder
from runners.builds.keys import key_of
from runners.builds.sandbox import Sandbox
from runners.builds.shadow import hiding_installed_copy
from runners.builds.submodules import Repository, Submodules
from runners.builds.types import BuildOutcome, Revision
from runners.errors import InputError
from runners.git import git
from runners.host import Host, Source
from runners.process import Finished, clean_environment
from runners.spec import Benchmark
from runners.units import format_duration

_LOG_LENGTH = 4000
_STEERS_A_BUILD = re.compile(
    r"CC|CXX|FC|\w*FLAGS|(USE|BUILD|CMAKE|TORCH|CUDA)_(?!VISIBLE_DEVICES|BUILD_PARALLEL_LEVEL|ID$|NUMBER$)\w+"
    r"|DEBUG|REL_WITH_DEB_INFO|BLAS|CPATH|(LD_)?LIBRARY_PATH|PYTHONPATH"
)


class Builder:
    def __init__(
        self,
        root: Path,
        sandbox: Sandbox,
        benchmark: Benchmark,
        host: Host,
        source: Source,
        mirror: Path,
        companion_mirrors: Mapping[str, Path],
    ) -> None:
        self._root = root
        self._sandbox = sandbox
        self._benchmark = benchmark
        self._host = host
        self._companion_mirrors = companion_mirrors
        self._env = {**clean_environment(), **benchmark.env}
        self._python = environment.find_python({**self._env, **host.env})
        self.target = Repository(mirror, source.url)
        self.submodules = Submodules(root / "submodules", source)

    def key(self) -> str:
        """Of all that decides what a commit's build gives, as far as it can be known."""
        recipe = self._benchmark
        return key_of(
            recipe.model_dump(include={"build", "incremental", "submodules", "env"}),
            [(name, companion.build) for name, companion in recipe.companions.items()],
            data_folder(recipe.downloads, self._root).name,
            {name: value for name, value in {**self._env, **self._host.env}.items() if _STEERS_A_BUILD.fullmatch(name)},
            asdict(self._python),
            [module.read_text() for module in sorted(environment.INJECTED.glob("*.py"))],
            self._host.wrap,  # It may name a container, and code that ran without one must not get in.
        )

    def environment(self, revision: Revision, folder: Path) -> dict[str, str]:
        """The variables for a build or a run of `revision`, which lies in `folder`."""
        moment = _commit_time(self.target.mirror, revision.commit)
        companions = {
            f"FIRSTBAD_COMPANION_{re.sub(r'[.-]', '_', name).upper()}": str(folder / "companions" / name)
            for name, _ in revision.companions
        }
        return {
            **environment.activate({**self._env, **self._host.env}, folder / "env", self._python),
            **self._sandbox.environment(),
            **companions,
            "FIRSTBAD_CHECKOUT": str(folder / "src"),
            "FIRSTBAD_COMMIT": revision.commit,
            "FIRSTBAD_COMMIT_DATE": f"{moment:%Y%m%d}",
            "FIRSTBAD_COMMIT_TIME": f"{moment:%Y-%m-%dT%H:%M:%SZ}",
            "FIRSTBAD_DATA": str(data_folder(self._benchmark.downloads, self._root)),
        }

    def build(self, revision: Revision, folder: Path, notes: Path) -> BuildOutcome:
        """One attempt. `notes` is a folder of our own that lasts as long as `folder` does."""
        started = time.monotonic()
        try:
            self.lay_out(revision, folder, notes)
        except InputError as error:
            return BuildOutcome(False, time.monotonic() - started, str(error))
        env = self.environment(revision, folder)
        if self._benchmark.incremental:
            env = through_ccache(env, links=self._root / "compilers", store=self._sandbox.path / "ccache", tree=folder)
        deadline = time.monotonic() + self._benchmark.build_timeout
        for step, line, checkout in self._steps(revision, folder):
            with hiding_installed_copy(checkout, folder / "env", self._python, env) as variables:
                self._sandbox.share(folder / "env")
                done = self._sandbox.shell(line, checkout, variables, deadline - time.monotonic())
            if done.code or done.timed_out:
                return BuildOutcome(False, time.monotonic() - started, self.log(step, done), timed_out=done.timed_out)
        return BuildOutcome(True, time.monotonic() - started)

    def lay_out(self, revision: Revision, folder: Path, notes: Path) -> None:
        checkouts = Checkouts(self._sandbox, self.submodules if self._benchmark.submodules else None, notes)
        checkouts.write(self.target, revision.commit, folder / "src", dict(revision.submodules))
        for name, commit in revision.companions:
            companion = Repository(self._companion_mirrors[name], self._companion_url(name))
            checkouts.write(companion, commit, folder / "companions" / name, {})
        environment.create(folder / "env", self._python)
        self._sandbox.share(folder)

    def log(self, step: str, done: Finished) -> str:
        limit = format_duration(self._benchmark.build_timeout)
        ending = f"did not end within {limit}" if done.timed_out else f"exited with {done.code}"
        output = [text.strip()[-_LOG_LENGTH // 2 :] for text in (done.stdout, done.stderr)]
        return "\n".join(filter(None, [*output, f"{step} {ending}."]))

    def _steps(self, revision: Revision, folder: Path) -> Iterator[tuple[str, str, Path]]:
        recipe = self._benchmark
        if revision.prebuilt:
            yield "The prebuilt command", recipe.prebuilt or "false", folder / "src"
        elif recipe.build:
            yield "The build", recipe.build, folder / "src"
        for name, companion in recipe.companions.items():
            if companion.build and name in dict(revision.companions):
                yield f"The build of {name}", companion.build, folder / "companions" / name

    def _companion_url(self, name: str) -> str:
        repo = self._benchmark.companions[name].repo
        return str(Path(repo).resolve()) if Path(repo).exists() else repo


@cache
def _commit_time(mirror: Path, commit: str) -> datetime:
    return datetime.fromtimestamp(int(git(mirror, "log", "-1", "--format=%ct", commit, "--")), UTC)
