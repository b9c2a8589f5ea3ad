"""Reads or generates a pack's tasks."""

import functools
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from orchestrator._errors import InputError, suggest
from orchestrator._files import Document, Place, read_document
from orchestrator._files.document import SUFFIXES

from . import task_table
from .contents import PackContents
from .figure_checks import check_figures
from .format.pack_file import Task
from .generated_tasks import generated_texts, read_generated
from .task_checks import check_task
from .tasks_on_demand import TasksOnDemand, Unchecked

_TASK = TypeAdapter(Task)


class PackWithTasks(PackContents):
    """A pack's contents and its tasks, which are loaded once for each seed that is asked for."""

    def __init__(
        self, name_or_folder: str | Path, limits: dict[str, Any], *, allow_stale: bool
    ) -> None:
        super().__init__(name_or_folder, allow_stale=allow_stale)
        self._limits = limits
        self._tasks: dict[int, Mapping[str, Task]] = {}
        self.checks_on_demand = False
        """From now on, a new seed's tasks are checked only as each is asked for."""

    def tasks(self, seed: int) -> Mapping[str, Task]:
        seed = self.seed_that_counts(seed)
        if seed not in self._tasks:
            self._tasks[seed] = self._on_demand(seed) or self._checked(seed)
        return self._tasks[seed]

    def seed_that_counts(self, seed: int) -> int:
        """Only a generator is told the seed, so without one all seeds share their tasks."""
        return seed if self._has_generator else 0

    def forget(self, seed: int) -> None:
        """Free what was made for this seed alone."""
        if self._has_generator:
            self._tasks.pop(seed, None)

    @functools.cached_property
    def _has_generator(self) -> bool:
        return has_generator(self)

    def _checked(self, seed: int) -> dict[str, Task]:
        return {name: self._with_limits(task) for name, task in _load(self, seed).items()}

    def _on_demand(self, seed: int) -> TasksOnDemand | None:
        """None if they are all to be checked now, which also says what is wrong with any."""
        if not self.checks_on_demand:
            return None

        def load(read: Callable[[], Document]) -> Task:
            entry = _with_defaults(read(), self)
            task = entry.read_as(_TASK)
            check_task(self, task, entry)
            return self._with_limits(task)

        try:
            return TasksOnDemand(
                Unchecked(_with_defaults(outline, self).value, functools.partial(load, read))
                for outline, read in _outlines(self, seed)
            )
        except (ValueError, RecursionError):
            return None

    def _with_limits(self, task: Task) -> Task:
        return task.model_copy(update={"limits": task.limits.model_copy(update=self._limits)})


def _load(pack: PackContents, seed: int) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    sources: dict[str, Document] = {}
    for entry in _entries(pack, seed):
        entry = _with_defaults(entry, pack)
        task = entry.read_as(_TASK)
        if task.id in tasks:
            first = sources[task.id].locate(("id",))
            raise entry.error(("id",), f"'{task.id}' is also the id at {first}. Rename one.")
        check_task(pack, task, entry)
        tasks[task.id], sources[task.id] = task, entry
    if not tasks:
        raise pack.document.error(("tasks",), "gives no task. Add at least one.")
    _check_splits(pack, tasks)
    check_figures(pack, tasks.values())
    return tasks


def has_generator(pack: PackContents) -> bool:
    return any(
        isinstance(source, str) and _is_code(pack.path(source, ("tasks", index)))
        for index, source in enumerate(pack.file.tasks)
    )


def _is_code(path: Path) -> bool:
    return path.suffix == ".py" or path.is_dir()


def _entries(pack: PackContents, seed: int) -> Iterator[Document]:
    for index in range(len(pack.file.tasks)):
        if path := _generator(pack, index):
            texts = enumerate(generated_texts(pack, path, seed), start=1)
            yield from [read_generated(path, number, text) for number, text in texts]
        else:
            yield from _written(pack, index)


def _outlines(pack: PackContents, seed: int) -> Iterator[tuple[Document, Callable[[], Document]]]:
    """Each task read quickly, and a way to read it as `_entries` does."""
    for index in range(len(pack.file.tasks)):
        if path := _generator(pack, index):
            for number, text in enumerate(generated_texts(pack, path, seed), start=1):
                outline = Document(json.loads(text), str)
                yield outline, functools.partial(read_generated, path, number, text)
        else:
            for entry in _written(pack, index):
                yield entry, functools.partial(Document, entry.value, entry.locate)


def _generator(pack: PackContents, index: int) -> Path | None:
    if not isinstance(source := pack.file.tasks[index], str):
        return None
    path = pack.secret_path(source, ("tasks", index))
    return path if _is_code(path) else None


def _written(pack: PackContents, index: int) -> list[Document]:
    if not isinstance(source := pack.file.tasks[index], str):
        return [pack.document.at("tasks").at(index)]
    path = pack.secret_path(source, ("tasks", index))
    listed = _listed(pack, path)
    if not isinstance(listed.value, list):
        raise listed.error((), "must hold a list of tasks. In YAML, start each with '- id:'.")
    if not listed.value:
        raise InputError(f"{path}: holds no task. Add one, or take it out of `tasks`.")
    return [listed.at(number) for number in range(len(listed.value))]


def _listed(pack: PackContents, path: Path) -> Document:
    if path.suffix.lower() in task_table.SUFFIXES:
        return task_table.read_tasks(path, pack)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: has an unknown type. Use .yaml, .json, .jsonl, .csv or .py.")
    return read_document(path)


def _with_defaults(entry: Document, pack: PackContents) -> Document:
    if not pack.file.defaults or not isinstance(entry.value, dict):
        return entry
    defaults = pack.document.at("defaults")

    def locate(place: Place) -> str:
        if _depth(defaults.value, place) > _depth(entry.value, place):
            return defaults.locate(place)
        return entry.locate(place)

    merged = {**defaults.value, **entry.value}
    for key in ("criteria", "limits"):
        if isinstance(defaults.value.get(key), dict) and isinstance(entry.value.get(key), dict):
            merged[key] = {**defaults.value[key], **entry.value[key]}
    return Document(merged, locate)


def _depth(value: Any, place: Place) -> int:
    for depth, key in enumerate(place):
        if not isinstance(value, dict) or key not in value:
            return depth
        value = value[key]
    return len(place)


def _check_splits(pack: PackContents, tasks: dict[str, Task]) -> None:
    known = {"families": {task.family for task in tasks.values()}, "tasks": set(tasks)}
    for name, split in pack.file.splits.items():
        for kind, names in known.items():
            for index, member in enumerate(getattr(split, kind)):
                if member not in names:
                    raise pack.document.error(
                        ("splits", name, kind, index),
                        f"'{member}' matches no task. {suggest(member, names)}",
                    )
