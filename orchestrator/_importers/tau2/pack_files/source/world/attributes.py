"""What an environment and its toolkits keep outside their databases. An assertion may read it."""

import contextlib
from typing import Any

from pydantic import BaseModel

from .rebuilding import ABSENT, rebuilt
from .values import plain, same

_TAU2S_OWN = {"db", "tools", "user_tools", "policy", "domain_name", "solo_mode"}


class Attributes:
    """Only those that changed since the set-up are recorded: the rest may hold a machine's paths."""

    def __init__(self, environment: Any) -> None:
        self._environment = environment
        self._first = self._values()

    def records(self) -> dict[str, dict[str, Any] | None]:
        records = {}
        for holder, values in self._values().items():
            first = self._first.get(holder, {})
            changed = {
                name: value
                for name, value in values.items()
                if name not in first or not same(value, first[name])
            }
            records[holder] = changed or None
        return records

    def restore(self, records: dict[str, Any]) -> None:
        for key, holder in _holders(self._environment).items():
            for name, wanted in records.get(key, {}).items():
                vars(holder)[name] = rebuilt(vars(holder).get(name, ABSENT), wanted)

    def _values(self) -> dict[str, dict[str, Any]]:
        """Without what is recorded elsewhere, or has no JSON."""
        holders = _holders(self._environment)
        databases = [holder.db for holder in holders.values() if getattr(holder, "db", None)]
        elsewhere = set(map(id, [*holders.values(), *databases]))
        values: dict[str, dict[str, Any]] = {key: {} for key in holders}
        for key, holder in holders.items():
            for name, value in _own(holder).items():
                if not callable(value) and id(value) not in elsewhere:
                    with contextlib.suppress(TypeError, ValueError, RecursionError):
                        values[key][name] = plain(value)
        return values


def hold_a_model(environment: Any) -> bool:
    """Through one, a tool could change a record without asking its collection for it."""
    seen = {id(holder) for holder in _holders(environment).values()}
    values: list[Any] = [_own(holder) for holder in _holders(environment).values()]
    while values:
        value = values.pop()
        if isinstance(value, BaseModel):
            return True
        if id(value) in seen or callable(value):
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            values += dict.values(value)
        elif isinstance(value, list | tuple | set):
            values += value
        elif hasattr(value, "__dict__"):
            values += vars(value).values()
    return False


def _holders(environment: Any) -> dict[str, Any]:
    found = {
        "environment": environment,
        "tools": environment.tools,
        "user_tools": environment.user_tools,
    }
    return {name: holder for name, holder in found.items() if holder is not None}


def _own(holder: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if name not in _TAU2S_OWN}
