"""Outlines a world in the process that has its dependencies, and none of our packages yet."""

import dataclasses
import importlib
import sys
from pathlib import Path
from typing import Any

_SHARED = {"orchestrator", "orchestrate_pack", "typing_extensions", *sys.stdlib_module_names}


def outline(module: str, path: str, our_path: list[str], our_names: list[str]) -> dict[str, Any]:
    world = getattr(importlib.import_module(f"orchestrate_pack.{module}"), "world", None)
    # The world is loaded, so our versions of the packages that both use can take their place.
    for name in list(sys.modules):
        if name.partition(".")[0] in set(our_names) - _SHARED:
            del sys.modules[name]
    sys.path[:0] = our_path
    from orchestrator._packs.world_outline import WorldOutline

    return dataclasses.asdict(WorldOutline.of(world, Path(path)))
