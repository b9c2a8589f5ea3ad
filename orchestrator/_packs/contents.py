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

from . import folder
from .code import PackCode
from .dependency_process import forget_process
from .dependent_outline import outline_of_dependent
from .format.pack_file import Task
from .format.sandbox import Sandbox
from .recordings.recording import Recording
from .reward_script import verifier_sandbox
from .shell_specs import shell_specs
from .states import HashedState
from .tool_file import read_tools
from .world_imports import check_world_imports
from .world_outline import WorldOutline

_STATE: TypeAdapter[WorldState] = TypeAdapter(WorldState)


class PackContents:
    """A pack's settings, world, tools, prompts and scorers: what its tasks are checked against."""

    def __init__(self, name_or_folder: str | Path, *, allow_stale: bool) -> None:
        self.allow_stale = allow_stale
        self.root = folder.find_pack(name_or_folder)
        self.document, self.file = folder.read_pack_file(self.root)
        self.code = PackCode(self.root)
        forget_process(self.root)
        self.source_folders = self._source_folders()
        """Of the world's dependencies. They enter the container with it."""
        worldless = not (self.root / self.file.world).exists()
        if worldless and not {"world", "tools"} & self.file.model_fields_set:
            self.world_path = None
            self.world = WorldOutline()
        else:
            self.world_path = self.path(self.file.world, ("world",))
            self.world = self._world(self.world_path)
        self.tools = dict(self.world.tools)
        self.shell_tools = shell_specs(self.file.shell) if self.file.shell else {}
        if twice := self.tools.keys() & self.shell_tools.keys():
            raise self.document.error(("shell",), f"the world has a {min(twice)} too. Rename one.")
        self.tools.update(self.shell_tools)
        paths = [self.secret_path(f, ("recordings", i)) for i, f in enumerate(self.file.recordings)]
        recordings = {path: Recording(path) for path in paths}
        served = set(self.world.routes).union(*(found.hosts for found in recordings.values()))
        self.mocked_hosts = served
        self.recorded = [each for found in recordings.values() for each in found.exchanges(served)]
        self.stripped_files = {path: found.har for path, found in recordings.items()}
        """What a copy of the pack holds in place of each file that may have secrets."""
        self.body_files = {file for found in recordings.values() for file in found.body_files}
        """A copy lacks these, since its recordings hold their content."""
        if self.body_files:
            self._check_body_files()
        if (self.world.routes or self.recorded) and not self.file.shell:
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
        names = {name for found in self.world.routes.values() for name in found}
        if self.recorded:
            names.add(RECORDED)
        return names

    def is_adapted(self, tool: str) -> bool:
        """Whether an Adapter decides what arguments it takes, whatever its schema says."""
        return bool(self.file.tools) and tool in self.world.tools

    @cached_property
    def left_out(self) -> set[Path]:
        """What a copy of the pack lacks. A source folder's hidden files may be its keys."""
        hidden = (path for one in self.source_folders for path in one.glob(".*"))
        return {*self.body_files, *hidden}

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
        entering = filter(None, [self.world_path, *self.source_folders])
        if any(path.resolve().is_relative_to(one.resolve()) for one in entering):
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
        names += [file.tools, *(file.dependencies.source if file.dependencies else ())]
        names += [*file.policies.values(), *file.scorers, *file.agents.values()]
        names += [str(one.relative_to(self.root)) for one in self.body_files if one.suffix == ".py"]
        self.refuse_bodies_in([*names, *(one for one in file.tasks if isinstance(one, str))])

    def _text(self, relative: str | None, place: Place) -> str:
        if not relative:
            return ""
        return read_text(self.path(relative, place)).strip()

    def _source_folders(self) -> list[Path]:
        folders = []
        for index, name in enumerate(
            self.file.dependencies.source if self.file.dependencies else ()
        ):
            place = ("dependencies", "source", index)
            if Path(name).is_absolute() or ".." in Path(name).parts:
                problem = (
                    f"'{name}' is outside the pack. Put a link to it in {self.root}, and name that."
                )
                raise self.document.error(place, problem)
            folders.append(self.path(name, place))
            if not folders[-1].is_dir():
                raise self.document.error(place, "is a file. Name the folder that holds it.")
        return folders

    def _world(self, path: Path) -> WorldOutline:
        if self.file.dependencies is None:
            if self.file.tools:
                problem = "is for an Adapter, which needs `dependencies`. Add them, if only as {}."
                raise self.document.error(("tools",), problem)
            outline = WorldOutline.of(getattr(self.code.load(path), "world", None), path)
            check_world_imports(path)
            return outline
        module = self.code.module_name(path)
        check_world_imports(path, has_dependencies=True)
        if self.file.tools:
            return WorldOutline(read_tools(self.path(self.file.tools, ("tools",))))
        return outline_of_dependent(self.root, self.file.dependencies, module, path)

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
