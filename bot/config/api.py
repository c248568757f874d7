"""The `api:` section of the config."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from runners.typed import Typed

_Paths = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class ApiConfig(Typed):
    """Where the repository declares its operators, and which of them its benchmarks exercise."""

    schemas: _Paths = Field([], description="Patterns of the YAML and C++ files that declare operators.")
    coverage: _Paths = Field([], max_length=20, description="Paths of API coverage logs in the repository.")
