"""Digests of a pack's parts, one by one, so that two runs can be told apart by what differs."""

import hashlib
from pathlib import Path

from orchestrator._files import text_digest
from orchestrator._world import hashing

from .contents import PackContents
from .digests import dockerfiles_of, named_paths, of_dependencies, of_files, of_other_build_files
from .folder import files_of
from .format.pack_file import Task
from .format.sandbox import build_context
from .format.sections import reward_of
from .reward_script import reward_folders, verifier_sandbox
from .sources import behaviour_digest, digest_with_imports, names, scorer_digest, with_imports
from .tasklist import PackWithTasks


def of_behaviour(pack: PackContents) -> str:
    """Of what the pack's tools and mock APIs do, apart from how they are described."""
    code = {}
    if world := pack.world_path:
        for file in files_of(world):
            code[file.relative_to(world).as_posix()] = _of_world_file(file).hex()
    commands = {}
    if shell := pack.file.shell:
        commands = {name: [tool.run, list(tool.args)] for name, tool in shell.commands.items()}
    more = of_dependencies(pack)
    if pack.file.tools:
        more.append({name: [one.actor, one.terminal] for name, one in pack.world.tools.items()})
    return hashing.digest(code, sorted(pack.shell_tools), commands, *pack.recorded, *more)


def of_workspace(pack: PackWithTasks, task: Task) -> str:
    """Of the files that the agent finds: the task's, and those that its image is built from."""
    seeded = None
    if task.workspace.folder:
        root = pack.root / task.workspace.folder
        executable = [file for file in files_of(root, hidden=True) if file.stat().st_mode & 0o100]
        seeded = [of_files(root, hidden=True), [f.relative_to(root).as_posix() for f in executable]]
    built_from = None
    if folder := build_context(sandbox := pack.sandbox(task)):
        context = pack.root / folder
        # An image may be built from the pack's own folder, whose criteria are not the workspace.
        apart = named_paths(pack) if context == pack.root else set()
        is_text = dockerfiles_of(pack, task).__contains__
        built_from = of_files(context, hidden=True, is_text=is_text, apart_from=apart)
    others = of_other_build_files(pack, sandbox)
    return hashing.digest(task.workspace.files, task.workspace.setup, seeded, built_from, *others)


def of_reward(pack: PackContents, task: Task) -> str | None:
    """Of a task's test script, apart from the reward that it must reach."""
    if not (reward := reward_of(task)):
        return None
    is_text = dockerfiles_of(pack, task).__contains__
    folders = [of_files(pack.root / n, hidden=True, is_text=is_text) for n in reward_folders(task)]
    if sandbox := verifier_sandbox(task):
        folders += of_other_build_files(pack, sandbox)
    return hashing.digest(reward.model_dump(exclude={"at_least"}, exclude_defaults=True), folders)


def of_sandbox(pack: PackContents, task: Task) -> str:
    limits = None
    if shell := pack.file.shell:
        limits = shell.model_dump(
            include={"command_seconds", "output_bytes", "login"}, exclude_defaults=True
        )
    # The sink is there for the scorers, so a pack that takes it up can go on with its older runs.
    sandbox = pack.sandbox(task).model_dump(exclude_defaults=True, exclude={"sink"})
    return hashing.digest(sandbox, limits)


def of_agent(pack: PackWithTasks, name: str) -> str:
    """Of an agent that the pack ships: its code, its own folder, and any data that its code names."""
    home = pack.root / pack.file.agents[name]
    module = home / "__init__.py" if home.is_dir() else home
    code = b"".join(file.read_bytes() for file in with_imports(module))
    named, data = named_paths(pack), {}
    for file in files_of(pack.root):
        if file.suffix == ".py" or not named.isdisjoint((file, *file.parents)):
            continue
        relative = file.relative_to(pack.root)
        if home in file.parents or any(names(code, part) for part in relative.parts):
            data[relative.as_posix()] = text_digest(file.read_bytes()).hex()
    return hashing.digest(digest_with_imports(module), data)


def of_criteria(pack: PackContents, task: Task) -> str:
    """Of what the pack's author wrote to decide a pass."""
    own = [scorer for scorer in pack.available_scorers.values() if not scorer.built_in]
    return hashing.digest(task.criteria.model_dump(), sorted(map(scorer_digest, own)))


def _of_world_file(file: Path) -> bytes:
    data = file.read_bytes()
    if file.suffix == ".py":
        return behaviour_digest(data)
    return hashlib.sha256(data).digest()
