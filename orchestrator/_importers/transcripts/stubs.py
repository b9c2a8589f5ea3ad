"""The source of a world whose tools give back what the logs recorded."""

import keyword
import re
from collections.abc import Iterable
from typing import Any

from .logs import Call, Conversation, Declaration

_OPENING = '''"""Stubs. Each tool repeats the reply that was logged for the same arguments.

Replace each body with the tool's real behaviour, and each task's `replies` with real records.
"""

from typing import Any

from orchestrator.world import State, ToolError, World

world = World()


def _logged(state: State, tool: str, args: dict[str, Any]) -> Any:
    given = {name: value for name, value in args.items() if value is not None}
    for record in state.replies.find(tool=tool, args=given):
        return record["reply"]
    raise ToolError("Nothing matches these arguments.")
'''
_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
}
_TAKEN = {"state", "world", "Any", "State", "ToolError", "World", *_TYPES.values()}


class Stubs:
    """The tools that the logs declare or call, under names that Python accepts."""

    def __init__(self, conversations: list[Conversation]) -> None:
        self._declared = {t.name: t for talk in conversations for t in talk.declared if t.name}
        self._calls: dict[str, list[Call]] = {name: [] for name in self._declared}
        for call in (call for talk in conversations for call in talk.calls):
            worked = self._calls.setdefault(call.tool, [])
            if call.worked:
                worked.append(call)
        self.names = _identifiers(self._calls)
        self._arguments = {
            tool: _identifiers([*self._properties(tool), *(a for c in calls for a in c.args)])
            for tool, calls in self._calls.items()
        }

    def step(self, call: Call) -> dict[str, Any]:
        """The call under the stubs' names."""
        names = self._arguments[call.tool]
        args = {names[name]: value for name, value in call.args.items() if value is not None}
        return {"tool": self.names[call.tool], "args": args}

    def source(self) -> str:
        return "\n\n".join([_OPENING, *map(self._function, self.names)])

    def _function(self, tool: str) -> str:
        name, arguments = self.names[tool], self._arguments[tool]
        described = (self._declared.get(tool, Declaration()).description or "").strip()
        parameters = [f"{own}: {self._type(tool, logged)}" for logged, own in arguments.items()]
        passed = ", ".join(f"{own!r}: {own}" for own in arguments.values())
        signature = "state: State"
        if parameters:
            signature += ", *, " + ", ".join(parameters)
        docstring = described or name.replace("_", " ").capitalize() + "."
        # Only identifiers and repr() reach the source, so a log cannot put code there.
        return (
            f"@world.tool\ndef {name}({signature}) -> Any:\n"
            f"    {docstring!r}\n"
            f"    return _logged(state, {name!r}, {{{passed}}})\n"
        )

    def _properties(self, tool: str) -> dict[str, Any]:
        parameters = self._declared.get(tool, Declaration()).parameters
        return parameters.properties if parameters else {}

    def _type(self, tool: str, argument: str) -> str:
        values = [call.args.get(argument) for call in self._calls[tool]]
        kinds = {type(value).__name__ for value in values if value is not None}
        if not kinds and isinstance(schema := self._properties(tool).get(argument), dict):
            kinds = {_TYPES.get(str(schema.get("type")), "Any")}
        if "float" in kinds:
            kinds.discard("int")
        hint = " | ".join(sorted(kinds)) or "Any"
        parameters = self._declared.get(tool, Declaration()).parameters
        required = parameters is None or argument in parameters.required
        if required and None not in values:
            return hint
        if hint == "Any":
            return "Any = None"
        return f"{hint} | None = None"


def _identifiers(names: Iterable[str]) -> dict[str, str]:
    """Each name as Python, and every provider, will take it."""
    found: dict[str, str] = {}
    for name in dict.fromkeys(names):
        stem = re.sub(r"[^A-Za-z0-9_]", "_", name).lstrip("_")[:58]
        if not stem[:1].isalpha():
            stem = f"x{stem}"
        own, count = stem, 1
        while keyword.iskeyword(own) or own in _TAKEN or own in found.values():
            own = f"{stem}_" if count == 1 else f"{stem}_{count}"
            count += 1
        found[name] = own
    return found
