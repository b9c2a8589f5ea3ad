"""What a pack's folder holds besides its tasks, loaded and checked."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from orchestrate_scorers.builtin import built_in_beside
from orchestrate_scorers.evidence import WorldState
from orchestrate_scorers.names import RESERVED_NAMES
from orchestrate_scorers.pack_scorers import marked_among
from orchestrate_scorers.score import Scorer
from orchestrator._errors import InputError
from orchestrator._files import Document, Place, read_document, read_text
from orchestrator._world.routing import RECORDED
from orchestrator.world import World

from . import folder, toolspec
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


class PackContents:
    """A pack's settings, world, tools, prompts and scorers: what its tasks are checked against."""

    def __init__(self, name_or_folder: str | Path, *, allow_stale: bool) -> None:
        self.allow_stale = allow_stale
        self.root = folder.find_pack(name_or_folder)
        self.document = read_document(self.root / folder.PACK_FILE)
        if isinstance(self.document.value, dict) and "format_version" in self.document.value:
            self.document.read_as(_VERSIONED)
        self.file = self.document.read_as(_PACK_FILE)
        self.code = PackCode(self.root)
        worldless = not (self.root / self.file.world).exists()
        if worldless and "world" not in self.file.model_fields_set:
            self.world_path = None
            self.world = World()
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
        self.mocked_hosts = served
        self.recorded = [each for found in recordings.values() for each in found.exchanges(served)]
        self.stripped_files = {path: found.har for path, found in recordings.items()}
        """What a copy of the pack holds in place of each file that may have secrets."""
        self.body_files = {file for found in recordings.values() for file in found.body_files}
        """A copy lacks these, since its recordings hold their content."""
        if self.body_files:
            self._check_body_files()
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

    @property
    def name(self) -> str:
        return self.file.name

    @cached_property
    def routes(self) -> set[str]:
        """The names under which served requests are traced."""
        names = {route.name for found in self.world._services.values() for route in found._routes}
        if self.recorded:
            names.add(RECORDED)
        return names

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

    def sandbox(self, task: Task) -> Sandbox:
        own = {}
        if task.sandbox:
            own = {name: getattr(task.sandbox, name) for name in task.sandbox.model_fields_set}
        return self.file.sandbox.model_copy(update=own)

    def sandboxes(self, task: Task) -> list[Sandbox]:
        """All that the task needs an image for."""
        return [self.sandbox(task), *filter(None, [verifier_sandbox(task)])]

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

    def refuse_bodies_in(self, names: Iterable[str | None]) -> None:
        """A HAR may come from anyone, and must not hand the agent a file of the pack's own."""
        for name in filter(None, names):
            path = os.path.realpath(self.root / name.replace("\\", "/"))
            if body := self._bodies_by_place.get(Path(path)):
                raise self.document.error(
                    ("recordings",),
                    f"{body} is named as a body, but the pack has another use for it. "
                    "Give the HAR and its bodies a folder of their own.",
                )

    @cached_property
    def _bodies_by_place(self) -> dict[Path, Path]:
        """A body file, by its real path and by that of each folder above it."""
        real = {body: body.resolve() for body in sorted(self.body_files)}
        return {place: body for body, path in real.items() for place in (path, *path.parents)}

    def _check_body_files(self) -> None:
        file = self.file
        names = [folder.PACK_FILE, "README.md", file.world, file.instructions, *file.recordings]
        names += [*file.policies.values(), *file.scorers, *file.agents.values()]
        names += [str(one.relative_to(self.root)) for one in self.body_files if one.suffix == ".py"]
        self.refuse_bodies_in([*names, *(one for one in file.tasks if isinstance(one, str))])

    def _text(self, relative: str | None, place: Place) -> str:
        if not relative:
            return ""
        return read_text(self.path(relative, place)).strip()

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
