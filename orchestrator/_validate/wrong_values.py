"""Plausible wrong values for an argument: ones that the world is likely to accept."""

import datetime
import re
from collections.abc import Callable, Iterator
from typing import Any

from orchestrate_scorers.evidence import WorldState
from orchestrator._world.arguments import option_for

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def other_records(value: Any, state: WorldState) -> list[str]:
    """Other ids of the collection in which this is an id."""
    if not isinstance(value, str):
        return []
    home = next((records for records in state.values() if value in records), {})
    return [key for key in home if key != value]


def wrong_values(
    value: Any,
    schema: Any,
    state: WorldState,
    place: str,
    is_free: Callable[[str, Any, dict[str, Any]], bool],
) -> Iterator[Any]:
    """`place` is tool.argument, then any fields, with no positions in lists."""
    schema = _option_for(value, schema)
    if is_free(place, value, schema):
        return
    if "enum" in schema and value in schema["enum"]:
        choices, at = schema["enum"], schema["enum"].index(value)
        yield from [*choices[at + 1 :], *choices[:at]][:1]
    elif schema.get("format") in ("date", "date-time") and value and isinstance(value, str):
        yield from (day + value[10:] for day in _wrong_text(value[:10]))
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        whole = schema.get("type") == "integer"
        if whole or value <= 1:
            yield value + 1
        else:
            yield round(value - 1, 2)
    elif isinstance(value, list):
        if len(value) > 1:
            yield value[:-1]
        if value:
            for item in wrong_values(value[0], schema.get("items", {}), state, place, is_free):
                yield [item, *value[1:]]
    elif isinstance(value, dict):
        inner = schema.get("additionalProperties")
        if not isinstance(inner, dict):
            inner = {}
        for key, item in value.items():
            own = schema.get("properties", {}).get(key, inner)
            for wrong in wrong_values(item, own, state, f"{place}.{key}", is_free):
                yield {**value, key: wrong}
    elif isinstance(value, str):
        yield from other_records(value, state)[:1] or _wrong_text(value)


def _option_for(value: Any, schema: Any) -> dict[str, Any]:
    """The values of an adapter's reference need not fit."""
    typed = [one for one in schema.get("anyOf", [schema]) if one.get("type") != "null"]
    if value is None or len(typed) < 2:
        return next(iter(typed), {})
    return option_for(value, schema)


def is_date(value: Any) -> bool:
    """With or without a time."""
    return isinstance(value, str) and bool(_DAY.match(value))


def near_value(value: str | float) -> str | float:
    """For an id, a date or an amount."""
    if not isinstance(value, str):
        return value + 1 if value <= 1 else round(value - 1, 2)
    if is_date(value):
        return _wrong_text(value[:10])[0] + value[10:]
    return _next(value)


def _wrong_text(text: str) -> list[str]:
    """Nothing for prose, which has no one right wording."""
    try:
        day = datetime.datetime.strptime(text, "%Y-%m-%d").date()
        return [str(day + datetime.timedelta(days=1))]
    except (ValueError, OverflowError):
        return [_next(text)] if len(text.split()) == 1 else []


def _next(word: str) -> str:
    digit = re.search(r"\d(?=\D*$)", word)
    if not digit:
        # Not one that holds the right word, which a check may well allow.
        return re.sub(r"[^\W_]|$", lambda first: "y" if first[0] in "xX" else "x", word, count=1)
    return f"{word[: digit.start()]}{(int(digit[0]) + 1) % 10}{word[digit.end() :]}"
