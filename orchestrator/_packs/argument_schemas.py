"""The JSON Schema of a tool's argument, with no references, derived from its type."""

import dataclasses
import inspect
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import docstring_parser
from pydantic import TypeAdapter

from orchestrator._world import arguments
from orchestrator._world.constraints import Constraint
from orchestrator._world.limits import as_json

Schema = dict[str, Any]

_TYPES = (
    "str, int, float, bool, date, datetime, Literal, an Enum, a TypedDict, a dataclass, list, "
    "dict[str, …], or a union of them"
)
_SCALARS = (str, int, float, bool, None, NoneType)
_FORMATS = {date: "date", datetime: "date-time"}


class UnusableType(Exception):
    """A type that a tool cannot take. The message follows the tool's name."""


def no_json_type(place: str) -> UnusableType:
    return UnusableType(f"needs a JSON type for {place}. Use {_TYPES}.")


def schema_of(hint: Any, name: str) -> Schema:
    return _SchemaMaker().of(hint, name)


def limits_sentence(schema: Schema) -> str:
    """Providers drop these keywords from a schema, so the description repeats them."""
    options = [one for one in schema.get("anyOf", [schema]) if one.get("type") != "null"]
    if len(options) > 1 and any("format" in option for option in options):
        return f" Must be {arguments.in_words(schema)}."
    sentence = ""
    for option in options:
        for opening, part in (("Must", option), ("Each must", option.get("items", {}))):
            if arguments.limits_in_words(part) or "format" in part:
                sentence += f" {opening} be {arguments.in_words(part)}."
    return sentence


def described(schema: Schema, note: str) -> str:
    """What the docstring says of the argument or field, then what its class says of itself."""
    options = schema.get("anyOf", [schema])
    classes = [one for one in options if not arguments.is_plain(one)]
    if len(classes) != 1:
        return note
    return f"{note} {classes[0].pop('description', '')}".strip()


def notes_in(doc: docstring_parser.Docstring) -> dict[str, str]:
    return {p.arg_name: " ".join((p.description or "").split()) for p in doc.params}


class _SchemaMaker:
    """Describes one argument, and keeps track of the classes that it has met."""

    def __init__(self) -> None:
        self._inside: list[type] = []
        self._titled: dict[str, type] = {}

    def of(self, hint: Any, place: str) -> Schema:
        if _is_json(hint):
            return _enforceable(TypeAdapter(hint).json_schema(), place)
        kind, parts = get_origin(hint), get_args(hint)
        if kind is Annotated:
            schema = self.of(parts[0], place)
            for limit in parts[1:]:
                if isinstance(limit, Constraint):
                    limit._add_to(schema)
            return _enforceable(schema, place, is_ours=True)
        if _qualifier(hint):
            return self.of(parts[0], place)
        if kind in (Union, UnionType):
            # The first option that fits is taken, and `str` would fit every date.
            return _any_of([self.of(part, place) for part in sorted(parts, key=_is_json)])
        if kind is Literal:
            return self._literal(parts, place)
        if kind in (list, Sequence):
            return {"type": "array", "items": self.of(parts[0], place)}
        if kind in (dict, Mapping) and parts[0] in (str, Any):
            return {"type": "object", "additionalProperties": self.of(parts[1], place)}
        if kind is None and isinstance(hint, type):
            return self._class(hint, place)
        raise no_json_type(place)

    def _class(self, kind: type, place: str) -> Schema:
        if kind in _FORMATS:
            return {"type": "string", "format": _FORMATS[kind]}
        if issubclass(kind, Enum):
            return self._enum(kind, list(kind), place)
        if not dataclasses.is_dataclass(kind) and not hasattr(kind, "__required_keys__"):
            raise no_json_type(place)
        if kind in self._inside:
            raise UnusableType(
                f"cannot take {place}: {kind.__name__} is recursive, and not every provider "
                "takes such a schema. Use a flat list whose entries name each other by id."
            )
        self._inside.append(kind)
        schema = self._object(kind, place)
        self._inside.pop()
        return schema

    def _literal(self, values: tuple[Any, ...], place: str) -> Schema:
        options = []
        for kind in dict.fromkeys(map(type, values)):
            alike: tuple[Any, ...] = tuple(value for value in values if type(value) is kind)
            if issubclass(kind, Enum):
                options.append(self._enum(kind, alike, place))
            elif kind in _SCALARS:
                options.append(self.of(Literal[alike], place))
            else:
                raise no_json_type(place)
        return options[0] if len(options) == 1 else _any_of(options)

    def _enum(self, kind: type, members: Sequence[Enum], place: str) -> Schema:
        values = [member.value for member in members]
        if not values or any(type(value) not in _SCALARS for value in values):
            raise UnusableType(
                f"cannot take {place}: {kind.__name__} needs members whose values are text or "
                "numbers. Give it some."
            )
        schema = {**self.of(Literal[tuple(values)], place), "enum": as_json(values)}
        meanings = ""
        if not all(isinstance(value, str) for value in values):
            meanings = ", ".join(f"{member.value} is {member.name}" for member in members) + "."
        if description := f"{_summary(_docstring(kind))} {meanings}".strip():
            schema["description"] = description
        return {**schema, "title": self._title(kind, place)}

    def _object(self, kind: Any, place: str) -> Schema:
        try:
            hints = get_type_hints(kind, include_extras=True)
        except Exception as error:
            raise UnusableType(
                f"has a type in {kind.__name__} that cannot be read ({error}). "
                "Import it, or define it at the top of the file."
            ) from None
        schema: Schema = {"type": "object"}
        defaults = {}
        if dataclasses.is_dataclass(kind):
            schema["title"] = self._title(kind, place)
            fields = _init_fields(kind, place)
            hints = {field.name: hints[field.name] for field in fields}
            required = [field.name for field in fields if _has_no_default(field)]
            defaults = _defaults(fields)
        else:
            required = [name for name, hint in hints.items() if _is_required(kind, name, hint)]
        doc = _docstring(kind)
        notes, properties = notes_in(doc), {}
        for name, hint in hints.items():
            field = properties[name] = self.of(hint, f"{place}.{name}")
            if name in defaults:
                field["default"] = as_json(defaults[name])
            if text := described(field, notes.get(name, "")) + limits_sentence(field):
                field["description"] = text.strip()
        if summary := _summary(doc):
            schema["description"] = summary
        return schema | {
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    def _title(self, kind: Any, place: str) -> str:
        """The world finds the class by it."""
        title: str = kind.__qualname__
        if self._titled.setdefault(title, kind) is not kind:
            raise UnusableType(f"cannot take {place}: two classes are named {title}. Rename one.")
        return title


def _is_json(hint: Any) -> bool:
    """Whether the tool gets the value just as JSON gives it."""
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is Literal:
        parts = tuple(map(type, parts))
    elif kind is Annotated:
        parts = parts[:1]
    elif kind in (dict, Mapping):
        if parts and parts[0] not in (str, Any):
            return False
    elif kind not in (*_SCALARS, Any, list, Sequence, Union, UnionType):
        return False
    return all(map(_is_json, parts))


def _enforceable(schema: Schema, place: str, is_ours: bool = False) -> Schema:
    """Keeps to the keywords that the world enforces."""
    if not is_ours:
        schema = {key: value for key, value in schema.items() if key != "title"}
        if "const" in schema:
            schema["enum"] = [schema.pop("const")]
        if not schema.keys() <= arguments.KEYWORDS:
            raise no_json_type(place)
    re.compile(schema.get("pattern", ""))
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _enforceable(schema[key], place, is_ours)
    if "anyOf" in schema:
        schema["anyOf"] = [_enforceable(option, place, is_ours) for option in schema["anyOf"]]
    return schema


def _any_of(options: list[Schema]) -> Schema:
    return {"anyOf": [one for option in options for one in option.get("anyOf", [option])]}


def _qualifier(hint: Any) -> str | None:
    """By name, since `typing` and `typing_extensions` may each have their own."""
    name = getattr(get_origin(hint), "_name", None)
    return name if name in ("Required", "NotRequired", "ReadOnly") else None


def _is_required(typed_dict: Any, name: str, hint: Any) -> bool:
    """The class itself overlooks a qualifier in an annotation that is text."""
    while get_origin(hint) is Annotated or _qualifier(hint) == "ReadOnly":
        hint = get_args(hint)[0]
    if qualifier := _qualifier(hint):
        return qualifier == "Required"
    return name in typed_dict.__required_keys__


def _init_fields(kind: Any, place: str) -> list[dataclasses.Field[Any]]:
    fields = [field for field in dataclasses.fields(kind) if field.init]
    if {field.name for field in fields} != set(inspect.signature(kind).parameters):
        raise UnusableType(
            f"cannot take {place}: {kind.__name__} is not made from its fields alone. "
            "Remove its InitVar or its own __init__."
        )
    return fields


def _has_no_default(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def _defaults(fields: list[dataclasses.Field[Any]]) -> dict[str, Any]:
    """No factory is called, since it might give another value each time."""
    defaults: dict[str, Any] = {}
    for field in fields:
        if field.default is not dataclasses.MISSING:
            defaults[field.name] = field.default
        elif field.default_factory is list:
            defaults[field.name] = []
        elif field.default_factory is dict or dataclasses.is_dataclass(field.default_factory):
            defaults[field.name] = {}
    return defaults


def _docstring(kind: type) -> docstring_parser.Docstring:
    text = vars(kind).get("__doc__") or ""
    if text.startswith(f"{kind.__name__}("):  # What `dataclass` writes where there is none.
        text = ""
    return docstring_parser.parse(inspect.cleandoc(text))


def _summary(doc: docstring_parser.Docstring) -> str:
    return " ".join(f"{doc.short_description or ''} {doc.long_description or ''}".split())
