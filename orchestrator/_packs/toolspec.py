"""A tool's description and JSON Schema, derived from its signature and docstring."""

import inspect
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import docstring_parser
from pydantic import PydanticUserError, TypeAdapter

from orchestrator._errors import InputError
from orchestrator._world import arguments
from orchestrator._world.tools import Tool
from orchestrator.world import State

_TYPES = "str, int, float, bool, Literal, list, dict, or a union of them"


@dataclass(frozen=True)
class ToolSpec:
    """A tool as its caller is shown it."""

    name: str
    description: str
    parameters: dict[str, Any]
    """JSON Schema with no references."""
    terminal: bool
    actor: str


def describe(name: str, tool: Tool) -> ToolSpec:
    code = inspect.unwrap(tool.function).__code__

    def problem(text: str) -> InputError:
        return InputError(f"{code.co_filename}, line {code.co_firstlineno}: the tool {name} {text}")

    doc = docstring_parser.parse(inspect.getdoc(tool.function) or "")
    description = "\n\n".join(filter(None, [doc.short_description, doc.long_description]))
    if not description:
        raise problem("has no docstring. Write one: it is what the agent reads.")
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR):
        raise problem("is async or yields. Make it a plain function.")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise problem("has a name that providers refuse. Use up to 64 of A-Z, a-z, 0-9 and _.")
    try:
        hints = get_type_hints(tool.function, include_extras=True)
    except Exception as error:
        raise problem(f"has a type that cannot be read ({error}). Import it.") from None
    parameters = list(inspect.signature(tool.function).parameters.values())
    if not parameters or hints.get(parameters[0].name, State) is not State:
        raise problem("must take the state first. Add `state: State`.")

    notes = {p.arg_name: " ".join((p.description or "").split()) for p in doc.params}
    properties = {}
    for parameter in parameters[1:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise problem(f"takes {parameter}. Name each argument instead.")
        try:
            _require_json(hints[parameter.name])
            schema = _plain(TypeAdapter(hints[parameter.name]).json_schema())
            if parameter.default is not parameter.empty:
                schema["default"] = json.loads(json.dumps(parameter.default, allow_nan=False))
        except (KeyError, TypeError, PydanticUserError):
            raise problem(f"needs a JSON type for {parameter.name}. Use {_TYPES}.") from None
        except (ValueError, re.error) as error:
            raise problem(f"cannot take {parameter.name}: {error}. Correct it.") from None
        note = notes.get(parameter.name) or parameter.name.replace("_", " ").capitalize() + "."
        schema["description"] = note + _limits_sentence(schema)
        properties[parameter.name] = schema

    schema = {
        "type": "object",
        "properties": properties,
        "required": [p.name for p in parameters[1:] if p.default is p.empty],
        "additionalProperties": False,
    }
    return ToolSpec(name, description, schema, tool.terminal, tool.actor)


def _require_json(hint: Any) -> None:
    """A tool gets plain JSON. An Enum or a Decimal has a schema, but would arrive as a string."""
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is Literal:
        parts = tuple(map(type, parts))
    elif kind is Annotated:
        parts = parts[:1]
    elif kind in (dict, Mapping):
        if parts and parts[0] not in (str, Any):
            raise TypeError
    elif kind not in (str, int, float, bool, None, NoneType, Any, list, Sequence, Union, UnionType):
        raise TypeError
    for part in parts:
        _require_json(part)


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Keep to the keywords that the world enforces."""
    schema = {key: value for key, value in schema.items() if key != "title"}
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if not schema.keys() <= arguments.KEYWORDS:
        raise TypeError
    re.compile(schema.get("pattern", ""))
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _plain(schema[key])
    if "anyOf" in schema:
        schema["anyOf"] = [_plain(option) for option in schema["anyOf"]]
    return schema


def _limits_sentence(schema: dict[str, Any]) -> str:
    """Providers drop these keywords from a schema, so the description repeats them."""
    sentence = ""
    for option in schema.get("anyOf", [schema]):
        if arguments.limits_in_words(option):
            sentence += f" Must be {arguments.in_words(option)}."
        if arguments.limits_in_words(option.get("items", {})):
            sentence += f" Each must be {arguments.in_words(option['items'])}."
    return sentence
