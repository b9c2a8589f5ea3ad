"""Opens an episode of a world that has dependencies."""

from __future__ import annotations

import importlib

from . import dependencies, hashing
from .adapted_session import AdaptedSession
from .session import Session, described

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def opened(module: str, *, actors: dict[str, str] | None, **settings: Any) -> Session:
    """`actors` says who may call each tool of an Adapter."""
    try:
        world = importlib.import_module(module).world
        dependencies.pin(settings["now"], hashing.digest(settings["task_id"], settings["seed"]))
        if actors is None:
            return Session(world, **settings)
        return AdaptedSession(world, actors=actors, **settings)
    except MemoryError:
        raise
    except ModuleNotFoundError as error:
        raise ImportError(f"{described(error)}. Add it to the pack's `dependencies`") from None
    except (Exception, SystemExit) as error:
        raise RuntimeError(f"the world could not start: {described(error)}") from None
