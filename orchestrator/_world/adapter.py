"""A world that is someone's own back end, and keeps its state in its own objects."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class Adapter:
    """Subclass it, and name the class in `world = World(YourClass)`. One lasts an episode."""

    def __init__(self, state: dict[str, dict[str, Any]]) -> None:
        """Load the back end from the task's starting state, which is yours to keep and change."""

    def call(self, tool: str, args: dict[str, Any], actor: str) -> Any:
        """Run a tool, and return JSON data or raise `ToolError`. Nothing has checked `args`."""
        raise NotImplementedError(f"{type(self).__name__} defines no call(tool, args, actor)")

    def unknown_tool(self, tool: str, actor: str) -> str | None:
        """The back end's own words for a call of a tool that this actor lacks. None leaves ours."""
        return None

    def state(self) -> Mapping[str, Mapping[str, Any]]:
        """The back end's whole state now, as collection, then id, then record."""
        raise NotImplementedError(f"{type(self).__name__} defines no state()")

    def changes(self) -> Mapping[str, Mapping[str, Any]] | None:
        """In place of a large `state`: the records that may have changed. None is a removed one."""
        return None
