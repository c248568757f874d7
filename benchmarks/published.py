"""Drafts from git alone, scored against the notes that real projects published.

    python -m benchmarks.published CLONES [NAME...] [--show]

CLONES holds a clone of each project of `published.toml`, in a folder named as its repository is.

A published change is a pull request that a published bullet names, or the bullet itself when it names none of the
range. The published notes are read here, and not by the product's reader.
"""

import argparse
import csv
import os
import re
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bot.notes.drafting.draft import DraftRequest, draft
from bot.notes.drafting.history_rows import history_rows
from bot.notes.learning.train import train
from runners.git import git

SETTINGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
HEADING = re.compile(r"^#+ +(.+)$|^(\S.*)\n[-~=^]{4,}$", re.MULTILINE)
BULLET = re.compile(r"^[-*+] (.*(?:\n+ +.*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Bullet:
    heading: str
    text: str

    @property
    def words(self) -> set[str]:
        lead = re.sub(r"https?://\S+|:[\w:]+:(?=`)|<[^>]*>", "", self.text.partition("\n\n")[0])
        return set(re.findall(r"[a-z]{2,}", lead.lower()))

    @property
    def numbers(self) -> set[str]:
        return set(re.findall(r"(?:#|:pull:`|/pull/)(\d+)", self.text))

    def reads_like(self, other: "Bullet") -> bool:
        return 2 * len(self.words & other.words) >= 0.7 * (len(self.words) + len(other.words))


def bullets(page: str) -> list[Bullet]:
    _, *parts = HEADING.split(page)
    sections = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return [
        Bullet((hashed or underlined).strip(), text)
        for hashed, underlined, body in sections
        for text in BULLET.findall(body)
    ]


def published(repo: Path, release: dict) -> list[Bullet]:
    page = git(repo, "show", f"{release.get('notes_at', release['new'])}:{release['notes']}")
    start = page.index(release["heading"])
    found = bullets(page[start : page.index(release["next_heading"], start)])
    return [each for each in found if each.heading != release.get("omit")]


def is_right(drafted: Bullet, truth: Bullet) -> bool:
    """A bullet must stand under the published heading, or under its counterpart among ours. Emoji do not count."""
    right = [truth.heading, *SETTINGS["sections"].get(truth.heading.lower(), [])]
    drafted_words, *right_words = (re.findall(r"(?<![:\w])\w+", each.lower()) for each in (drafted.heading, *right))
    return drafted_words in right_words


def unmentioned(out: Path) -> int:
    """Count the commits that have no bullet, are joined to none, and are not in the report."""
    told = (out / "notes.md").read_text() + (out / "report.txt").read_text()
    numbers = set(re.findall(r"#(\d+)", told))
    with (out / "commitlist.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if not row["merge_into"]]
    return sum(row["pr_link"].rpartition("/")[2] not in numbers and row["commit_hash"][:7] not in told for row in rows)


def score(truths: list[Bullet], out: Path, show: bool) -> str:
    drafted = bullets((out / "notes.md").read_text())
    in_range = set(re.findall(r"/pull/(\d+),", (out / "commitlist.csv").read_text()))
    reported = set(re.findall(r"#(\d+)", (out / "report.txt").read_text()))
    changes = [(truth, number) for truth in truths for number in sorted(truth.numbers & in_range) or [None]]
    right = unlisted = silent = 0
    used = set()
    for truth, number in changes:
        found = [each for each in drafted if (f"[#{number}](" in each.text if number else each.reads_like(truth))]
        used.update(found)
        placed = any(is_right(each, truth) for each in found)
        right += placed
        unlisted += not found
        silent += not found and reported.isdisjoint([number] if number else truth.numbers)
        if show and not placed:
            print(f"  {truth.heading} -> {[each.heading for each in found]}: #{number} {truth.text[:90]!r}")
    extra = [each for each in drafted if each not in used]
    for each in extra if show else []:
        print(f"  to delete, in {each.heading}: {each.text[:90]!r}")
    return (
        f"bullets {len(drafted)}, published {len(truths)}; in the right section {right} of {len(changes)}"
        f" ({right / len(changes):.0%}); to delete {len(extra)}; not listed {unlisted}, nor reported {silent}"
        f"; commits mentioned nowhere {unmentioned(out)}"
    )


def run(repo: Path, release: dict, folder: Path, show: bool) -> None:
    """Where the changelog is written at the release, the draft may not read it, and the model ends before it."""
    old, new, truths = release["old"], release["new"], published(repo, release)
    if "prepared_by" in release:
        drafts = {"at the tag": (new, {}), "before the release's own commit": (f"{release['prepared_by']}^", {})}
    else:
        config, model = folder / "config.yml", folder / "model.json"
        config.write_text("notes: {changelogs: []}")
        model.write_bytes(train(history_rows(repo, old, None)).dumps())
        drafts = {"rules alone": (new, {"config": config}), "with a model": (new, {"config": config, "model": model})}
    for name, (end, options) in drafts.items():
        draft(DraftRequest(repo, old, end, folder / name, github=release["repository"], **options))
        print(f" {name}: {score(truths, folder / name, show)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("names", nargs="*", help="the projects to score; the default is all")
    parser.add_argument("--show", action="store_true", help="print each mistake")
    arguments = parser.parse_args()
    csv.field_size_limit(2**30)
    os.environ.pop("GITHUB_TOKEN", None)
    for release in SETTINGS["releases"]:
        name = release["repository"].partition("/")[2]
        if name in arguments.names or not arguments.names:
            print(f"{name} {release['old']}..{release['new']}" + ", set aside" * release.get("set_aside", False))
            with tempfile.TemporaryDirectory() as folder:
                os.environ["HOME"] = folder  # The drafter would find a token in ~/.ghstackrc.
                run(arguments.clones / name, release, Path(folder), arguments.show)


if __name__ == "__main__":
    main()
