"""How long a draft of a long release takes from git alone, and how many requests it sends to GitHub.

    python -m benchmarks.draft [--commits 5000]

The history is generated: a merge bot's commits of one to eight files, some reverted, relanded or backported.
The peer is the floor of a script that calls git three times a commit, as PyTorch's does, timed on a sample.
"""

import argparse
import csv
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bot.standin import StandIn
from runners.git import git

NAME = "acme/widgets"
VERBS = ("Fix", "Speed up", "Add support for", "Refactor", "Document", "Change")
SAMPLE = 100


def _commit(branch: str, at: int, message: str, files: dict[str, str]) -> str:
    """One commit for `git fast-import`."""
    head = f"commit refs/heads/{branch}\ncommitter Ada <ada@example.com> {1_700_000_000 + at} +0000\n"
    changes = "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    return f"{head}data {len(message)}\n{message}\n{changes}\n"


def generate(repo: Path, commits: int, github: StandIn) -> int:
    """Returns how many rows must be skipped."""
    dice = random.Random(0)
    paths = [f"src/part{n % 40}/folder{n % 400}/file{n}.py" for n in range(10_000)]
    stream = [_commit("main", 0, "Start", dict.fromkeys(paths, "0\n")), "reset refs/heads/v1\nfrom refs/heads/main\n\n"]
    landed = skipped = 0
    while landed < commits:
        title, files = f"{dice.choice(VERBS)} thing {landed}", dice.sample(paths, dice.randint(1, 8))
        number = github.record_pull(NAME, title, files, labels=[f"release notes: {files[0].split('/')[1]}"])
        subject, text = f"{title} (#{number})", dict.fromkeys(files, f"{number}\n")
        message = (
            f"{subject}\n\n{'Why it is so. ' * 60}\n\nPull Request resolved: https://github.com/{NAME}/pull/{number}"
        )
        steps, draw = [(message, text)], dice.random()
        if draw < 0.05 and landed + 3 <= commits:
            steps += [(f'Revert "{subject}"', dict.fromkeys(files, "0\n")), (message, text)][: dice.randint(1, 2)]
            skipped += 2
        elif draw > 0.98:
            stream.append(_commit("v1", landed, message, text))
            skipped += 1
        stream += [_commit("main", landed + 1, *step) for step in steps]
        landed += len(steps)
    git(repo, "init", "--quiet", "--bare", "--initial-branch=main")
    git(repo, "fast-import", "--quiet", stdin="".join(stream))
    return skipped


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Wall time, and the CPU time of the processes that `work` started."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, before = time.perf_counter(), cpu()
    work()
    return time.perf_counter() - wall, cpu() - before


def three_calls_a_commit(repo: Path, shas: list[str]) -> None:
    for sha in shas:
        git(repo, "log", "-1", "--format=%s", sha)
        git(repo, "log", "-1", "--format=%b", sha)
        git(repo, "diff-tree", "--no-commit-id", "--name-only", "-r", sha)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--commits", type=int, default=5000)
    commits = parser.parse_args().commits
    with tempfile.TemporaryDirectory() as scratch, StandIn() as github:
        home, repo = Path(scratch), Path(scratch, "repo")
        repo.mkdir()
        github.add_repository(NAME)
        planted = generate(repo, commits, github)

        def run(label: str, out: str, token: str = "") -> float:
            command = [sys.executable, "-m", "bot", "notes", "draft", "--repo", str(repo), "v1", "main", "--out", out]
            env = os.environ | {"HOME": scratch, "GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": token}
            asked = len(github.requests())
            wall, cpu = timed(lambda: subprocess.run(command, cwd=home, env=env, check=True, stdout=subprocess.DEVNULL))
            print(f"{label:<34}{wall:>8.1f}{cpu:>8.1f}{len(github.requests()) - asked:>10}")
            return cpu

        print(f"{f'{commits:,} commits':<34}{'wall s':>8}{'CPU s':>8}{'requests':>10}")
        ours = run("From git alone", "alone")
        for page in (home / "alone").glob("*.md"):
            page.write_text(page.read_text().replace("Fix thing", "Mend thing"))
        run("Again, over edited pages", "alone")
        run("With a token", "fetched", github.personal_token())
        run("Again, from the cache", "fetched", github.personal_token())

        sample = git(repo, "rev-list", f"--max-count={SAMPLE}", "main").split()
        peer = timed(lambda: three_calls_a_commit(repo, sample))[1] * commits / len(sample)
        print(f"Three git calls a commit would take {peer:.1f} CPU s, {peer / ours:.1f} times the whole draft.")
        with (home / "fetched" / "commitlist.csv").open(newline="") as file:
            skipped = sum(row["category"] == "skip" for row in csv.DictReader(file))
        print(f"Rows skipped: {skipped}, of {planted} planted.")
        if skipped != planted:
            sys.exit(1)


if __name__ == "__main__":
    main()
