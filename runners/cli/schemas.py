"""`firstbad schemas`: operator schemas, read from source."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from runners.errors import InputError
from runners.schemas import netron
from runners.schemas.catalogue import Catalogue
from runners.schemas.declarations import CPP_SUFFIXES, YAML_SUFFIXES
from runners.schemas.diff import SchemaDiff, compare
from runners.schemas.sources import read_commit, read_paths

_FILE = click.Path(dir_okay=False, path_type=Path)
_NOTHING_FOUND = "no operator schemas in {}; give a native_functions.yaml, a C++ file of registrations or a source tree"
_path_option = click.option(
    "--path", "patterns", multiple=True, metavar="PATTERN", help="In a tree or at a ref, read only these files."
)


@click.group()
def schemas() -> None:
    """Read and compare operator schemas, without torch or a build."""


@schemas.command()
@click.argument("sources", metavar="FILE_OR_TREE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--update", type=_FILE, help="Bring the operators that this Netron metadata file lists up to date.")
@click.option("--output", "-o", type=_FILE, help="Write here, not to standard output or over the --update file.")
@_path_option
def dump(sources: tuple[Path, ...], update: Path | None, output: Path | None, patterns: tuple[str, ...]) -> None:
    """Write the operators of YAML files, C++ registrations or source trees in Netron's layout.

    A duplicate or unparsable schema is reported with its file and line. The others are written, and the exit status
    is 2.
    """
    catalogue = read_paths(sources, patterns)
    _report(catalogue)
    if not catalogue.operators:
        raise InputError(_NOTHING_FOUND.format(", ".join(map(str, sources))))
    found = {name: operator.schema for name, operator in catalogue.operators.items()}
    if update:
        entries, stale = netron.update(netron.read_metadata(update.read_bytes(), str(update)), found)
        for name in stale:
            click.echo(f"{update}: {name} has no schema in the sources; its entry is kept", err=True)
    else:
        entries = netron.describe(found)
    target = output or update or Path("-")
    target.parent.mkdir(parents=True, exist_ok=True)
    with click.open_file(target, "wb", atomic=target.is_file()) as stream:
        stream.write(netron.render(entries).encode(errors="backslashreplace"))
    if catalogue.mistakes:
        raise InputError("the declarations above were left out")


@schemas.command()
@click.argument("old")
@click.argument("new")
@click.option("--repo", type=click.Path(exists=True, file_okay=False, path_type=Path), help="OLD and NEW are its refs.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--public", is_flag=True, help="Leave out operators whose name starts with an underscore.")
@click.option("--check", is_flag=True, help="Exit with 1 when an operator is broken or removed.")
@_path_option
def diff(
    old: str, new: str, repo: Path | None, as_json: bool, public: bool, check: bool, patterns: tuple[str, ...]
) -> None:
    """List the operators that were added, removed, broken or compatibly changed between two files, trees or refs.

    The exit status is 2 when a declaration that could not be read may hide a change.
    """
    before, after = (_read(side, repo, patterns) for side in (old, new))
    _report(before, f"{old}:" if repo else "")
    _report(after, f"{new}:" if repo else "")
    if not before.operators and not after.operators:
        raise InputError(_NOTHING_FOUND.format(f"{old} or {new}"))
    result = compare(before, after).public() if public else compare(before, after)
    click.echo(json.dumps(asdict(result), indent=2) if as_json else _in_words(result))
    if any(problem.kind != "computed" for problem in result.problems):
        raise InputError("the declarations above were not compared")
    if check and (result.breaking or result.removed):
        raise SystemExit(1)


def _read(side: str, repo: Path | None, patterns: tuple[str, ...]) -> Catalogue:
    if repo:
        return read_commit(repo, side, patterns)
    if not Path(side).exists():
        raise InputError(f"{side}: no such file or folder; to compare refs, add --repo PATH")
    catalogue = read_paths([Path(side)], patterns)
    # A source may be empty, but another kind of file would pass for the removal of every operator.
    if not catalogue.operators and Path(side).is_file() and not side.endswith(YAML_SUFFIXES + CPP_SUFFIXES):
        raise InputError(_NOTHING_FOUND.format(side))
    return catalogue


def _report(catalogue: Catalogue, prefix: str = "") -> None:
    for problem in catalogue.problems:
        click.echo(f"{prefix}{problem}", err=True)


def _in_words(result: SchemaDiff) -> str:
    lines = []
    groups = {"Broken": result.breaking, "Removed": result.removed, "Added": result.added}
    for title, changes in (groups | {"Compatibly changed": result.compatible}).items():
        lines += [f"{title} ({len(changes)})"] if changes else []
        for change in changes:
            lines.append(f"  {change.name}: {change.reason}")
            lines += [f"    {sign} {text}" for sign, text in (("-", change.old), ("+", change.new)) if text]
    return "\n".join(lines) or "No operator changed."
