"""Checks a call's arguments against its schema, and coerces numbers to the declared type.

Only the keywords that a tool's signature can produce are known here; the host refuses others
when it loads a pack. A schema library would add its import time to every episode.
"""

from __future__ import annotations

from . import dates
from .json_text import dumps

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
    "minimum": (lambda number, bound: number >= bound, "at least {}"),
    "exclusiveMinimum": (lambda number, bound: number > bound, "above {}"),
    "maximum": (lambda number, bound: number <= bound, "at most {}"),
    "exclusiveMaximum": (lambda number, bound: number < bound, "below {}"),
    "minLength": (lambda text, n: len(text) >= n, "at least {} characters long"),
    "maxLength": (lambda text, n: len(text) <= n, "at most {} characters long"),
    "minItems": (lambda items, n: len(items) >= n, "with at least {} entries"),
    "maxItems": (lambda items, n: len(items) <= n, "with at most {} entries"),
    "pattern": (lambda text, pattern: __import__("re").search(pattern, text), "matching {}"),
}
_FORMATS = {"date": "a date as YYYY-MM-DD", "date-time": "a date and time as YYYY-MM-DDTHH:MM:SS"}
KEYWORDS = frozenset(
    {"type", "enum", "anyOf", "items", "additionalProperties", "description", "default", *_LIMITS}
)
"""Those of plain JSON types. Dates and classes add `format`, `title`, `properties` and `required`."""


class BadArguments(Exception):
    """A call's arguments do not fit its schema. The agent reads the message."""


def limits_in_words(schema: dict[str, Any]) -> list[str]:
    return [text.format(schema[key]) for key, (_, text) in _LIMITS.items() if key in schema]


def in_words(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(in_words(option) for option in schema["anyOf"])
    if "enum" in schema:
        return "one of " + ", ".join(dumps(option) for option in schema["enum"])
    kind = "any value"
    if "format" in schema:
        kind = _FORMATS[schema["format"]]
    elif schema.get("properties"):
        kind = f"an object with {', '.join(schema['properties'])}"
    elif "type" in schema:
        kind = _TYPES[schema["type"]][1]
    return f"{kind} {' and '.join(limits_in_words(schema))}".strip()


def is_plain(schema: Any) -> bool:
    """Whether it describes no date, enum or class, at any depth."""
    if not isinstance(schema, dict):
        return True
    if "format" in schema or "title" in schema or "properties" in schema:
        return False
    inner = (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties"))
    return all(map(is_plain, inner))


def option_for(value: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """The first of a union's options that the value fits. Empty if it fits none."""
    options: list[dict[str, Any]] = schema.get("anyOf", [schema])
    for option in options:
        try:
            _coerced(value, option, "")
        except BadArguments:
            continue
        return option
    return {}


def checked(args: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """The arguments as JSON, with each number of its declared type."""
    if not isinstance(args, dict):
        accepted = ", ".join(schema["properties"]) or "none"
        raise BadArguments(f"The arguments must be an object. Accepted arguments: {accepted}.")
    return _fields(args, schema, "")


def _fields(given: dict[str, Any], schema: dict[str, Any], place: str) -> dict[str, Any]:
    """Of the object at this place or, with no place, of the call."""
    parameters = schema["properties"]
    accepted = ", ".join(parameters) or "none"
    problems = []
    for name in [name for name in given if name not in parameters][:5]:
        if place:
            problems.append(f"{place} has no field {_shown(name)}. Accepted fields: {accepted}.")
        else:
            problems.append(f"There is no argument {_shown(name)}. Accepted arguments: {accepted}.")
    values = {}
    for name, parameter in parameters.items():
        inner = f"{place}.{name}" if place else name
        if name in given:
            try:
                values[name] = _coerced(given[name], parameter, inner)
            except BadArguments as problem:
                problems.append(str(problem))
        elif name in schema["required"]:
            problems.append(f"{inner} is missing: give {in_words(parameter)}.")
    if problems:
        raise BadArguments(" ".join(problems))
    return values


def _coerced(value: Any, schema: dict[str, Any], place: str) -> Any:
    if "anyOf" in schema:
        return _coerced_to_any(value, schema, place)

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
    if "format" in schema:
        try:
            dates.parsed(value, schema["format"])
        except ValueError:
            raise _mismatch(given, schema, place) from None

    if "properties" in schema:
        return _fields(value, schema, place)
    if isinstance(value, list):
        each = schema.get("items", {})
        return [_coerced(item, each, f"{place}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, dict):
        each = schema.get("additionalProperties")
        if not isinstance(each, dict):
            each = {}
        return {key: _coerced(item, each, f"{place}.{key}") for key, item in value.items()}
    return value


def _coerced_to_any(value: Any, schema: dict[str, Any], place: str) -> Any:
    """Where no option fits, the problem inside the nearest says more than a list of them all."""
    in_lists, in_objects = [], []
    for option in schema["anyOf"]:
        try:
            return _coerced(value, option, place)
        except BadArguments as problem:
            kind = option.get("type")
            if kind == "array" and isinstance(value, list):
                in_lists.append(problem)
            elif kind == "object" and isinstance(value, dict) and not is_plain(option):
                in_objects.append((_misfits(value, option), problem))
    if in_lists:
        raise in_lists[0]
    if in_objects:
        raise min(in_objects, key=lambda pair: pair[0])[1]
    raise _mismatch(value, schema, place)


def _misfits(value: dict[str, Any], schema: dict[str, Any]) -> int:
    """How many keys the class lacks, or has with another choice of values."""
    named = schema.get("properties", {})
    return sum(
        key not in named or item not in named[key].get("enum", [item])
        for key, item in value.items()
    )


def _mismatch(value: Any, schema: dict[str, Any], place: str) -> BadArguments:
    return BadArguments(f"{place} must be {in_words(schema)}, not {_shown(value)}.")


def _shown(value: Any) -> str:
    text = dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:77] + "..."
