"""What a call may return and write. The host keeps all of it, in the trace."""

from __future__ import annotations

import sys

from .frames import has_more_values
from .json_text import dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_RESULT_BYTES = 16 * 2**20
MAX_WRITTEN_BYTES = 32 * 2**20
MAX_VALUES = 1_000_000
"""For a result, and for a diff. With the arguments, they must fit one message of the channel."""
MAX_DEPTH = 128


def as_json(value: Any) -> Any:
    """A copy that shares nothing. Raises on what a run folder cannot hold, NaN included."""
    return _loaded(_dumped(value))


def as_result(value: Any) -> Any:
    if len(text := _dumped(value)) > MAX_RESULT_BYTES:
        raise ValueError(f"the result is over {MAX_RESULT_BYTES >> 20} MiB of JSON")
    _check_values(text, "result")
    return _loaded(text)


def is_enum(kind: type) -> bool:
    """Told without importing `enum`, which is slow."""
    return "enum" in sys.modules and issubclass(kind, sys.modules["enum"].Enum)


def plain(value: Any) -> Any:
    """With a date as ISO text, an enum as its value and a dataclass as a dict, at any depth."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if is_enum(type(value)):
        return plain(value.value)
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, tuple):
        return tuple(plain(item) for item in value)
    if hasattr(type(value), "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, __import__("_datetime").date):
        return value.isoformat()
    return value


def written_after(written: int, diff: list[dict[str, Any]]) -> int:
    """The size of an episode's diffs, with this one added."""
    text = dumps(diff) if diff else ""
    if written + len(text) > MAX_WRITTEN_BYTES:
        raise ValueError(f"the episode would write over {MAX_WRITTEN_BYTES >> 20} MiB to the state")
    _check_values(text, "diff")
    return written + len(text)


def _dumped(value: Any) -> str:
    try:
        return dumps(value, allow_nan=False)
    except TypeError:
        return dumps(plain(value), allow_nan=False)


def _check_values(text: str, what: str) -> None:
    if has_more_values(text.encode(), MAX_VALUES):
        raise ValueError(f"the {what} holds over {MAX_VALUES:,} values")


def _loaded(text: str) -> Any:
    copy = loads(text)
    if "\\ud" in text:
        dumps(copy, ensure_ascii=False).encode()  # Half a character raises.
    if text.count("[") + text.count("{") > MAX_DEPTH:
        level: list[Any] = [[copy]]
        for _ in range(MAX_DEPTH):
            level = _containers_in(level)
            if not level:
                return copy
        raise ValueError(f"a value is nested more than {MAX_DEPTH} deep")
    return copy


def _containers_in(level: list[Any]) -> list[Any]:
    """The dicts and lists that are one level further down."""
    found = []
    for node in level:
        children = node.values() if type(node) is dict else node
        for child in children:
            if type(child) in (dict, list):
                found.append(child)
    return found
