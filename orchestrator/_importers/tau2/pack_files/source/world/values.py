"""τ²'s objects as JSON, compared as its hash compares them: to that, 2 is not 2.0."""

import json
import marshal
from enum import Enum
from typing import Any

from pydantic import BaseModel

State = dict[str, dict[str, Any]]
Records = dict[str, dict[str, Any]]
"""Part of a state, in which None is a record that was removed."""


def plain(value: Any) -> Any:
    """A copy that holds only JSON's values. NaN and the infinities become text."""
    return json.loads(json.dumps(value, default=_simpler), parse_constant=str)


def same(value: Any, known: Any) -> bool:
    """Whether `known` is the JSON of `value`."""
    if value is known:
        return True
    try:
        if marshal.dumps(value, 2) == marshal.dumps(known, 2):
            return True
    except ValueError:
        pass  # It holds a model, a date or the like.
    return json.dumps(plain(value), sort_keys=True) == json.dumps(known, sort_keys=True)


def respelt(old: Any, new: Any) -> bool:
    """Whether some number is equal in both, but written otherwise. A diff leaves that out."""
    if isinstance(old, dict) and isinstance(new, dict):
        return any(respelt(old[key], new[key]) for key in old.keys() & new.keys())
    if isinstance(old, list) and isinstance(new, list):
        return any(map(respelt, old, new))
    return bool(old == new) and repr(old) != repr(new)


def _simpler(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if str(value) == object.__repr__(value):
        return getattr(value, "__dict__", type(value).__name__)  # Its text holds only an address.
    return str(value)
