"""Any JSON Schema, said again in the few keywords that a typed tool's has, for our own code to read.

What has no such keyword is dropped, so the result allows at least what the schema does.
"""

from typing import Any

Schema = dict[str, Any]

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")


def simplified(schema: Any) -> Schema:
    if not isinstance(schema, dict):
        return {}
    for part in _listed(schema.get("allOf")):
        if isinstance(part, dict):
            schema = part | schema
    simple = {"default": schema["default"]} if "default" in schema else {}
    if isinstance(schema.get("description"), str):
        simple["description"] = schema["description"]
    choices = [schema["const"]] if "const" in schema else _listed(schema.get("enum"))
    types = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    options = [_of_type(schema, kind, choices) for kind in _TYPES if kind in types]
    alternatives = _listed(schema.get("anyOf") or schema.get("oneOf"))
    if alternatives and "properties" not in schema:
        parts = map(simplified, alternatives)
        options = [option for part in parts for option in part.get("anyOf", [part])]
    elif not options and "properties" in schema:
        options = [_of_type(schema, "object", choices)]
    if choices:
        simple["enum"] = choices
    if len(options) > 1:
        return {**simple, "anyOf": options}
    return {**next(iter(options), {}), **simple}


def _of_type(schema: Schema, kind: str, choices: list[Any]) -> Schema:
    option: Schema = {"type": kind}
    if choices and kind != "null":
        option["enum"] = choices
    if kind == "string" and schema.get("format") in ("date", "date-time"):
        option["format"] = schema["format"]
    elif kind == "array":
        option["items"] = simplified(schema.get("items"))
    elif kind == "object":
        if isinstance(named := schema.get("properties"), dict):
            option["properties"] = {name: simplified(one) for name, one in named.items()}
            required = _listed(schema.get("required"))
            option["required"] = [name for name in required if isinstance(name, str)]
        if others := simplified(schema.get("additionalProperties")):
            option["additionalProperties"] = others
    return option


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
