"""When two calls are the same call."""

import re
from collections.abc import Callable, Hashable
from decimal import Decimal
from typing import Any

from .argument_values import expected_at, normalised
from .diagnosis import is_prose
from .evidence import TraceLine
from .matching import has_fields
from .task_context import TaskContext, Tools

_DEEPEST = 20
_FIGURE = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d{1,9})?")


def kind(tool: str, tools: Tools) -> str:
    """The tool's name, or one name for all those that can do each other's work."""
    return "the shell" if tool in tools.shell else tool


def with_defaults(
    tool: str, args: Any, tools: Tools, skips: Callable[[str], bool] | None = None
) -> dict[str, Any]:
    """As the tool receives them, at any depth, less the arguments and fields that `skips` picks."""
    properties = tools.schemas.get(tool, {}).get("properties", {})
    defaults = {name: one["default"] for name, one in properties.items() if "default" in one}
    if not isinstance(args, dict):
        return {"": args}
    return {
        name: normalised(value, properties.get(name, {}), skips)
        for name, value in {**defaults, **args}.items()
        if not (skips and skips(name))
    }


def as_expected(tool: str, wanted: dict[str, Any], tools: Tools) -> dict[str, Any]:
    """A task's expected arguments, in the spelling that `with_defaults` gives a call's."""
    schema = tools.schemas.get(tool, {})
    return {path: expected_at(path, value, schema) for path, value in wanted.items()}


def has_arguments(line: TraceLine, wanted: dict[str, Any], tools: Tools) -> bool:
    """An argument that the call left out has its default, and also counts as null."""
    filled = with_defaults(line.tool, line.args, tools)
    expected = as_expected(line.tool, wanted, tools)
    return all(
        has_fields(filled, {path: expected[path]}) or has_fields(line.args, {path: value})
        for path, value in wanted.items()
    )


def loose_key(tool: str, args: Any, tools: Tools) -> Hashable:
    """Equal for calls that differ only in prose, case, blanks, defaults or the order of a list."""
    if tool in tools.shell:
        return kind(tool, tools), ""
    return tool, loosened(with_defaults(tool, args, tools, skips=is_prose))


def loosened(value: Any, depth: int = 0) -> str:
    if depth > _DEEPEST:
        return "..."
    if isinstance(value, dict):
        fields = sorted(f"{key!r}:{loosened(one, depth + 1)}" for key, one in value.items())
        return f"{{{','.join(fields)}}}"
    if isinstance(value, list):
        return f"[{','.join(sorted(loosened(one, depth + 1) for one in value))}]"
    if isinstance(value, str):
        text = " ".join(value.casefold().split())
        if _FIGURE.fullmatch(text):
            return f"{Decimal(text).normalize():f}"
        return repr(text)
    if isinstance(value, float):
        return f"{Decimal(str(round(value, 9))).normalize():f}"
    return repr(value)


def meant_to_fail(line: TraceLine, context: TaskContext) -> bool:
    """The task asks for this attempt, and allows the world to refuse it."""
    return line.error_kind == "refused" and any(
        wanted.get("may_fail")
        and wanted["tool"] == line.tool
        and has_arguments(line, wanted.get("args") or {}, context.tools)
        for wanted in context.required
    )


def counts(line: TraceLine, context: TaskContext) -> bool:
    """It is a step on the agent's path."""
    return line.took_effect or meant_to_fail(line, context)
