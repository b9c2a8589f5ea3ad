"""What an environment keeps outside its databases' fields. An assertion may read it."""

import contextlib
import sys
from datetime import date
from decimal import Decimal
from enum import Enum
from types import GenericAlias
from typing import Any

from pydantic import BaseModel

from .rebuilding import ABSENT, rebuilt
from .values import plain, same

_TAU2S_OWN = {"db", "tools", "user_tools", "policy", "domain_name", "solo_mode"}
_TYPED = (BaseModel, Enum, date, Decimal)
"""Their JSON does not say what they were."""


class Attributes:
    """Only those that changed since the set-up are recorded: the rest may hold a machine's paths."""

    def __init__(self, environment: Any) -> None:
        self._environment = environment
        self._first = self._values()

    def records(self) -> dict[str, dict[str, Any] | None]:
        records = {}
        spaces = _namespaces(self._environment)
        for key, values in self._values().items():
            first = self._first.get(key, {})
            changed = {
                name: value
                for name, value in values.items()
                if name not in first or not same(value, first[name])
            }
            types = {name: told for name in changed if (told := _type_told(spaces[key][name]))}
            records[key], records[f"{key} types"] = changed or None, types or None
        return records

    def restore(self, records: dict[str, Any]) -> None:
        for key, space in _namespaces(self._environment).items():
            types = records.get(f"{key} types", {})
            for name, wanted in records.get(key, {}).items():
                kind = _type_from(**types[name]) if name in types else Any
                space[name] = rebuilt(space.get(name, ABSENT), wanted, kind)

    def _values(self) -> dict[str, dict[str, Any]]:
        """Without what is recorded elsewhere, or has no JSON."""
        elsewhere = set(map(id, _parts(self._environment).values()))
        values: dict[str, dict[str, Any]] = {}
        for key, space in _namespaces(self._environment).items():
            values[key] = {}
            for name, value in space.items():
                if name not in _TAU2S_OWN and not callable(value) and id(value) not in elsewhere:
                    with contextlib.suppress(TypeError, ValueError, RecursionError):
                        values[key][name] = plain(value)
        return values


def may_hold_records(environment: Any) -> bool:
    """Through an index or a cache, a tool could change a record without asking its collection."""
    parts = _parts(environment).values()
    values: list[Any] = []
    for part in parts:
        members = [one for kind in type(part).__mro__ for one in vars(kind).values()]
        if any("cache_info" in vars(type(one)) for one in members):
            return True
        fields = type(part).model_fields if isinstance(part, BaseModel) else _TAU2S_OWN
        values += [value for name, value in vars(part).items() if name not in fields]
        values += _private(part).values()
    seen = set(map(id, parts))
    while values:
        value = values.pop()
        if id(value) in seen or callable(value) or isinstance(value, Enum):
            continue
        if isinstance(value, BaseModel | dict | list | set):
            return True
        seen.add(id(value))
        values += value if isinstance(value, tuple) else getattr(value, "__dict__", {}).values()
    return False


def _parts(environment: Any) -> dict[str, Any]:
    found = {"environment": environment}
    for side in ("tools", "user_tools"):
        found[side] = getattr(environment, side)
        found[f"{side} db"] = getattr(found[side], "db", None)
    return {name: part for name, part in found.items() if hasattr(part, "__dict__")}


def _namespaces(environment: Any) -> dict[str, dict[str, Any]]:
    return {
        name: _private(part) if name.endswith(" db") else vars(part)
        for name, part in _parts(environment).items()
    }


def _private(part: Any) -> dict[str, Any]:
    return getattr(part, "__pydantic_private__", None) or {}


def _type_told(value: Any) -> dict[str, str] | None:
    """The class of a value, or of all that a list or dict holds."""
    shape, items = "one", [value]
    if isinstance(value, dict):
        shape, items = "dict", list(value.values())
    elif isinstance(value, list):
        shape, items = "list", value
    kinds = set(map(type, items))
    if len(kinds) != 1 or not issubclass(kind := kinds.pop(), _TYPED):
        return None
    return {"shape": shape, "module": kind.__module__, "name": kind.__name__}


def _type_from(shape: str, module: str, name: str) -> Any:
    """The names come out of a container, so nothing is imported for them."""
    kind: Any = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if not isinstance(kind, type) or not issubclass(kind, _TYPED):
        return Any
    return {"list": GenericAlias(list, kind), "dict": GenericAlias(dict, (str, kind))}.get(
        shape, kind
    )
