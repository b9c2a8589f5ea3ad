"""Reads the values of a request, and says what is wrong with one of the wrong type."""

import json
import math
from typing import Any

from orchestrator._episode.plain_values import plain_text

Json = dict[str, Any]

_DEEPEST = 100


class Unreadable(ValueError):
    """A request is malformed. The message is for the program."""


def plain_copy(value: Any, depth: int = 0) -> Any:
    """Without what Inspect's log or a provider's client would fail on."""
    if isinstance(value, str):
        return plain_text(value)
    if depth > _DEEPEST:
        raise Unreadable(f"The request is nested more than {_DEEPEST} deep.")
    if isinstance(value, dict):
        return {plain_text(key): plain_copy(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [plain_copy(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def names(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


def text(holder: Json, key: str, default: str | None = None) -> str:
    """It is required unless it has a default."""
    value = default if holder.get(key) is None else holder[key]
    if not isinstance(value, str):
        raise Unreadable(f"`{key}` must be a string.")
    return value


def mapping(holder: Json, key: str) -> Json:
    value = {} if holder.get(key) is None else holder[key]
    if not isinstance(value, dict):
        raise Unreadable(f"`{key}` must be an object.")
    return value


def mappings(holder: Json, key: str) -> list[Json]:
    value = [] if holder.get(key) is None else holder[key]
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise Unreadable(f"`{key}` must be a list of objects.")
    return value


def parts(holder: Json, key: str) -> list[Json]:
    """Content, for which a string may stand."""
    if isinstance(holder.get(key), str):
        return [{"type": "text", "text": holder[key]}]
    return mappings(holder, key)


def event(data: Json) -> str:
    """A server-sent event, named after its type if it has one."""
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
