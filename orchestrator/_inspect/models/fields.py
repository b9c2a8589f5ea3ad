"""Looks into a provider's JSON, which may have any shape."""

from typing import Any


def field(value: Any, *path: str | int) -> Any:
    """None where the path leads nowhere."""
    try:
        for step in path:
            if not isinstance(value, dict | list):
                return None
            value = value[step]  # type: ignore[index]
    except (LookupError, TypeError):
        return None
    return value


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in what should be a list of them."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]
