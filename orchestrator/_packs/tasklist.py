"""Reads or generates a pack's tasks."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from orchestrator._errors import InputError, suggest
from orchestrator._files import BadSyntax, Document, Place, json_values, read_document
from orchestrator._files.document import SUFFIXES
from orchestrator._world.limits import plain

from . import task_table
from .contents import PackContents
from .figure_checks import check_figures
from .format.pack_file import Task
from .task_checks import check_task

MAX_GENERATED_TASKS = 250_000
MAX_GENERATED_BYTES = 256 * 2**20

_TASK = TypeAdapter(Task)


class PackWithTasks(PackContents):
    """A pack's contents and its tasks, which are loaded once for each seed that is asked for."""

    def __init__(
        self, name_or_folder: str | Path, limits: dict[str, Any], *, allow_stale: bool
    ) -> None:
        super().__init__(name_or_folder, allow_stale=allow_stale)
        self._limits = limits
        self._tasks: dict[int, dict[str, Task]] = {}

    def tasks(self, seed: int) -> dict[str, Task]:
        if seed not in self._tasks:
            loaded = _load(self, seed)
            self._tasks[seed] = {name: self._with_limits(task) for name, task in loaded.items()}
        return self._tasks[seed]

    def forget(self, seed: int) -> None:
        """Free what was made for this seed."""
        self._tasks.pop(seed, None)

    def _with_limits(self, task: Task) -> Task:
        return task.model_copy(update={"limits": task.limits.model_copy(update=self._limits)})


def _load(pack: PackContents, seed: int) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    sources: dict[str, Document] = {}
    for entry in _entries(pack, seed):
        if pack.file.defaults:
            entry = _with_defaults(entry, pack.document.at("defaults"))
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
    for index, source in enumerate(pack.file.tasks):
        if not isinstance(source, str):
            yield pack.document.at("tasks").at(index)
            continue
        path = pack.secret_path(source, ("tasks", index))
        listed = _listed(pack, path, seed)
        if not isinstance(listed.value, list):
            raise listed.error((), "must hold a list of tasks. In YAML, start each with '- id:'.")
        if not listed.value and not _is_code(path):
            raise InputError(f"{path}: holds no task. Add one, or take it out of `tasks`.")
        yield from map(listed.at, range(len(listed.value)))


def _listed(pack: PackContents, path: Path, seed: int) -> Document:
    if _is_code(path):
        return _generated(pack, path, seed)
    if path.suffix.lower() in task_table.SUFFIXES:
        return task_table.read_tasks(path, pack)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: has an unknown type. Use .yaml, .json, .jsonl, .csv or .py.")
    return read_document(path)


def _generated(pack: PackContents, path: Path, seed: int) -> Document:
    generate = pack.function(path, "generate(seed)")
    with pack.code.running(path, "could not generate tasks"):
        # Through JSON, so that a generated task is as much data as a listed one.
        texts, size = [], 0
        for task in generate(seed):
            texts.append(_as_text(task))
            size += len(texts[-1])
            if len(texts) > MAX_GENERATED_TASKS or size > MAX_GENERATED_BYTES:
                raise InputError(
                    f"{path}: generates over {MAX_GENERATED_TASKS:,} tasks or "
                    f"{MAX_GENERATED_BYTES >> 20} MiB. Make fewer, and share a state file."
                )
    tasks = []
    for number, text in enumerate(texts, start=1):
        try:
            json_values.check_size(text)
            tasks.append(json_values.parse(text))
        except BadSyntax as problem:
            raise InputError(f"{path}, generated task number {number}: {problem}") from None

    def locate(place: Place) -> str:
        task = tasks[int(place[0])]
        name = task.get("id") if isinstance(task, dict) else None
        return f"{path}, generated task {name or int(place[0]) + 1}"

    return Document(tasks, locate)


def _as_text(task: Any) -> str:
    try:
        return json.dumps(task)
    except TypeError:
        return json.dumps(plain(task))


def _with_defaults(entry: Document, defaults: Document) -> Document:
    if not isinstance(entry.value, dict):
        return entry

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
