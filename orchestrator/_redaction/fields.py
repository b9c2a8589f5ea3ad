"""Finds the values in JSON data that a pack marks as sensitive, or that look like keys."""

from collections.abc import Collection, Iterator
from typing import Any

from .tokens import Value, key_spans


def is_value(value: Any) -> bool:
    """Whether there is anything to hide: text that is not empty, or a number."""
    return isinstance(value, Value) and not isinstance(value, bool) and value != ""


def is_marked(key: Any, fields: Collection[str]) -> bool:
    """Criteria name a nested field by its dotted path."""
    return bool(fields) and any(part in fields for part in (key, *str(key).split(".")))


def sensitive_values(value: Any, fields: Collection[str], inside: bool = False) -> Iterator[Value]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _keys_in(key)
            yield from sensitive_values(item, fields, inside or is_marked(key, fields))
    elif isinstance(value, list):
        for item in value:
            yield from sensitive_values(item, fields, inside)
    elif inside and is_value(value):
        yield value
    elif isinstance(value, str):
        yield from _keys_in(value)


def _keys_in(text: str) -> list[str]:
    return [text[start:end] for start, end, _ in key_spans(text)]
