"""The operators of a set of files, and what could not be read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from runners.schemas.declarations import Declaration, UnreadableFile, declarations
from runners.schemas.model import Schema
from runners.schemas.parser import SchemaError, parse_schema

SIZE_LIMIT = 16 * 2**20
_LEADING_NAME = re.compile(r"\s*(\w+::)?(\w+(?:\.\w+)?)")


@dataclass(frozen=True)
class Operator:
    schema: Schema
    path: str
    line: int


@dataclass(frozen=True)
class Problem:
    kind: Literal["duplicate", "unparsable", "unreadable", "computed"]
    """`unreadable` is a whole file. `computed` is no mistake: only the compiler knows that schema."""
    path: str
    line: int
    name: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


@dataclass
class Catalogue:
    operators: dict[str, Operator] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    @property
    def mistakes(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.kind != "computed"]


def read_catalogue(files: Iterable[tuple[str, bytes]]) -> Catalogue:
    """`files` are paths with their content. Of an operator that is declared twice, the first counts."""
    catalogue = Catalogue()
    for path, content in files:
        try:
            if len(content) > SIZE_LIMIT:
                raise UnreadableFile(1, f"larger than {SIZE_LIMIT // 2**20} MiB")
            for declaration in declarations(path, content):
                _add(catalogue, path, declaration)
        except UnreadableFile as error:
            catalogue.problems.append(Problem("unreadable", path, error.line, "", str(error)))
    return catalogue


def _add(catalogue: Catalogue, path: str, declaration: Declaration) -> None:
    line = declaration.line
    if not declaration.complete:
        name = _guess_name(declaration)
        message = f"skipped {name or 'an operator'}, whose schema only the compiler knows"
        catalogue.problems.append(Problem("computed", path, line, name, message))
        return
    try:
        schema = parse_schema(declaration.text, declaration.namespace)
    except SchemaError as error:
        name = _guess_name(declaration)
        message = f"cannot parse {name or 'the schema'}: {error}"
        catalogue.problems.append(Problem("unparsable", path, line, name, message))
        return
    operator = Operator(schema, path, line)
    first = catalogue.operators.setdefault(schema.name, operator)
    if first is not operator:
        message = f"duplicate of {schema.name}, first declared at {first.path}:{first.line}"
        catalogue.problems.append(Problem("duplicate", path, line, schema.name, message))


def _guess_name(declaration: Declaration) -> str:
    match = _LEADING_NAME.match(declaration.text[:200])
    if match is None:
        return ""
    return (match[1] or (f"{declaration.namespace}::" if declaration.namespace else "")) + match[2]
