"""A program's tools as plain functions with names that any provider takes, and the way back."""

import hashlib
import re
from dataclasses import dataclass

from inspect_ai.tool import ToolChoice, ToolFunction, ToolInfo

from .schemas import parameters
from .values import Json, text

_LONGEST_NAME = 64
_FREE_FORM = {
    "properties": {"input": {"type": "string", "description": "The tool's whole input, as text."}},
    "required": ["input"],
    "additionalProperties": False,
}
_HOW_TO_CALL = (
    'Here this tool is called like any other, with the JSON arguments {"input": "..."}. '
    "All that is said above of its raw or free-form input holds for the text of that one string."
)


@dataclass(frozen=True)
class ToolName:
    """A tool as the program knows it."""

    name: str
    namespace: str = ""
    kind: str = "function"
    """Or "custom" for a free-form one, or the type of one that the API itself defines."""


class Toolbox:
    """The tools of one request."""

    def __init__(self) -> None:
        self.choice: ToolChoice | ToolName | None = None
        self.allowed: list[ToolName] | None = None
        """If the model may call only some."""
        self._names: dict[tuple[str, str], str] = {}
        self._tools: dict[str, ToolName] = {}
        self._defined: dict[str, tuple[str, Json]] = {}
        self._hidden: set[str] = set()

    def define(
        self, tool: ToolName, description: str, schema: Json, *, hidden: bool = False
    ) -> None:
        """A `hidden` one is offered only once it is shown, as by a search for tools."""
        name = self.name_for_model(tool)
        if hidden and name not in self._defined:
            self._hidden.add(name)
        elif not hidden:
            self._hidden.discard(name)
        self._tools[name] = tool
        self._defined[name] = (description, schema)

    def define_free_form(
        self, tool: ToolName, description: str, grammar: Json, *, hidden: bool = False
    ) -> None:
        said = [description, _HOW_TO_CALL]
        if definition := text(grammar, "definition", ""):
            syntax = text(grammar, "syntax", "")
            said.append(f"The string must follow this {syntax} grammar:\n{definition}")
        self.define(tool, "\n\n".join(filter(None, said)), _FREE_FORM, hidden=hidden)

    def show(self, tool: ToolName) -> str:
        name = self.name_for_model(tool)
        self._hidden.discard(name)
        return name

    def hide(self, tool: ToolName) -> None:
        self._hidden.add(self.name_for_model(tool))

    def hide_all(self, namespace: str | None = None) -> None:
        within = (n for n, tool in self._tools.items() if namespace in (None, tool.namespace))
        self._hidden.update(within)

    def name_for_model(self, tool: ToolName) -> str:
        """Its own name if that is valid and free, so the trace has it as in a passed request."""
        key = (_plain(tool.namespace), tool.name)
        if key not in self._names:
            mark = hashlib.sha256(repr(key).encode()).hexdigest()[:8]
            own, full = _valid(tool.name), _valid("__".join(filter(None, key)))
            options = (own, full, f"{own[: _LONGEST_NAME - 9]}_{mark}")
            free = (one for one in options if len(one) <= _LONGEST_NAME and one not in self._tools)
            self._names[key] = next(free, options[-1])
            self._tools[self._names[key]] = tool
        return self._names[key]

    def called(self, name: str) -> ToolName:
        """A program's prompt may speak of a tool by its full name, so that is understood too."""
        if name in self._defined:
            return self._tools[name]
        for tool in self._tools.values():
            full = ".".join(filter(None, [_plain(tool.namespace), tool.name]))
            if name.removeprefix("functions.") in (full, full.replace(".", "__", 1)):
                return tool
        return self._tools.get(name) or ToolName(name or "unnamed")

    def offer(self) -> tuple[list[ToolInfo], ToolChoice | None]:
        choice = self.choice
        if isinstance(choice, ToolName):
            name = self.show(choice)
            choice = ToolFunction(name) if name in self._defined else None
        offered = self._defined.keys() - self._hidden
        if self.allowed is not None:
            offered &= set(map(self.name_for_model, self.allowed))
        tools = [
            # Bedrock refuses an empty description.
            ToolInfo(name=name, description=said or name, parameters=parameters(schema))
            for name, (said, schema) in self._defined.items()
            if name in offered
        ]
        return tools, choice if tools else None


def _plain(namespace: str) -> str:
    """OpenAI's models know the tools outside any namespace as "functions"."""
    return "" if namespace == "functions" else namespace


def _valid(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if re.match("[A-Za-z_]", name) else f"_{name}"
