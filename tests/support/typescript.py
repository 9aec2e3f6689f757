"""Writes the JavaScript client's models from the OpenAPI description.

Run `python -m tests.support.typescript` after changing what a route takes or returns.
"""

import json

from hmsync.web.openapi import describe_api
from hmsync.web.routes import ROUTES
from tests.support.paths import CHECKOUT

PACKAGE = CHECKOUT / "client" / "hmsync" / "web" / "javascript"
MODELS = PACKAGE / "models.d.ts"

_HEADING = "// Generated from the OpenAPI description by `python -m tests.support.typescript`.\n"
_PLAIN = {"integer": "number", "number": "number", "string": "string", "boolean": "boolean"}


def models():
    description = describe_api(ROUTES)
    shapes = dict(description["components"]["schemas"])
    for methods in description["paths"].values():
        for operation in methods.values():
            if properties := _query(operation):
                name = operation["operationId"].title().replace("_", "")
                shapes[f"{name}Query"] = {"properties": properties, "required": []}
    return "\n".join([_HEADING, *(_interface(name, shapes[name]) for name in sorted(shapes))])


def _query(operation):
    return {
        parameter["name"]: parameter["schema"]
        for parameter in operation["parameters"]
        if parameter["in"] == "query" and parameter["name"] not in ("user", "namespace")
    }


def _interface(name, shape):
    lines = [f"export interface {name} {{"]
    for field, schema in shape["properties"].items():
        optional = field not in shape["required"]
        lines.append(f"  {field}{'?' * optional}: {_type(schema)};")
    return "\n".join([*lines, "}\n"])


def _type(schema):
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"anyOf": members}:
            return " | ".join(dict.fromkeys(_type(member) for member in members))
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"format": "date-time-or-words"}:
            return "string | Date"
        case {"type": "array", "items": items}:
            return f"{_type(items)}[]"
        case {"type": "object"}:
            return f"Record<string, {_type(schema.get('additionalProperties', {}))}>"
        case {"type": "null"}:
            return "null"
        case {"type": name}:
            return _PLAIN[name]
    return "unknown"


if __name__ == "__main__":
    MODELS.write_text(models(), encoding="utf-8", newline="\n")
