"""A τ²-bench domain, run by τ²'s own code, which is in lib/."""

import json
from typing import Any

from orchestrator.world import Adapter, ToolError, World

from . import loading
from .backend import Backend, toolkit_of
from .values import Records, State


class Domain(Adapter):
    """Passes each call to τ²'s environment, with no check of its own."""

    def __init__(self, state: State) -> None:
        self._backend = Backend.in_state(state)

    def call(self, tool: str, args: dict[str, Any], actor: str) -> Any:
        text, failed = self._backend.reply(tool, args, actor)
        if failed:
            raise ToolError(text)
        return _structured(text)

    def unknown_tool(self, tool: str, actor: str) -> str | None:
        toolkit = toolkit_of(self._backend.environment, actor)
        if toolkit is not None and toolkit.has_tool(tool):
            return None  # τ² offers it to nobody, but would run it.
        return self._backend.reply(tool, {}, actor)[0]

    def changes(self) -> Records:
        return self._backend.changes()


def _structured(text: str) -> Any:
    """Reports can look inside a JSON value. A model must still be sent τ²'s very text."""
    if not text.startswith(("{", "[")):
        return text
    try:
        value = json.loads(text)
        if json.dumps(value, ensure_ascii=False, allow_nan=False) == text:
            return value
    except (ValueError, RecursionError):
        pass
    return text


if loading.SETTINGS.get("large"):
    # Where episodes are forked from one process, they then share the work.
    loading.load_ahead()

world = World(Domain)
