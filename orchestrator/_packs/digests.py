"""Digests of a pack and its tasks.

How a text was saved does not count, but in the files that a container gets byte for byte.
"""

import dataclasses
import hashlib
import os
from collections.abc import Callable, Set
from pathlib import Path
from typing import Any

from orchestrator._files import text_digest
from orchestrator._world import hashing

from .contents import PackContents
from .folder import PACK_FILE, files_of
from .format.pack_file import Task
from .format.sandbox import Sandbox, Shell, build_context, image_sources, service_contexts
from .reward_script import reward_folders
from .tasklist import PackWithTasks


def of_pack(pack: PackWithTasks) -> str:
    tasks = pack.tasks(0).values() if pack.file.shell else ()
    copied = {path for task in tasks for path in _copied_folders(pack, task)}
    dockerfiles = {file for task in tasks for file in dockerfiles_of(pack, task)}
    world = {pack.world_path, *pack.source_folders}

    def is_text(file: Path) -> bool:
        is_world_data = not world.isdisjoint(file.parents) and file.suffix != ".py"
        return file in dockerfiles or (copied.isdisjoint(file.parents) and not is_world_data)

    return of_files(
        pack.root, stripped_files=pack.stripped_files, is_text=is_text, apart_from=pack.left_out
    )


def of_world(pack: PackContents) -> str:
    own = _of_code(pack.world_path) if pack.world_path else ""
    if pack.file.dependencies is None:
        return own
    tools = [dataclasses.astuple(tool) for tool in pack.world.tools.values()]
    return hashing.digest(own, of_dependencies(pack), tools)


def of_dependencies(pack: PackContents) -> list[Any]:
    """Empty for a pack that has none."""
    if pack.file.dependencies is None:
        return []
    return [sorted(pack.file.dependencies.packages), list(map(_of_code, pack.source_folders))]


def _of_code(path: Path) -> str:
    return of_files(path, is_text=lambda file: file.suffix == ".py")


def of_task(pack: PackContents, task: Task, world_digest: str) -> str:
    """Changes with anything that could change how the task is played or judged, limits aside."""
    fields = task.model_dump(exclude_defaults=True, exclude={"limits"})
    if task.has_reference:
        fields.setdefault("reference", [])
    parts = [
        fields,
        pack.shared_state(task.initial_state_ref).hash,
        pack.instructions(task),
        world_digest,
    ]
    if pack.file.shell:
        parts.append(_of_shell(pack, pack.file.shell, task))
    return hashing.digest(*parts)


def named_paths(pack: PackWithTasks) -> set[Path]:
    """The files and folders that are the pack's world, prompt, tasks, scorers and notes."""
    file = pack.file
    tasks = pack.tasks(0).values()
    names = [PACK_FILE, "README.md", file.world, file.instructions, *file.policies.values()]
    names += [source for source in file.tasks if isinstance(source, str)]
    names += [
        file.tools,
        *file.scorers,
        *file.recordings,
        *(task.initial_state_ref for task in tasks),
    ]
    copied = {path for task in tasks for path in _copied_folders(pack, task)} - {pack.root}
    named = {pack.root / name.replace("\\", "/") for name in names if name}
    return copied | named | pack.body_files | {*pack.source_folders}


def of_files(
    root: Path,
    *,
    hidden: bool = False,
    stripped_files: dict[Path, bytes] | None = None,
    is_text: Callable[[Path], bool] = lambda file: False,
    apart_from: Set[Path] = frozenset(),
) -> str:
    """Where `is_text` holds, a file's encoding and line ends do not count."""
    digest = hashlib.sha256()
    for file in files_of(root, hidden=hidden, apart_from=apart_from):
        digest.update(os.fsencode(file.relative_to(root).as_posix()) + b"\0")
        data = (stripped_files or {}).get(file) or file.read_bytes()
        if is_text(file):
            digest.update(text_digest(data))
        else:
            digest.update(hashlib.sha256(data).digest())
    return digest.hexdigest()


def dockerfiles_of(pack: PackContents, task: Task) -> set[Path]:
    sources = [one for box in pack.sandboxes(task) for one in image_sources(box)]
    return {pack.root / one.dockerfile for one in sources if one.dockerfile}


def of_other_build_files(pack: PackContents, sandbox: Sandbox) -> list[str]:
    """What its images are built from besides its own context: nothing, in most packs."""
    found = [pack.root / folder for folder in service_contexts(sandbox)]
    sources = image_sources(sandbox)
    for source in sources:
        if source.dockerfile and source.build.context:
            files = [pack.root / f"{source.dockerfile}{end}" for end in ("", ".dockerignore")]
            found += filter(Path.is_file, files)
    dockerfiles = {pack.root / one.dockerfile for one in sources if one.dockerfile}
    return [of_files(path, hidden=True, is_text=dockerfiles.__contains__) for path in found]


def _of_shell(pack: PackContents, shell: Shell, task: Task) -> str:
    is_text = dockerfiles_of(pack, task).__contains__
    return hashing.digest(
        shell.model_dump(exclude_defaults=True),
        pack.sandbox(task).model_dump(exclude_defaults=True),
        [of_files(path, hidden=True, is_text=is_text) for path in _copied_folders(pack, task)],
        *pack.recorded,
        *(part for one in pack.sandboxes(task) for part in of_other_build_files(pack, one)),
    )


def _copied_folders(pack: PackContents, task: Task) -> list[Path]:
    sandbox = pack.sandbox(task)
    names = [task.workspace.folder, build_context(sandbox), *reward_folders(task)]
    names += service_contexts(sandbox)
    return [pack.root / name for name in names if name]
