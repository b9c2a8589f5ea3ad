"""A tool's description and JSON Schema, derived from its signature and docstring."""

import inspect
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints

import docstring_parser
from pydantic import PydanticUserError

from orchestrator._errors import InputError
from orchestrator._world.limits import as_json
from orchestrator._world.tools import Tool
from orchestrator.world import State

from .argument_schemas import (
    UnusableType,
    described,
    limits_sentence,
    no_json_type,
    notes_in,
    schema_of,
)
from .foreign_schemas import simplified

TOOL_NAME = "[A-Za-z0-9_-]{1,64}"


@dataclass(frozen=True)
class ToolSpec:
    """A tool as its caller is shown it."""

    name: str
    description: str
    parameters: dict[str, Any]
    """JSON Schema with no references."""
    terminal: bool
    actor: str
    verbatim: bool = False
    """Its schema and its errors are a back end's own, and reach a model with nothing added or lost."""

    @cached_property
    def schema(self) -> dict[str, Any]:
        """`parameters` in the keywords that our own code reads."""
        return simplified(self.parameters) if self.verbatim else self.parameters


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
    if not re.fullmatch(TOOL_NAME, name):
        raise problem("has a name that providers refuse. Use up to 64 of A-Z, a-z, 0-9 and _.")
    try:
        # With no local names of its own, `Optional["Item"]` would stay another pack's class.
        hints = get_type_hints(tool.function, localns={}, include_extras=True)
    except Exception as error:
        raise problem(f"has a type that cannot be read ({error}). Import it.") from None
    parameters = list(inspect.signature(tool.function).parameters.values())
    if not parameters or hints.get(parameters[0].name, State) is not State:
        raise problem("must take the state first. Add `state: State`.")

    notes = notes_in(doc)
    properties = {}
    for parameter in parameters[1:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise problem(f"takes {parameter}. Name each argument instead.")
        try:
            schema = schema_of(hints[parameter.name], parameter.name)
            if parameter.default is not parameter.empty:
                schema["default"] = as_json(parameter.default)
        except UnusableType as error:
            raise problem(str(error)) from None
        except (KeyError, TypeError, PydanticUserError):
            raise problem(str(no_json_type(parameter.name))) from None
        except (ValueError, re.error) as error:
            raise problem(f"cannot take {parameter.name}: {error}. Correct it.") from None
        note = described(schema, notes.get(parameter.name, ""))
        note = note or parameter.name.replace("_", " ").capitalize() + "."
        schema["description"] = note + limits_sentence(schema)
        properties[parameter.name] = schema

    schema = {
        "type": "object",
        "properties": properties,
        "required": [p.name for p in parameters[1:] if p.default is p.empty],
        "additionalProperties": False,
    }
    return ToolSpec(name, description, schema, tool.terminal, tool.actor)
