"""The file that describes an Adapter's tools."""

from pathlib import Path
from typing import Any, Literal

import jsonref
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, model_validator

from orchestrator._files import Document, read_document

from .toolspec import TOOL_NAME, ToolSpec

_MOST_VALUES = 100_000


class _Tool(BaseModel, strict=True):
    """Other keys are let through, so that a provider's or an MCP server's list can be used."""

    name: str = Field(pattern=f"^{TOOL_NAME}$")
    description: str = ""
    parameters: dict[str, Any] = Field(
        {}, validation_alias=AliasChoices("parameters", "input_schema", "inputSchema")
    )
    terminal: bool = False
    actor: Literal["agent", "user"] = "agent"

    @model_validator(mode="before")
    @classmethod
    def _unwrapped(cls, tool: Any) -> Any:
        if isinstance(tool, dict) and isinstance(tool.get("function"), dict):
            return {**tool, **tool["function"]}
        return tool


_TOOLS = TypeAdapter(list[_Tool])


def read_tools(path: Path) -> dict[str, ToolSpec]:
    document = read_document(path)
    tools: dict[str, ToolSpec] = {}
    for index, tool in enumerate(document.read_as(_TOOLS)):
        if tool.name in tools:
            raise document.error((index,), f"two tools are named {tool.name}. Rename one.")
        schema = _parameters(tool.parameters, document.at(index))
        tools[tool.name] = ToolSpec(
            tool.name, tool.description, schema, tool.terminal, tool.actor, verbatim=True
        )
    return tools


def _parameters(written: dict[str, Any], document: Document) -> dict[str, Any]:
    try:
        linked = jsonref.replace_refs(written, loader=_no_loader, merge_props=True, proxies=False)
        schema = _copied({k: v for k, v in linked.items() if k not in ("$defs", "definitions")})
    except jsonref.JsonRefError as error:
        problem = f"{error.reference['$ref']} is not in these parameters. Write it out."
        raise document.error((), problem) from None
    except (RecursionError, OverflowError):
        problem = f"the parameters contain themselves, or over {_MOST_VALUES:,} values. Cut them."
        raise document.error((), problem) from None
    schema = {"type": "object", "properties": {}, "required": [], **schema}
    properties, required = schema["properties"], schema["required"]
    if not (
        schema["type"] == "object"
        and isinstance(properties, dict)
        and all(isinstance(one, dict) for one in properties.values())
        and isinstance(required, list)
    ):
        problem = "the parameters are not a JSON Schema of an object. Give each in `properties`."
        raise document.error((), problem)
    return schema


def _no_loader(address: str) -> None:
    raise ValueError(f"{address} is not fetched")


def _copied(schema: dict[str, Any]) -> dict[str, Any]:
    """With each reference written out in full."""
    count = iter(range(_MOST_VALUES))

    def copy(value: Any) -> Any:
        if next(count, None) is None:
            raise OverflowError
        if isinstance(value, dict):
            return {key: copy(item) for key, item in value.items()}
        return [copy(item) for item in value] if isinstance(value, list) else value

    return dict(copy(schema))
