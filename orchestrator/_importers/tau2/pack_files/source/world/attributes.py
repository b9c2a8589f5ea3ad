"""What an environment and its toolkits keep outside their databases. An assertion may read it."""

from typing import Any

from pydantic import BaseModel

from .rebuilding import ABSENT, rebuilt
from .values import plain

_TAU2S_OWN = {"db", "tools", "user_tools", "policy", "domain_name", "solo_mode"}


def holders(environment: Any) -> dict[str, Any]:
    found = {
        "environment": environment,
        "tools": environment.tools,
        "user_tools": environment.user_tools,
    }
    return {name: holder for name, holder in found.items() if holder is not None}


def as_record(holder: Any, environment: Any) -> dict[str, Any] | None:
    """Without what is recorded elsewhere, or has no JSON."""
    others = [*holders(environment).values()]
    others += [getattr(other, "db", None) for other in others]
    record = {}
    for name, value in _own(holder).items():
        if callable(value) or any(value is other for other in others if other is not None):
            continue
        try:
            record[name] = plain(value)
        except (TypeError, ValueError, RecursionError):
            continue
    return record or None


def restore(holder: Any, record: dict[str, Any]) -> None:
    for name, wanted in record.items():
        vars(holder)[name] = rebuilt(vars(holder).get(name, ABSENT), wanted)


def hold_a_model(environment: Any) -> bool:
    """Through one, a tool could change a record without asking its collection for it."""
    seen = {id(holder) for holder in holders(environment).values()}
    values: list[Any] = [_own(holder) for holder in holders(environment).values()]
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


def _own(holder: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if name not in _TAU2S_OWN}
