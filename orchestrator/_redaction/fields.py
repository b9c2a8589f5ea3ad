"""Finds the values in JSON data that a pack marks as sensitive, or that look like keys."""

from collections.abc import Collection
from typing import Any

from .tokens import Value, key_spans


def is_value(value: Any) -> bool:
    """Whether there is anything to hide: text that is not empty, or a number."""
    return isinstance(value, Value) and not isinstance(value, bool) and value != ""


def is_marked(key: Any, fields: Collection[str]) -> bool:
    """Criteria name a nested field by its dotted path."""
    if not fields:
        return False
    name = str(key)
    return name in fields or ("." in name and any(part in fields for part in name.split(".")))


def sensitive_values(value: Any, fields: Collection[str], inside: bool = False) -> list[Value]:
    found: list[Value] = []

    def search(value: Any, inside: bool) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                if spans := key_spans(key):
                    found.extend(key[start:end] for start, end, _ in spans)
                search(item, inside or is_marked(key, fields))
        elif isinstance(value, list):
            for item in value:
                search(item, inside)
        elif inside and is_value(value):
            found.append(value)
        elif isinstance(value, str) and (spans := key_spans(value)):
            found.extend(value[start:end] for start, end, _ in spans)

    search(value, inside)
    return found
