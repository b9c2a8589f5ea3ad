"""What an import asks of τ²'s code. It runs with the pack's dependencies, and is not kept."""

import contextlib
import importlib
import importlib.metadata
import inspect
import os
import random
import sys
import uuid
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from .checks import hashes, prepare_forks
from .forks import Failed, in_a_fork
from .world import loading
from .world.backend import OWN, SET_UP, Backend, database_of
from .world.database import holds_records
from .world.values import State, plain
from .world.watches import LARGE

_opened: list[list[str]] = []
_base: State = {}


def _note_opening(event: str, args: tuple[Any, ...]) -> None:
    if event == "open" and _opened and isinstance(args[0], str | PurePath):
        _opened[-1].append(os.path.abspath(args[0]))


sys.addaudithook(_note_opening)


@contextlib.contextmanager
def _opening() -> Iterator[list[str]]:
    _opened.append([])
    try:
        yield _opened[-1]
    finally:
        _opened.pop()


def wanted_files() -> Any:
    """The paths that the domain's code names or tries to open, whether or not they exist."""

    def work() -> list[str]:
        # The user's data is not in place yet. A fault that remains will be met again.
        with _opening() as opened, contextlib.suppress(Exception):
            loading.environment()
        package = loading.SETTINGS["module"].rpartition(".")[0] + "."
        modules = [module for name, module in sys.modules.items() if name.startswith(package)]
        named = [one for m in modules for one in vars(m).values() if isinstance(one, PurePath)]
        return [*opened, *(os.path.abspath(path) for path in named if path.suffix)]

    return in_a_fork(work)


def described(packages: list[str]) -> dict[str, Any]:
    with _opening() as opened:
        environment = loading.environment()
    toolkits = {"agent": environment.tools, "user": environment.user_tools}
    kits = {actor: kit for actor, kit in toolkits.items() if kit is not None}
    base = importlib.import_module("tau2.environment.environment").Environment
    base_kit = importlib.import_module("tau2.environment.toolkit").ToolKitBase
    tools = [
        {**tool.openai_schema["function"], "actor": actor}
        for actor, kit in kits.items()
        for tool in (environment.get_user_tools() if actor == "user" else environment.get_tools())
    ]
    collections, is_large = _collections(environment)
    return {
        "opened": opened,
        "policy": environment.get_policy(),
        "tools": tools,
        "functions": {actor: dir(kit) for actor, kit in kits.items()},
        "versions": {name: importlib.metadata.version(name) for name in packages},
        "settings": {
            **loading.SETTINGS,
            "collections": collections,
            "large": is_large,
            "syncs": _overrides(environment, base, "sync_tools"),
            "own_hash": _overrides(environment, base, "get_db_hash", "get_user_db_hash")
            or any(_overrides(kit, base_kit, "get_db_hash") for kit in kits.values()),
            "not_replayed": [
                tool["name"]
                for tool in tools
                if not _is_replayed(kits[tool["actor"]], tool["name"])
            ],
        },
    }


def _is_replayed(toolkit: Any, tool: str) -> bool:
    """Older versions of τ² replay every call to score an episode."""
    return not hasattr(toolkit, "tool_mutates_state") or toolkit.tool_mutates_state(tool)


def _overrides(instance: Any, base: type, *methods: str) -> bool:
    return any(getattr(type(instance), name) is not getattr(base, name) for name in methods)


def _collections(environment: Any) -> tuple[dict[str, dict[str, str]], bool]:
    """The name of each field's collection, by side; and whether any is large."""
    taken, is_large = {OWN, "entries", "user_entries"}, False
    collections: dict[str, dict[str, str]] = {}
    for side, prefix in (("tools", ""), ("user_tools", "user_")):
        db = database_of(environment, side)
        collections[side] = {}
        for field, value in ({} if db is None else db.model_dump()).items():
            if holds_records(value) and prefix + field not in taken:
                collections[side][field] = prefix + field
                taken.add(prefix + field)
                is_large = is_large or len(value) >= LARGE
    return collections, is_large


def listed_tasks(split: str | None, splits: dict[str, list[str]]) -> dict[str, Any] | None:
    """The tasks of a split, or those that the domain gives by default. None if it lists none."""
    module = loading.domain_module()
    if not hasattr(module, "get_tasks"):
        return None
    with _opening() as opened:
        with contextlib.suppress(AttributeError, FileNotFoundError):
            splits = module.get_tasks_split() or splits
        parameters = list(inspect.signature(module.get_tasks).parameters.values())
        default = parameters[0].default if parameters else None
        try:
            tasks = module.get_tasks(None)
        except (LookupError, TypeError, ValueError):  # It has no way to give them all.
            tasks = module.get_tasks(split) if split and parameters else module.get_tasks()
    if split is None and isinstance(default, str) and default in splits:
        split = default
    chosen = set(splits.get(split or "", ()))
    return {
        "opened": opened,
        "splits": splits,
        "split": split,
        "ids": [task.id for task in tasks],
        "tasks": [_task(task) for task in tasks if split is None or task.id in chosen],
    }


def tasks_in(written: list[dict[str, Any]]) -> list[dict[str, Any]]:
    loading.domain_module()
    model = importlib.import_module("tau2.data_model.tasks").Task
    return [_task(model.model_validate(task)) for task in written]


def _task(task: Any) -> dict[str, Any]:
    fields = task.model_dump(mode="json", exclude_unset=True)
    if task.evaluation_criteria:
        fields["evaluation_criteria"] = task.evaluation_criteria.model_dump(mode="json")
    return {"fields": fields, "scenario": str(task.user_scenario)}


def base_state() -> State:
    """The state of a task with no set-up."""

    def work() -> State:
        names = [n for side in loading.SETTINGS["collections"].values() for n in side.values()]
        state: State = {name: {} for name in (*names, "entries", "user_entries", OWN)}
        Backend(state, watched=False).exact_changes()
        return state

    prepare_forks()
    _base.update(in_a_fork(work))
    return _base


def played(set_up: dict[str, Any], actions: list[dict[str, Any]]) -> Any:
    """A task's first records, what its gold actions change, and the same played as an episode."""

    def work() -> dict[str, Any]:
        records: State = {OWN: {SET_UP: set_up}} if set_up else {}
        _base[OWN].update(records.get(OWN, {}))
        backend = Backend(_base, watched=True)
        for name, changes in backend.exact_changes().items():
            records.setdefault(name, {}).update(changes)
        return {
            "records": records,
            "gold": in_a_fork(lambda: _gold(backend, actions)),
            "calls": _as_episode(backend, actions),
        }

    try:
        return in_a_fork(work)
    except Failed as error:
        return {"problem": str(error)}


def _gold(backend: Backend, actions: list[dict[str, Any]]) -> dict[str, Any]:
    """As τ²'s evaluator plays them: with no `sync_tools`, and past any that fails."""
    failed = False
    for action in actions:
        try:
            backend.environment.make_tool_call(
                action["name"], requestor=action["requestor"], **plain(action["arguments"])
            )
        except Exception:
            failed = True
    changed = backend.exact_changes()
    changed.pop(OWN, None)
    return {"changed": changed, "hashes": hashes(backend.environment), "failed": failed}


def _as_episode(backend: Backend, actions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    # The gold actions drew from the same point, and an episode would not.
    random.seed(1)
    for _ in range(1000):
        uuid.uuid4()
    calls = []
    for action in actions:
        text, failed = backend.reply(
            action["name"], plain(action["arguments"]), action["requestor"]
        )
        calls.append({"error": text if failed else None, "changes": backend.changes()})
    return calls
