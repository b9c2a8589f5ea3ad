"""Runs the domain's code on the user's data, to learn what a pack of it must hold."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from pydantic import TypeAdapter

from orchestrator._errors import InputError, suggest
from orchestrator._files import read_document
from orchestrator._packs.dependency_process import DependencyCallFailed, DependencyProcess
from orchestrator._packs.format.dependencies import Dependencies

from ..format import SourceTask
from .checkout import Checkout
from .code import Code
from .naming import Domain
from .packages import packages_for
from .stage import LIBRARY, SURVEY, Stage
from .tasks import Listed

_WRITTEN = TypeAdapter(list[SourceTask])
_SPLITS = TypeAdapter(dict[str, list[str]])


@dataclass(frozen=True)
class Survey:
    """A domain as its own code tells of it."""

    code: Code
    dependencies: Dependencies
    files: dict[Path, Path]
    """The data that the world needs, by its place in the pack."""
    settings: dict[str, Any]
    policy: str
    tools: list[dict[str, Any]]
    functions: dict[str, list[str]]
    tasks: list[Listed]
    split: str | None
    splits: dict[str, list[str]]
    """All of the domain's, whether or not their tasks are imported."""
    left_out: int


def survey(checkout: Checkout, domain: Domain, split: str | None, named: list[str]) -> Survey:
    whole, code = (Code(checkout, domain, with_tasks=tasks) for tasks in (True, False))
    packages = packages_for(code, checkout, named)
    listing = [str(one) for one in packages_for(whole, checkout, named)]
    with _staged(checkout, domain, whole, listing) as (stage, process):
        script = stage.root / SURVEY
        stage.place_data(process.call(script, "wanted_files"))
        told = process.call(script, "described", [one.name for one in packages])
        listed = _listed(stage, process, split)
        needed = stage.needed_files(told["opened"], listed["opened"], code)
        files = {place: (stage.root / place).resolve() for place in needed}
        tasks_file = stage.origin(stage.folder / "tasks.json")
    known = set(listed["ids"])
    pinned = [_pinned(one, told["versions"][one.name]) for one in packages]
    return Survey(
        code=code,
        dependencies=Dependencies(packages=pinned, source=[LIBRARY]),
        files={place: file for place, file in files.items() if file.is_file()},
        settings=told["settings"],
        policy=told["policy"],
        tools=told["tools"],
        functions=told["functions"],
        tasks=[Listed.of(task, tasks_file) for task in listed["tasks"]],
        split=listed["split"],
        splits={name: [i for i in ids if i in known] for name, ids in listed["splits"].items()},
        left_out=len(listed["ids"]) - len(listed["tasks"]),
    )


@contextmanager
def _staged(
    checkout: Checkout, domain: Domain, code: Code, packages: list[str]
) -> Iterator[tuple[Stage, DependencyProcess]]:
    with tempfile.TemporaryDirectory(prefix="orchestrate-tau2-") as scratch:
        stage = Stage(Path(scratch).resolve(), checkout, domain, code)
        dependencies = Dependencies(packages=packages, source=[LIBRARY])
        with DependencyProcess(stage.root, dependencies) as process:
            try:
                yield stage, process
            except DependencyCallFailed as error:
                _refuse_unreadable(Path(stage.origin(stage.folder)), error)
                raise InputError(stage.origin(_explained(error, domain, stage.folder))) from None


def _refuse_unreadable(data: Path, error: DependencyCallFailed) -> None:
    """τ² does not say which file it could not parse. Our reader does."""
    if error.kind.endswith(("DecodeError", "ParserError", "ScannerError")):
        for file in sorted(data.glob("*")):
            if file.suffix in (".json", ".toml", ".yaml", ".yml"):
                read_document(file)


def _explained(error: DependencyCallFailed, domain: Domain, data: Path) -> str:
    fix = f"Fix the domain's code, or its data in {data}."
    if error.kind == "ModuleNotFoundError":
        fix = "Name its package with --package NAME."
    elif error.kind == "FileNotFoundError":
        fix = "Add that file."
    place = error.place if f"/{LIBRARY}/" in error.place else domain.code / "environment.py"
    return f"{domain.name} cannot be loaded. {place}: {error.kind}: {error.message}. {fix}"


def _listed(stage: Stage, process: DependencyProcess, split: str | None) -> dict[str, Any]:
    script, file = stage.root / SURVEY, Path(stage.origin(stage.folder / "tasks.json"))
    splits_file = file.with_name("split_tasks.json")
    splits = read_document(splits_file).read_as(_SPLITS) if splits_file.is_file() else {}
    try:
        listed: dict[str, Any] | None = process.call(script, "listed_tasks", split, splits)
    except DependencyCallFailed:
        if file.is_file():
            read_document(file).read_as(_WRITTEN)  # Our reader can say on which line.
        raise
    if listed is None:
        listed = _read_by_us(file, split, splits)
        listed["tasks"] = process.call(script, "tasks_in", listed["tasks"])
    if split is not None and split not in listed["splits"]:
        fix = suggest(split, listed["splits"])
        raise InputError(f"--split {split}: the domain has no such split. {fix}")
    if not listed["tasks"]:
        where = f" in the split {listed['split']}" if listed["split"] else ""
        raise InputError(f"{file}: holds no task{where}. Add at least one.")
    if twice := [name for name, count in Counter(listed["ids"]).items() if count > 1]:
        raise InputError(f"{file}: the id '{twice[0]}' is used twice. Rename one.")
    return listed


def _read_by_us(file: Path, split: str | None, splits: dict[str, list[str]]) -> dict[str, Any]:
    """For a domain with no get_tasks."""
    document = read_document(file)
    ids = [task.id for task in document.read_as(_WRITTEN)]
    chosen = set(splits.get(split, ()) if split else ids)
    tasks = [task for task in document.value if task["id"] in chosen]
    return {"opened": [], "splits": splits, "split": split, "ids": ids, "tasks": tasks}


def _pinned(requirement: Requirement, version: str) -> str:
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return f"{requirement.name}{extras}=={version}"
