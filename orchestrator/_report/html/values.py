"""JSON values as text. A browser would round large integers and reorder numeric keys."""

import json
from typing import Any

from orchestrate_scorers.matching import ABSENT
from orchestrator._report.text import clipped

_MOST_FIELDS = 24


def shown(value: Any, most: int = 400) -> str | None:
    """None where there is no value, which is not the same as null."""
    if value is ABSENT:
        return None
    return clipped(json.dumps(value, ensure_ascii=False), most)


def fields(value: Any, most: int) -> list[tuple[str, str | None]]:
    """An object's members by name, or any other value under no name. Prose and code go unquoted."""
    if not isinstance(value, dict) or len(value) > _MOST_FIELDS:
        value = {"": value}
    return [(clipped(name, 100), _field_text(item, most)) for name, item in value.items()]


def _field_text(value: Any, most: int) -> str | None:
    if _is_prose(value):
        return clipped(value, most)
    return shown(value, most)


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and ("\n" in value or " " in value.strip())
