"""The API's description, made from the definitions that serve it."""

from collections.abc import Sequence
from typing import Any

import msgspec

from hmsync import __version__
from hmsync.web.errors import ErrorBody
from hmsync.web.requests import Audience, Nothing
from hmsync.web.routing import Route

Json = dict[str, Any]


def describe_api(routes: Sequence[Route]) -> Json:
    answers = [ErrorBody, *(route.response for route in routes)]
    bodies = [route.request for route in routes if _takes_json(route)]
    shapes = [*answers, *bodies]
    references, schemas = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    schema_of = dict(zip(shapes, references, strict=True))
    # Answers always hold every field, also those that have a default.
    for name in msgspec.json.schema_components(answers)[1]:
        schemas[name]["required"] = list(schemas[name]["properties"])
    paths: dict[str, Json] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schema_of)
    return {
        "openapi": "3.1.0",
        "info": {"title": "hmsync", "version": __version__},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schema_of: dict[Any, Json]) -> Json:
    operation: Json = {
        "operationId": route.name,
        "summary": route.function.__doc__,
        "parameters": [
            *(_parameter(name, "path", {"type": "string"}, True) for name in route.path_fields),
            *([] if route.has_body else _query_parameters(route.request)),
            *(_query_parameters(Audience) if route.for_users else []),
        ],
        "responses": {
            "200": {"description": "Done.", "content": _json(schema_of[route.response])},
            "default": {"description": "Not done.", "content": _json(schema_of[ErrorBody])},
        },
    }
    if _takes_json(route):
        operation["requestBody"] = {"required": True, "content": _json(schema_of[route.request])}
    return operation


def _takes_json(route: Route) -> bool:
    return route.has_body and route.request is not Nothing


def _query_parameters(shape: type[msgspec.Struct]) -> list[Json]:
    schema = msgspec.json.schema_components([shape])[1][shape.__name__]
    return [
        _parameter(name, "query", field, name in schema["required"])
        for name, field in schema["properties"].items()
    ]


def _parameter(name: str, place: str, schema: Json, required: bool) -> Json:
    return {"name": name, "in": place, "required": required, "schema": schema}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
