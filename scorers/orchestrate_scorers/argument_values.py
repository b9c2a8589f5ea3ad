"""One spelling for the arguments that a tool would receive as the same value."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

Schema = Mapping[str, Any]

_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d")


def normalised(value: Any, schema: Schema, skips: Callable[[str], bool] | None = None) -> Any:
    """With each omitted field's default, and each time in one form. An expected value's operators stay.

    `skips` picks the fields to leave out.
    """
    if isinstance(value, dict) and value.keys() == {"$one_of"}:
        options = value["$one_of"]
        if isinstance(options, list):
            return {"$one_of": [_normalised(option, schema, skips) for option in options]}
    if isinstance(value, dict) and value.keys() == {"$unordered"}:
        return {"$unordered": _normalised(value["$unordered"], schema, skips)}
    return _normalised(value, schema, skips)


def expected_at(path: str, value: Any, schema: Schema) -> Any:
    """The value that is expected at a dotted path of a tool's arguments, normalised."""
    return normalised(value, {"anyOf": options_at(path, schema)})


def options_at(path: str, schema: Schema) -> list[Schema]:
    """The types that a value at this dotted path may have. Empty where the schema does not say."""
    schemas = [schema]
    for key in path.split("."):
        options = [option for one in schemas for option in one.get("anyOf", [one])]
        schemas = [inner for option in options if (inner := _inside(option, key))]
    return [option for one in schemas for option in one.get("anyOf", [one])]


def takes_times(schema: Any) -> bool:
    """Whether a `datetime` is among its parts."""
    if not isinstance(schema, Mapping):
        return isinstance(schema, list) and any(map(takes_times, schema))
    return schema.get("format") == "date-time" or any(map(takes_times, schema.values()))


def with_times_normalised(value: Any) -> Any:
    """For a record, which has no schema to say where its times are."""
    if isinstance(value, dict):
        return {key: with_times_normalised(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_times_normalised(item) for item in value]
    return _moment(value) if isinstance(value, str) and _TIME.match(value) else value


def _normalised(value: Any, schema: Schema, skips: Callable[[str], bool] | None) -> Any:
    schema = next((one for one in schema.get("anyOf", [schema]) if _fits(value, one)), {})
    if not schema:
        return value
    if isinstance(value, str):
        return _moment(value)
    if isinstance(value, list):
        return [normalised(item, schema.get("items", {}), skips) for item in value]
    named = schema.get("properties", {})
    defaults = {name: one["default"] for name, one in named.items() if "default" in one}
    return {
        name: normalised(item, _inside(schema, name), skips)
        for name, item in {**defaults, **value}.items()
        if not (skips and name in named and skips(name))
    }


def _fits(value: Any, schema: Schema) -> bool:
    """Closely enough to tell a union's options apart."""
    if isinstance(value, str):
        # Not a date alone, which is no time, and must not be taken for midnight.
        return schema.get("format") == "date-time" and len(value) > len("YYYY-MM-DD")
    if isinstance(value, list):
        return schema.get("type") == "array"
    if not isinstance(value, dict) or schema.get("type") != "object":
        return False
    if "properties" not in schema:
        return not any(key.startswith("$") for key in value)
    named = schema["properties"]
    return set(schema.get("required", ())) <= value.keys() <= named.keys() and all(
        isinstance(item, dict) or item in named[name].get("enum", [item])
        for name, item in value.items()
    )


def _inside(schema: Schema, key: str) -> Schema:
    named = schema.get("properties", {})
    return named.get(key) or schema.get("items") or _of_other_keys(schema)


def _of_other_keys(schema: Schema) -> Schema:
    other = schema.get("additionalProperties")
    return other if isinstance(other, dict) else {}


def _moment(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text.upper())
        if moment.tzinfo:
            moment = moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return text
    return moment.isoformat()
