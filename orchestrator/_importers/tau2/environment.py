"""The world that an import runs in-process: to set tasks up, and to play their gold actions."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from orchestrate_scorers.evidence import TraceLine
from orchestrator._errors import InputError
from orchestrator._packs import toolspec
from orchestrator._packs.code import PackCode
from orchestrator._packs.states import HashedState
from orchestrator._packs.world_imports import check_world_imports
from orchestrator._world import arguments
from orchestrator._world.session import Session
from orchestrator.world import State, World

from .format import Action, FunctionCall
from .pack_files.assertion_scorer import NOW


class Environment:
    """A world's tools and helper functions, loaded on the host."""

    def __init__(self, path: Path) -> None:
        if not os.path.exists(path):
            raise InputError(f"{path}: does not exist. Name the world's Python file.")
        self.path = path = Path(os.path.abspath(path))
        self._code = PackCode(path.parent)
        self._module = self._code.load(path)
        world = getattr(self._module, "world", None)
        if not isinstance(world, World):
            raise InputError(f"{path}: defines no world. Add `world = World()`.")
        check_world_imports(path)
        self._world = world
        self.tools = {name: toolspec.describe(name, tool) for name, tool in world._tools.items()}

    def tools_of(self, actor: str) -> set[str]:
        return {name for name, tool in self.tools.items() if tool.actor == actor}

    def function(self, name: str) -> Callable[..., Any] | None:
        """Any function at the top of the world's module, whether or not it is a tool."""
        found = getattr(self._module, name, None)
        return found if inspect.isfunction(found) else None

    def set_up(self, before: HashedState, call: FunctionCall) -> HashedState:
        """Raises ValueError if the function fails."""
        state = State(before.collections, now=NOW)
        function = self.function(call.func_name)
        assert function
        try:
            with self._code.running(self.path, "failed"):
                given = call.arguments
                if tool := self.tools.get(call.func_name):
                    given = arguments.checked(given, tool.parameters)
                function(state, **given)
                changes = state._changes()
        except InputError as error:
            raise ValueError(f"{call.func_name} could not set the task up. {error}") from None
        records: dict[str, dict[str, Any]] = {}
        for name, key, record in changes:
            records.setdefault(name, {})[key] = record
        return before.with_records(records)

    def play(
        self, task_id: str, first: HashedState, actions: list[Action], seed: int
    ) -> list[TraceLine]:
        session = Session(
            self._world,
            task_id=task_id,
            seed=seed,
            now=NOW,
            state={name: dict(records) for name, records in first.collections.items()},
            schemas={name: tool.parameters for name, tool in self.tools.items()},
            state_sum=first.sum,
        )
        with self._code.running(self.path, "could not play the gold actions"):
            return [
                TraceLine(
                    task_id=task_id,
                    step=step,
                    actor=action.actor,
                    tool=action.name,
                    args=action.arguments,
                    state_before_hash=session.state_hash,
                    **session.call(action.name, action.arguments, action.actor),
                )
                for step, action in enumerate(actions, start=1)
            ]
