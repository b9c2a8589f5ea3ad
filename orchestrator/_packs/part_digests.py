"""Digests of a pack's parts, one by one, so that two runs can be told apart by what differs."""

import hashlib

from orchestrator._files import text_digest
from orchestrator._world import hashing

from .contents import PackContents
from .digests import dockerfiles_of, named_paths, of_files
from .folder import files_of
from .format.pack_file import Task
from .format.sections import reward_of
from .reward_script import reward_folders
from .sources import behaviour_digest, digest_with_imports
from .tasklist import PackWithTasks


def of_behaviour(pack: PackContents) -> str:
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


def of_workspace(pack: PackWithTasks, task: Task) -> str:
    """Of the files that the agent finds: the task's, and those that its image is built from."""
    folder, dockerfile = task.workspace.folder, pack.sandbox(task).dockerfile
    seeded = folder and of_files(pack.root / folder, hidden=True)
    built_from = None
    if dockerfile:
        context = (pack.root / dockerfile).parent
        # An image may be built from the pack's own folder, whose criteria are not the workspace.
        apart = named_paths(pack) if context == pack.root else set()
        is_text = dockerfiles_of(pack, task).__contains__
        built_from = of_files(context, hidden=True, is_text=is_text, apart_from=apart)
    return hashing.digest(task.workspace.files, task.workspace.setup, seeded, built_from)


def of_reward(pack: PackContents, task: Task) -> str | None:
    """Of a task's test script, apart from the reward that it must reach."""
    if not (reward := reward_of(task)):
        return None
    is_text = dockerfiles_of(pack, task).__contains__
    folders = [of_files(pack.root / n, hidden=True, is_text=is_text) for n in reward_folders(task)]
    return hashing.digest(reward.model_dump(exclude={"at_least"}, exclude_defaults=True), folders)


def of_sandbox(pack: PackContents, task: Task) -> str:
    shell, limits = pack.file.shell, {"command_seconds", "output_bytes"}
    return hashing.digest(
        pack.sandbox(task).model_dump(exclude_defaults=True),
        shell and shell.model_dump(include=limits, exclude_defaults=True),
    )


def of_agent(pack: PackWithTasks, name: str) -> str:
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
