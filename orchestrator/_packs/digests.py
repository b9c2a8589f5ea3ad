"""Digests of a pack and its tasks.

How a text was saved does not count, but in the files that a container gets byte for byte.
"""

import hashlib
import os
from collections.abc import Callable, Set
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator._files import text_digest
from orchestrator._world import hashing

from .folder import PACK_FILE, files_of
from .format.pack_file import Task
from .format.sections import reward_of
from .reward_script import reward_folders
from .sources import behaviour_digest, digest_with_imports

if TYPE_CHECKING:
    from .pack import Pack


def of_pack(pack: "Pack") -> str:
    tasks = pack.tasks(0).values() if pack.file.shell else ()
    copied = {path for task in tasks for path in _copied_folders(pack, task)}
    dockerfiles = {file for task in tasks for file in _dockerfiles(pack, task)}

    def is_text(file: Path) -> bool:
        is_world_data = pack.world_path in file.parents and file.suffix != ".py"
        return file in dockerfiles or (copied.isdisjoint(file.parents) and not is_world_data)

    return of_files(pack.root, stand_ins=pack.stand_ins, is_text=is_text)


def of_world(path: Path) -> str:
    return of_files(path, is_text=lambda file: file.suffix == ".py")


def of_task(pack: "Pack", task: Task) -> str:
    """Changes with anything that could change how the task is played or judged, limits aside."""
    return hashing.digest(
        task.model_dump(exclude_defaults=True, exclude={"limits"}),
        pack.shared_state(task.initial_state_ref).hash,
        pack.instructions(task),
        pack.world_digest,
        *([_of_shell(pack, task)] if pack.file.shell else []),
    )


def of_behaviour(pack: "Pack") -> str:
    """Of what the pack's tools and mock APIs do, apart from how they are described."""
    code = {}
    if world := pack.world_path:
        for file in files_of(world):
            data = file.read_bytes()
            digest = (
                behaviour_digest(data) if file.suffix == ".py" else hashlib.sha256(data).digest()
            )
            code[file.relative_to(world).as_posix()] = digest.hex()
    shell = pack.file.shell
    commands = {name: [c.run, list(c.args)] for name, c in shell.commands.items()} if shell else {}
    return hashing.digest(code, sorted(pack.shell_tools), commands, *pack.recorded)


def of_workspace(pack: "Pack", task: Task) -> str:
    """Of the files that the agent finds: the task's, and those that its image is built from."""
    folder, dockerfile = task.workspace.folder, pack.sandbox(task).dockerfile
    seeded = folder and of_files(pack.root / folder, hidden=True)
    built_from = None
    if dockerfile:
        context = (pack.root / dockerfile).parent
        # An image may be built from the pack's own folder, whose criteria are not the workspace.
        apart = named_paths(pack) if context == pack.root else set()
        is_text = _dockerfiles(pack, task).__contains__
        built_from = of_files(context, hidden=True, is_text=is_text, apart_from=apart)
    return hashing.digest(task.workspace.files, task.workspace.setup, seeded, built_from)


def of_reward(pack: "Pack", task: Task) -> str | None:
    """Of a task's test script, apart from the reward that it must reach."""
    if not (reward := reward_of(task)):
        return None
    is_text = _dockerfiles(pack, task).__contains__
    folders = [of_files(pack.root / n, hidden=True, is_text=is_text) for n in reward_folders(task)]
    return hashing.digest(reward.model_dump(exclude={"at_least"}, exclude_defaults=True), folders)


def of_sandbox(pack: "Pack", task: Task) -> str:
    shell, limits = pack.file.shell, {"command_seconds", "output_bytes"}
    return hashing.digest(
        pack.sandbox(task).model_dump(exclude_defaults=True),
        shell and shell.model_dump(include=limits, exclude_defaults=True),
    )


def of_agent(pack: "Pack", name: str) -> str:
    """Of an agent that the pack ships: its code, and any data that has no other known use."""
    path, named = pack.root / pack.file.agents[name], named_paths(pack)
    data = {
        file.relative_to(pack.root).as_posix(): text_digest(file.read_bytes()).hex()
        for file in files_of(pack.root)
        if file.suffix != ".py" and named.isdisjoint((file, *file.parents))
    }
    return hashing.digest(
        digest_with_imports(path / "__init__.py" if path.is_dir() else path), data
    )


def named_paths(pack: "Pack") -> set[Path]:
    """The files and folders that are the pack's world, prompt, tasks, scorers and notes."""
    file, tasks = pack.file, pack.tasks(0).values()
    names = [PACK_FILE, "README.md", file.world, file.instructions, *file.policies.values()]
    names += [source for source in file.tasks if isinstance(source, str)]
    names += [*file.scorers, *file.recordings, *(task.initial_state_ref for task in tasks)]
    copied = {path for task in tasks for path in _copied_folders(pack, task)} - {pack.root}
    return copied | {pack.root / name.replace("\\", "/") for name in names if name}


def of_files(
    root: Path,
    *,
    hidden: bool = False,
    stand_ins: dict[Path, bytes] | None = None,
    is_text: Callable[[Path], bool] = lambda file: False,
    apart_from: Set[Path] = frozenset(),
) -> str:
    """Where `is_text` holds, a file's encoding and line ends do not count."""
    digest = hashlib.sha256()
    for file in files_of(root, hidden=hidden):
        if apart_from and not apart_from.isdisjoint((file, *file.parents)):
            continue
        digest.update(os.fsencode(file.relative_to(root).as_posix()) + b"\0")
        data = (stand_ins or {}).get(file) or file.read_bytes()
        digest.update(text_digest(data) if is_text(file) else hashlib.sha256(data).digest())
    return digest.hexdigest()


def _of_shell(pack: "Pack", task: Task) -> str:
    is_text = _dockerfiles(pack, task).__contains__
    return hashing.digest(
        pack.file.shell and pack.file.shell.model_dump(exclude_defaults=True),
        pack.sandbox(task).model_dump(exclude_defaults=True),
        [of_files(path, hidden=True, is_text=is_text) for path in _copied_folders(pack, task)],
        *pack.recorded,
    )


def _dockerfiles(pack: "Pack", task: Task) -> set[Path]:
    return {pack.root / one.dockerfile for one in pack.sandboxes(task) if one.dockerfile}


def _copied_folders(pack: "Pack", task: Task) -> list[Path]:
    dockerfile = pack.sandbox(task).dockerfile
    context = dockerfile and str(Path(dockerfile).parent)
    names = (task.workspace.folder, context, *reward_folders(task))
    return [pack.root / name for name in names if name]
