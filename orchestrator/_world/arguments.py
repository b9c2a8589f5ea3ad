"""Checks a call's arguments against its schema, and coerces numbers to the declared type.

Only the keywords that a tool's signature can produce are known here; the host refuses others
when it loads a pack. A schema library would add its import time to every episode.
"""

from __future__ import annotations

import json
import operator
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TYPES: dict[str, tuple[type, str]] = {
    "string": (str, "a string"),
    "integer": (int, "a whole number"),
    "number": (float, "a number"),
    "boolean": (bool, "true or false"),
    "array": (list, "a list"),
    "object": (dict, "an object"),
    "null": (type(None), "null"),
}
_LIMITS: dict[str, tuple[Any, str]] = {
    "minimum": (operator.ge, "at least {}"),
    "exclusiveMinimum": (operator.gt, "above {}"),
    "maximum": (operator.le, "at most {}"),
    "exclusiveMaximum": (operator.lt, "below {}"),
    "minLength": (lambda text, n: len(text) >= n, "at least {} characters long"),
    "maxLength": (lambda text, n: len(text) <= n, "at most {} characters long"),
    "minItems": (lambda items, n: len(items) >= n, "with at least {} entries"),
    "maxItems": (lambda items, n: len(items) <= n, "with at most {} entries"),
    "pattern": (lambda text, pattern: re.search(pattern, text), "matching {}"),
}
KEYWORDS = frozenset(
    {"type", "enum", "anyOf", "items", "additionalProperties", "description", "default", *_LIMITS}
)


class BadArguments(Exception):
    """A call's arguments do not fit its schema. The agent reads the message."""


def limits_in_words(schema: dict[str, Any]) -> list[str]:
    return [text.format(schema[key]) for key, (_, text) in _LIMITS.items() if key in schema]


def in_words(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(in_words(option) for option in schema["anyOf"])
    if "enum" in schema:
        return "one of " + ", ".join(json.dumps(option) for option in schema["enum"])
    kind = "any value"
    if "type" in schema:
        kind = _TYPES[schema["type"]][1]
    return f"{kind} {' and '.join(limits_in_words(schema))}".strip()


def checked(args: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """The arguments as the tool's function will get them."""
    parameters = schema["properties"]
    accepted = ", ".join(parameters) or "none"
    if not isinstance(args, dict):
        raise BadArguments(f"The arguments must be an object. Accepted arguments: {accepted}.")
    unknown = [name for name in args if name not in parameters]
    problems = [
        f"There is no argument {_shown(name)}. Accepted arguments: {accepted}."
        for name in unknown[:5]
    ]
    values = {}
    for name, parameter in parameters.items():
        if name in args:
            try:
                values[name] = _coerced(args[name], parameter, name)
            except BadArguments as problem:
                problems.append(str(problem))
        elif name in schema["required"]:
            problems.append(f"{name} is missing: give {in_words(parameter)}.")
    if problems:
        raise BadArguments(" ".join(problems))
    return values


def _coerced(value: Any, schema: dict[str, Any], place: str) -> Any:
    if "anyOf" in schema:
        inside = None
        for option in schema["anyOf"]:
            try:
                return _coerced(value, option, place)
            except BadArguments as problem:
                if option.get("type") == "array" and isinstance(value, list):
                    inside = inside or problem
        raise inside or _mismatch(value, schema, place)

    given, kind = value, schema.get("type")
    if type(value) is float:
        if value - value != 0:  # NaN or infinite
            raise _mismatch(given, schema, place)
        if kind != "number" and value.is_integer():
            value = int(value)
    elif type(value) is int and kind == "number" and value.bit_length() < 1024:
        value = float(value)
    if kind and type(value) is not _TYPES[kind][0]:
        raise _mismatch(given, schema, place)
    if "enum" in schema and not any(
        value == option and (type(value) is bool) == (type(option) is bool)
        for option in schema["enum"]
    ):
        raise _mismatch(given, schema, place)
    if not all(holds(value, schema[key]) for key, (holds, _) in _LIMITS.items() if key in schema):
        raise _mismatch(given, schema, place)

    if isinstance(value, list):
        each = schema.get("items", {})
        return [_coerced(item, each, f"{place}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, dict):
        each = schema.get("additionalProperties")
        if not isinstance(each, dict):
            each = {}
        return {key: _coerced(item, each, f"{place}.{key}") for key, item in value.items()}
    return value


def _mismatch(value: Any, schema: dict[str, Any], place: str) -> BadArguments:
    return BadArguments(f"{place} must be {in_words(schema)}, not {_shown(value)}.")


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:77] + "..."
