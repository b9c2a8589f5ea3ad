"""The tools that an API defines itself, which a request names without saying what they take."""

import functools
import re

from inspect_ai.tool import ToolDef, computer, memory, text_editor

from .values import Json

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_TIMEOUT = {"timeout_ms": {"type": "integer"}}
_BASH = {"properties": {"command": _TEXT, "restart": {"type": "boolean"}}}
_INSPECTS = {"text_editor": text_editor, "memory": memory, "computer": computer}
"""These take the same arguments as Anthropic's."""

OPENAIS: dict[str, tuple[str, Json]] = {
    "local_shell": (
        "Runs a program with its arguments, and returns its output.",
        {
            "properties": {"command": _TEXTS, "working_directory": _TEXT, **_TIMEOUT},
            "required": ["command"],
        },
    ),
    "shell": (
        "Runs shell commands, and returns their output.",
        {"properties": {"commands": _TEXTS, **_TIMEOUT}, "required": ["commands"]},
    ),
    "apply_patch": (
        "Creates, updates or deletes a file. Each hunk of the diff starts with a line @@, and "
        "each other line with +, - or a space. The diff of a new file has only lines with +.",
        {
            "properties": {
                "type": {**_TEXT, "enum": ["create_file", "update_file", "delete_file"]},
                "path": _TEXT,
                "diff": _TEXT,
            },
            "required": ["type", "path"],
        },
    ),
}


def anthropics(kind: str) -> tuple[str, Json] | None:
    """The description and the schema, for a type such as bash_20250124."""
    family = re.sub(r"_\d{8}$", "", kind)
    if family == "bash":
        return "Runs a command in a bash shell, or restarts the shell.", _BASH
    return _inspects(family) if family in _INSPECTS else None


@functools.cache
def _inspects(family: str) -> tuple[str, Json]:
    tool = ToolDef(_INSPECTS[family]())  # type: ignore[operator]
    return tool.description, tool.parameters.model_dump(exclude_none=True)
