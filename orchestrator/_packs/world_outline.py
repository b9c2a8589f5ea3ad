"""What the host knows of a pack's world: its tools, and the names of its mock APIs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from orchestrator._errors import InputError
from orchestrator.world import World

from .toolspec import ToolSpec, describe


@dataclass(frozen=True)
class WorldOutline:
    """It is plain data, since a world with dependencies is imported in another process."""

    tools: dict[str, ToolSpec] = field(default_factory=dict)
    routes: dict[str, list[str]] = field(default_factory=dict)
    """The names of each service's routes, by its host."""

    @classmethod
    def of(cls, world: object, path: Path) -> Self:
        if not isinstance(world, World):
            raise InputError(f"{path}: defines no world. Add `world = World()`.")
        if world._adapter:
            raise InputError(
                f"{path}: the world is an Adapter. Add `dependencies` and `tools` to pack.yaml."
            )
        return cls(
            {name: describe(name, tool) for name, tool in world._tools.items()},
            {host: [r.name for r in one._routes] for host, one in world._services.items()},
        )
