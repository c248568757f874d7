"""How a project is built."""

from pydantic import Field

from runners.typed import Typed


class Companion(Typed):
    """A repository that follows the target commit's time, and is built after it."""

    repo: str = Field(description="`OWNER/NAME` in a repository's config; a path or URL on the command line.")
    ref: str = Field("HEAD", description="The branch whose last commit at the target's date is used.")
    build: str | None = Field(None, description="Builds and installs the companion into the commit's environment.")


class Download(Typed):
    """An input or expected output that is fetched once, before the first run."""

    url: str
    sha256: str
    path: str | None = Field(None, description="Its place under `$FIRSTBAD_DATA`. `x/y.tgz` unpacks to `x/y`.")


class Recipe(Typed):
    build: str | None = Field(None, description="A shell line that builds a commit, in its own environment.")
    incremental: bool = Field(False, description="Build every commit in one tree, and keep what each installs.")
    prebuilt: str | None = Field(None, description="A shell line that installs a ready binary of a commit, if any.")
    companions: dict[str, Companion] = {}
    downloads: list[Download] = []
