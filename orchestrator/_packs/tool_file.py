"""The file that describes an Adapter's tools."""

from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, model_validator

from orchestrator._files import Document, read_document

from .toolspec import TOOL_NAME, ToolSpec

_MOST_VALUES = 100_000
_PARAMETERS = ("parameters", "input_schema", "inputSchema")
_NO_SCHEMA = "the parameters are not a JSON Schema of an object. Give each in `properties`."
_HOLD_SCHEMAS = {"additionalProperties", "patternProperties", "propertyNames"}


class _Tool(BaseModel, strict=True):
    """Other keys are let through, so that a provider's or an MCP server's list can be used."""

    name: str = Field(pattern=f"^{TOOL_NAME}$")
    description: str = ""
    parameters: dict[str, Any] = Field({}, validation_alias=AliasChoices(*_PARAMETERS))
    terminal: bool = False
    actor: Literal["agent", "user"] = "agent"

    @model_validator(mode="before")
    @classmethod
    def _unwrapped(cls, tool: Any) -> Any:
        if not isinstance(tool, dict):
            return tool
        if isinstance(tool.get("function"), dict):
            tool = {**tool, **tool["function"]}
        if tool.keys().isdisjoint(_PARAMETERS):
            # No reference would notice, and a model would be told of no arguments.
            for key, value in tool.items():
                if isinstance(value, dict) and "properties" in value and "output" not in key:
                    raise ValueError(f"has a schema under `{key}`. Name it `parameters`.")
        return _without_nulls(tool)


_TOOLS = TypeAdapter(list[_Tool])


def read_tools(path: Path) -> dict[str, ToolSpec]:
    document = read_document(path)
    if isinstance(document.value, dict) and "tools" in document.value:
        document = document.at("tools")  # An MCP server's reply, or a request to a provider.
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
    import jsonref  # It loads an HTTP client, which most packs should not wait for.

    try:
        linked = jsonref.replace_refs(written, loader=_no_loader, merge_props=True, proxies=False)
        if not isinstance(linked, dict):
            raise document.error((), _NO_SCHEMA)
        schema = _copied({k: v for k, v in linked.items() if k not in ("$defs", "definitions")})
    except jsonref.JsonRefError as error:
        problem = f"{error.reference['$ref']} is not in these parameters. Write it out."
        raise document.error((), problem) from None
    except (RecursionError, OverflowError):
        problem = f"the parameters contain themselves, or over {_MOST_VALUES:,} values. Cut them."
        raise document.error((), problem) from None
    schema = {"type": "object", "properties": {}, "required": [], **_without_nulls(schema)}
    properties, required = schema["properties"], schema["required"]
    if not (
        schema["type"] == "object"
        and isinstance(properties, dict)
        and all(isinstance(one, dict | bool) for one in properties.values())
        and isinstance(required, list)
        and all(isinstance(name, str) for name in required)
        and (properties or not _has_bare_arguments(schema))
    ):
        raise document.error((), _NO_SCHEMA)
    return schema


def _has_bare_arguments(schema: dict[str, Any]) -> bool:
    others = (value for key, value in schema.items() if key not in _HOLD_SCHEMAS)
    return any(isinstance(one, dict) and "type" in one for one in others)


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    """An SDK writes null for what was not given."""
    return {key: value for key, value in fields.items() if value is not None}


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
