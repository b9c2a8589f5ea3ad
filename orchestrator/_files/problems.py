"""Pydantic's findings, put as a place and a fix."""

import json
import re
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from orchestrator._errors import suggest

from .syntax import Place

_MOST_PROBLEMS = 5


def explain(
    invalid: ValidationError, value: Any, adapter: TypeAdapter[Any]
) -> list[tuple[Place, str]]:
    problems: dict[Place, str] = {}
    # A misspelt key also shows up as a missing one, and is the better thing to hear first.
    for error in sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden"):
        location = error["loc"]
        if error["type"] == "missing":
            place = (*_in_document(location[:-1], value), _last_key(location))
        else:
            place = _in_document(location, value)
        problems.setdefault(place, _problem(error, adapter))
        if len(problems) == _MOST_PROBLEMS:
            break  # A suggestion is slow to make, and a file may repeat a slip on every line.
    return list(problems.items())


def _problem(error: ErrorDetails, adapter: TypeAdapter[Any]) -> str:
    kind = error["type"]
    given = error["input"]
    if kind == "extra_forbidden":
        known = _keys_at(adapter, error["loc"][:-1])
        return f"is not a known key. {suggest(_last_key(error['loc']), known)}"
    if kind == "missing":
        return "is missing. Add it."
    if kind == "string_type" and isinstance(given, int | float):
        return "must be text. Put quotes round it."
    if kind in ("model_type", "dict_type"):
        return f"must be a mapping of keys to values, not {_shown(given)}."
    if kind in ("too_short", "string_too_short") and not given:
        return "is empty. Fill it in."
    if kind in ("too_short", "too_long"):
        return error["msg"].replace(" after validation", "") + "."
    if kind == "string_pattern_mismatch" and "[A-Za-z0-9._-]" in error["msg"]:
        return (
            "must be a short name of A-Z, a-z, 0-9, dots, dashes and underscores that starts "
            f"with a letter or digit, not {_shown(given)}."
        )
    if kind == "value_error":
        return error["msg"].removeprefix("Value error, ")
    rule = re.sub("^(Input|String) should", "must", error["msg"])
    return f"{rule}, not {_shown(given)}."


def _last_key(location: Place) -> str:
    return str(location[-1]) if location else ""


def _in_document(location: Place, value: Any) -> Place:
    """The location without the names that pydantic gives to the branches of a union."""
    place = []
    for key in location:
        if (isinstance(value, dict) and key in value) or (
            isinstance(value, list) and isinstance(key, int)
        ):
            place.append(key)
            value = value[key]  # type: ignore[index]
    return tuple(place)


def _keys_at(adapter: TypeAdapter[Any], location: Place) -> list[str]:
    root = adapter.json_schema()

    def options(schema: Any) -> list[dict[str, Any]]:
        if not isinstance(schema, dict):
            return []
        if "$ref" in schema:
            return options(root["$defs"][schema["$ref"].rsplit("/", 1)[1]])
        return [one for option in schema.get("anyOf", []) for one in options(option)] or [schema]

    schemas = options(root)
    for key in location:
        any_child = "items" if isinstance(key, int) else "additionalProperties"
        children = []
        for schema in schemas:
            children += options(schema.get("properties", {}).get(key) or schema.get(any_child))
            for child in schema.get("patternProperties", {}).values():
                children += options(child)
        # With no children, the key is the name of a union's branch.
        schemas = children or schemas
    return [key for schema in schemas for key in schema.get("properties", {})]


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= 60 else text[:57] + "..."
