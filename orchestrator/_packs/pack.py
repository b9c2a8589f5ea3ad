"""A loaded pack. Loading checks everything that can be checked without playing an episode."""

import inspect
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from orchestrate_scorers.builtin import ALWAYS
from orchestrate_scorers.evidence import WorldState
from orchestrate_scorers.marking import marked_among
from orchestrate_scorers.names import RESERVED_NAMES, built_in_beside
from orchestrate_scorers.score import Scorer
from orchestrate_scorers.task_context import TASK_CONTEXT, TaskContext, Tools
from orchestrator._errors import InputError
from orchestrator._files import Document, Place, read_document, read_text
from orchestrator._world.routing import RECORDED
from orchestrator.world import World

from . import digests, folder, task_context, tasklist, toolspec
from .code import PackCode
from .format.pack_file import PackFile, Task, Versioned
from .format.sandbox import Sandbox
from .recordings.recording import Recording
from .reward_script import verifier_sandbox
from .shell_specs import shell_specs
from .states import HashedState
from .world_imports import check_world_imports

_VERSIONED = TypeAdapter(Versioned)
_PACK_FILE = TypeAdapter(PackFile)
_STATE: TypeAdapter[WorldState] = TypeAdapter(WorldState)


class Pack:
    def __init__(
        self,
        name_or_folder: str | Path,
        limits: dict[str, Any] | None = None,
        *,
        allow_stale: bool = False,
    ) -> None:
        """`limits` override those of every task."""
        self.allow_stale = allow_stale
        self._limits = limits or {}
        self.root = folder.find_pack(name_or_folder)
        self.document = read_document(self.root / folder.PACK_FILE)
        if isinstance(self.document.value, dict) and "format_version" in self.document.value:
            self.document.read_as(_VERSIONED)
        self.file = self.document.read_as(_PACK_FILE)
        self.code = PackCode(self.root)
        worldless = not (self.root / self.file.world).exists()
        if worldless and "world" not in self.file.model_fields_set:
            self.world_path, self.world = None, World()
        else:
            self.world_path = self.path(self.file.world, ("world",))
            self.world = self._world(self.world_path)
        self.tools = {name: toolspec.describe(name, t) for name, t in self.world._tools.items()}
        self.shell_tools = shell_specs(self.file.shell) if self.file.shell else {}
        if twice := self.tools.keys() & self.shell_tools.keys():
            raise self.document.error(("shell",), f"the world has a {min(twice)} too. Rename one.")
        self.tools.update(self.shell_tools)
        paths = [self.secret_path(f, ("recordings", i)) for i, f in enumerate(self.file.recordings)]
        recordings = {path: Recording(path) for path in paths}
        served = set(self.world._services).union(*(found.hosts for found in recordings.values()))
        self.recorded = [each for found in recordings.values() for each in found.exchanges(served)]
        self.stand_ins = {path: found.har for path, found in recordings.items()}
        """What a copy of the pack holds in place of each file that may have secrets."""
        if (self.world._services or self.recorded) and not self.file.shell:
            raise self.document.error((), "only commands can reach a service. Add `shell: {}`.")
        self._own = self._own_scorers()
        self._built_in = built_in_beside(self._own.values())
        self.available_scorers = {**self._built_in, **self._own}
        self._role = self._text(self.file.instructions, ("instructions",))
        self._policies = {v: self._text(f, ("policies", v)) for v, f in self.file.policies.items()}
        for name, relative in self.file.agents.items():
            self.path(relative, ("agents", name))
        self._states: dict[str | None, HashedState] = {None: HashedState.of({})}
        self._scorers: dict[int, list[Scorer]] = {}
        self._tasks: dict[int, dict[str, Task]] = {}
        self._agent_digests: dict[str, str] = {}

    @property
    def name(self) -> str:
        return self.file.name

    @cached_property
    def digest(self) -> str:
        return digests.of_pack(self)

    @cached_property
    def world_digest(self) -> str:
        return digests.of_world(self.world_path) if self.world_path else ""

    @cached_property
    def behaviour_digest(self) -> str:
        return digests.of_behaviour(self)

    def agent_digest(self, name: str) -> str | None:
        """None for an agent that the pack does not ship."""
        if name in self.file.agents and name not in self._agent_digests:
            self._agent_digests[name] = digests.of_agent(self, name)
        return self._agent_digests.get(name)

    @cached_property
    def routes(self) -> set[str]:
        """The names under which served requests are traced."""
        names = {route.name for found in self.world._services.values() for route in found._routes}
        return names | ({RECORDED} if self.recorded else set())

    def tasks(self, seed: int) -> dict[str, Task]:
        if seed not in self._tasks:
            self._tasks[seed] = {
                name: task.model_copy(
                    update={"limits": task.limits.model_copy(update=self._limits)}
                )
                for name, task in tasklist.load(self, seed).items()
            }
        return self._tasks[seed]

    def forget(self, seed: int) -> None:
        """Free what was made for this seed."""
        self._tasks.pop(seed, None)
        self._scorers.pop(seed, None)

    def scorers(self, seed: int) -> list[Scorer]:
        """The pack's own scorers, and the built-in ones that any of its tasks calls for."""
        if seed not in self._scorers:
            self._scorers[seed] = self._called_for(seed)
        return self._scorers[seed]

    def _called_for(self, seed: int) -> list[Scorer]:
        wanted: set[str | None] = set()
        for task in self.tasks(seed).values():
            wanted.update(task.criteria.model_extra or (), task.criteria.reward_basis)
        built_in = [
            scorer
            for scorer in self._built_in.values()
            if scorer in ALWAYS or wanted & {scorer.reads, *scorer.gives}
        ]
        return [*self._own.values(), *built_in]

    def instructions(self, task: Task) -> str:
        """The agent's system prompt: its role, then the policy that the task falls under."""
        policy = self._policies.get(task.policy_version or next(iter(self._policies), ""))
        return "\n\n".join(filter(None, [self._role, policy])).replace("{today}", task.now[:10])

    def shared_state(self, reference: str | None) -> HashedState:
        if reference not in self._states:
            document = read_document(self.path(str(reference), ()))
            document.read_as(_STATE)
            self._states[reference] = HashedState.of(document.value)
        return self._states[reference]

    def first_state(self, task: Task) -> HashedState:
        return self.shared_state(task.initial_state_ref).with_records(task.records)

    def task_digest(self, task: Task) -> str:
        return digests.of_task(self, task)

    def criteria(self, task: Task) -> dict[str, Any]:
        """What scorers are told of a task."""
        return {**task.criteria.model_dump(), TASK_CONTEXT: self.context(task)}

    def context(self, task: Task) -> TaskContext:
        return task_context.context(task, self._agent_tools)

    @cached_property
    def _agent_tools(self) -> Tools:
        return task_context.tools(self.tools, self.file.shell)

    def sandbox(self, task: Task) -> Sandbox:
        own = task.sandbox.model_dump(exclude_unset=True) if task.sandbox else {}
        return self.file.sandbox.model_copy(update=own)

    def sandboxes(self, task: Task) -> list[Sandbox]:
        """All that the task needs an image for."""
        return [self.sandbox(task), *filter(None, [verifier_sandbox(task)])]

    def agent(self, name: str) -> Callable[..., Any]:
        path = self.path(self.file.agents[name], ("agents", name))
        play = self.function(path, "play(seat)")
        if not inspect.iscoroutinefunction(play):
            raise InputError(f"{path}: play is not async. Write `async def play(seat)`.")
        return play

    def function(self, path: Path, signature: str) -> Callable[..., Any]:
        function: object = getattr(self.code.load(path), signature.split("(")[0], None)
        if not callable(function):
            raise InputError(f"{path}: has no function {signature}. Define one.")
        return function

    def path(self, relative: str, place: Place, document: Document | None = None) -> Path:
        """A file that the pack names. It must lie inside, or a copy would not be whole."""
        document = document or self.document
        parts = Path(relative.replace("\\", "/")).parts
        if not parts or Path(relative).is_absolute() or any(p.startswith(".") for p in parts):
            raise document.error(
                place, f"'{relative}' is hidden or outside the pack. Move it into {self.root}."
            )
        path = self.root.joinpath(*parts)
        if not os.path.exists(path):
            raise document.error(place, f"{path} does not exist. Create it, or correct the name.")
        return path

    def secret_path(self, relative: str, place: Place) -> Path:
        """A file that holds answers, and so must not travel into containers with the world."""
        path = self.path(relative, place)
        if self.world_path and path.resolve().is_relative_to(self.world_path.resolve()):
            raise self.document.error(
                place,
                f"'{relative}' is part of the world, which enters the container. Move it out.",
            )
        return path

    def _text(self, relative: str | None, place: Place) -> str:
        return read_text(self.path(relative, place)).strip() if relative else ""

    def _world(self, path: Path) -> World:
        world = getattr(self.code.load(path), "world", None)
        if not isinstance(world, World):
            raise InputError(f"{path}: defines no world. Add `world = World()`.")
        check_world_imports(path)
        return world

    def _own_scorers(self) -> dict[str, Scorer]:
        own: dict[str, Scorer] = {}
        taken = set(RESERVED_NAMES)
        for index, relative in enumerate(self.file.scorers):
            path = self.secret_path(relative, ("scorers", index))
            found = marked_among(vars(self.code.load(path)).values())
            if not found:
                raise InputError(f"{path}: has no scorer. Mark one with @scorer(version=...).")
            for scorer in found:
                if scorer in own.values():
                    continue
                if clash := taken & {scorer.name, *scorer.gives}:
                    raise InputError(f"{path}: the name {min(clash)} is taken. Choose another.")
                if scorer.reads:
                    with self.code.running(path, f"{scorer.name} has a type that cannot be used"):
                        scorer.expectation  # noqa: B018
                taken |= {scorer.name, *scorer.gives}
                own[scorer.name] = scorer
        return own
