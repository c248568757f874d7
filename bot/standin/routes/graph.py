"""The GraphQL endpoint: queries are really executed, over the part of GitHub's schema in `schema.graphql`."""

import functools
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import graphql

from bot.standin.model import Json
from bot.standin.nodes import FieldError, root
from bot.standin.routing import Call, Routes

routes = Routes()


@functools.cache
def schema() -> graphql.GraphQLSchema:
    return graphql.build_schema(files("bot.standin").joinpath("schema.graphql").read_text())


@functools.lru_cache(maxsize=64)
def _checked(query: str) -> tuple[graphql.DocumentNode, list[graphql.GraphQLError]]:
    document = graphql.parse(query)
    return document, graphql.validate(schema(), document)


@routes.on("POST /graphql", "token")
def execute(call: Call) -> Json:
    def resolve(source: Json, info: graphql.GraphQLResolveInfo[None], **arguments: Any) -> Any:
        if info.field_name == call.failing_field:
            raise FieldError("RESOURCE_LIMITS_EXCEEDED", "Resource limits for this query exceeded.")
        value: Callable[..., Any] | Any = source[info.field_name]
        return value(**arguments) if callable(value) else value

    try:
        document, errors = _checked(call.text("query", 2**20))
    except graphql.GraphQLSyntaxError as error:
        errors = [error]
    if errors:
        return {"errors": [error.formatted for error in errors]}
    variables = call.body.get("variables")
    result = graphql.execute(schema(), document, root(call), variable_values=variables, field_resolver=resolve)
    assert isinstance(result, graphql.ExecutionResult)
    return {"data": result.data, **({"errors": list(map(_error, result.errors))} if result.errors else {})}


def _error(error: graphql.GraphQLError) -> Json:
    cause = error.original_error
    if isinstance(cause, FieldError):
        return {"type": cause.kind, **error.formatted}
    if cause and not isinstance(cause, graphql.GraphQLError):
        raise cause
    return dict(error.formatted)
