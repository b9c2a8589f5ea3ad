"""From JSON back to τ²'s objects, with whatever values a tool gave them without validation."""

import contextlib
import types
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter

from .values import plain, same

ABSENT = object()


def rebuilt(live: Any, wanted: Any, kind: Any = Any) -> Any:
    """A value whose JSON is `wanted`. It is of type `kind` as far as can be, and reuses `live`."""
    if live is not ABSENT and same(live, wanted):
        return live
    if kind is Any and isinstance(live, date | Decimal | Enum):
        kind = type(live)
    if kind is not Any:
        with contextlib.suppress(Exception):  # A validator may raise anything.
            live = TypeAdapter(kind).validate_python(wanted)
            if same(live, wanted):
                return live
    if isinstance(wanted, list):
        return _sequence(live, wanted, item_type(kind))
    if not isinstance(wanted, dict):
        return wanted
    if model := _model_for(live, wanted, kind):
        for name, field in type(model).model_fields.items():
            if name in wanted:
                old = vars(model).get(name, ABSENT)
                vars(model)[name] = rebuilt(old, wanted[name], field.annotation)
        return model
    if not isinstance(live, BaseModel | dict) and hasattr(live, "__dict__"):
        _mapping(vars(live), wanted, Any)
        return live
    return _mapping(live if isinstance(live, dict) else {}, wanted, item_type(kind))


def item_type(kind: Any) -> Any:
    """The type of a list's items, or of a mapping's values."""
    for one in _alternatives(kind):
        if get_origin(one) in (list, dict) and get_args(one):
            return get_args(one)[-1]
    return Any


def _sequence(live: Any, wanted: list[Any], kind: Any) -> Any:
    if isinstance(live, set):
        return set(wanted)
    old = dict(enumerate(live)) if isinstance(live, list | tuple) else {}
    items = [rebuilt(old.get(index, ABSENT), item, kind) for index, item in enumerate(wanted)]
    return tuple(items) if isinstance(live, tuple) else items


def _mapping(live: dict[Any, Any], wanted: dict[str, Any], kind: Any) -> dict[Any, Any]:
    keys = {str(plain(key)): key for key in live}
    for text in keys.keys() - wanted.keys():
        del live[keys[text]]
    for text, value in wanted.items():
        key = keys.get(text, text)
        live[key] = rebuilt(live.get(key, ABSENT), value, kind)
    return live


def _model_for(live: Any, wanted: dict[str, Any], kind: Any) -> BaseModel | None:
    if isinstance(live, BaseModel) and _has_fields(type(live), wanted):
        return live
    for one in _alternatives(kind):
        if isinstance(one, type) and issubclass(one, BaseModel) and _has_fields(one, wanted):
            return one.model_construct()
    return None


def _has_fields(model: type[BaseModel], wanted: dict[str, Any]) -> bool:
    return all(name in wanted or field.exclude for name, field in model.model_fields.items())


def _alternatives(kind: Any) -> list[Any]:
    if get_origin(kind) is Annotated:
        return _alternatives(get_args(kind)[0])
    if get_origin(kind) in (Union, types.UnionType):
        return [one for part in get_args(kind) for one in _alternatives(part)]
    return [kind]
