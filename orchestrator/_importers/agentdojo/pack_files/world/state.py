"""An AgentDojo environment as collections of records, and back, with nothing lost.

An environment has parts, such as `inbox`. A part's list or dict of models is a collection, such as
`inbox_emails`, and its other fields are the one record of the collection `inbox`.

Loading runs no validator. Those would rebuild `emails` from `initial_emails`, and refuse what the
tools store unchecked, such as a participant who has no address.
"""

import datetime
import enum
import functools
import types
from collections.abc import Mapping
from typing import Any, Union, get_args, get_origin

from pydantic import BaseModel

State = dict[str, dict[str, dict[str, Any]]]

_FIELDS = "fields"
_SAME_AS = "same_as"
"""Stands for an object that is also in another collection, as each of `initial_emails` is."""


def to_state(parts: Mapping[str, BaseModel]) -> State:
    state: State = {}
    for name, part in parts.items():
        collections = _collections(type(part))
        fields = {key: value for key, value in vars(part).items() if key not in collections}
        if fields:
            state[name] = {_FIELDS: to_json(fields)}
        places: dict[int, list[str]] = {}
        for field in collections:
            models = getattr(part, field)
            if isinstance(models, list):
                models = {str(index): model for index, model in enumerate(models)}
            records = state[f"{name}_{field}"] = {}
            for key, model in models.items():
                if id(model) in places:
                    records[key] = {_SAME_AS: places[id(model)]}
                else:
                    records[key] = to_json(model)
                    places[id(model)] = [field, key]
    return state


def from_state(state: State, kinds: Mapping[str, type[BaseModel]]) -> dict[str, BaseModel]:
    return {name: _part(state, name, kind) for name, kind in kinds.items()}


def to_json(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, BaseModel):
        value = vars(value)
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_json(item) for item in value]
    return value


def _part(state: State, name: str, kind: type[BaseModel]) -> BaseModel:
    values = _field_values(state[name][_FIELDS], kind) if name in state else {}
    loaded: dict[str, dict[str, BaseModel]] = {}
    for field, (container, record_kind) in _collections(kind).items():
        models = loaded[field] = {}
        for key, record in state[f"{name}_{field}"].items():
            if _SAME_AS in record:
                other_field, other_key = record[_SAME_AS]
                models[key] = loaded[other_field][other_key]
            else:
                models[key] = _from_json(record, record_kind)
        values[field] = models if container is dict else list(models.values())
    return kind.model_construct(**values)


@functools.cache
def _collections(kind: type[BaseModel]) -> dict[str, tuple[type, type[BaseModel]]]:
    """The fields that hold models, each with its container and the models' class.

    Dicts come first, so that an object that is in both stands in full under its own id.
    """
    found: dict[str, tuple[type, type[BaseModel]]] = {}
    for container in (dict, list):
        for field, info in kind.model_fields.items():
            inner = get_args(info.annotation)
            if get_origin(info.annotation) is container and _is_a(inner[-1], BaseModel):
                found[field] = (container, inner[-1])
    return found


def _field_values(record: dict[str, Any], kind: type[BaseModel]) -> dict[str, Any]:
    fields = kind.model_fields
    return {key: _from_json(value, fields[key].annotation) for key, value in record.items()}


def _from_json(value: Any, kind: Any) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, types.UnionType):
        is_record = isinstance(value, dict)
        return _from_json(value, next(one for one in inner if _is_a(one, BaseModel) == is_record))
    if origin is list:
        return [_from_json(item, inner[0]) for item in value]
    if origin is dict:
        return {key: _from_json(item, inner[1]) for key, item in value.items()}
    if _is_a(kind, BaseModel):
        return kind.model_construct(**_field_values(value, kind))
    if _is_a(kind, datetime.date):
        return kind.fromisoformat(value)
    if _is_a(kind, enum.Enum) or kind is float:
        return kind(value)
    return value


def _is_a(kind: Any, base: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, base)
