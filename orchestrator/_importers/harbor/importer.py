"""From Harbor tasks to a pack that has been loaded."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from orchestrator._errors import InputError
from orchestrator._files import Document
from orchestrator._packs.authoring.draft import Draft, new_pack
from orchestrator._packs.downloads import as_flags
from orchestrator._packs.folder import files_of
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._wording import counted

from .conversion import PROCESSES, STEPS, Conversion
from .source import find_tasks
from .variables import Variables

_TASK = TypeAdapter(Task)
_TOKENS = 50_000_000
_ROLE = "You work in a Linux container, through its shell. Do the task, then say that it is done."
_FOR_ALL = {
    "profile": "is loose: the agent may be root, on a writable system with no disk limit.",
    "limits": f"are added: {PROCESSES} processes, {STEPS} tool calls and {_TOKENS:,} tokens.",
}


class Note(BaseModel):
    """One way in which the imported tasks differ from Harbor's, and which tasks do."""

    setting: str
    note: str
    tasks: list[str]


class Imported(BaseModel):
    """What the import made, refused and changed, for its report."""

    pack: str
    name: str
    tasks: list[str]
    refused: dict[str, str]
    notes: list[Note]
    unused_env: list[str]
    network_flags: dict[str, str] = {}
    """By task: the flags of `eval` and `validate` that it seems to need."""

    def lines(self) -> list[str]:
        count = len(self.tasks)
        lines = [f"Imported {counted(count, 'task')} into {self.pack}."]
        if self.refused:
            lines += ["", f"Refused {len(self.refused)}:", *_refusals(self.refused)]
        lines += ["", "Loosened, changed or not honoured:"]
        for note in self.notes:
            where = "every task" if len(note.tasks) == count else ", ".join(note.tasks)
            lines.append(f"- {note.setting} {note.note} ({where})")
        lines += [f"- --env {name} is used by no task." for name in self.unused_env]
        return [
            *lines,
            *_by_flags(self.network_flags, count),
            "",
            "eval plays each task's own solution first, and reports a task that it fails as broken.",
        ]


def _by_flags(network_flags: dict[str, str], count: int) -> list[str]:
    """Tasks that need the same flags are named together, the commonest first."""
    if not network_flags:
        return []
    groups: dict[str, list[str]] = {}
    for task, flags in network_flags.items():
        groups.setdefault(flags, []).append(task)
    lines = ["", "To let tasks download without opening the sandbox, give eval and validate:"]
    for flags, tasks in sorted(groups.items(), key=lambda group: -len(group[1])):
        where = "every task" if len(tasks) == count else ", ".join(tasks)
        lines += [f"- For {where}:", f"    {flags}"]
    if len(groups) > 1:
        words = shlex.split(" ".join(groups))
        pairs = sorted(zip(words[::2], words[1::2], strict=True))
        agents = [host for flag, host in pairs if flag == "--allow-host"]
        lines += ["- For all of them in one run, in which every task then reaches these hosts:"]
        lines += [f"    {as_flags(agents, [host for _, host in pairs])}"]
    return lines


def _refusals(refused: dict[str, str]) -> list[str]:
    return [f"- {name}: {reason}" for name, reason in refused.items()]


def import_tasks(
    source: Path, out: Path, env: Sequence[str] = (), allow_network: bool = False
) -> Imported:
    variables = Variables(env)
    folders = find_tasks(source)
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in folders.values()):
        raise InputError(f"{out}: is inside a task. Choose another --out.")
    name = "harbor-" + _plain(source.resolve().name)[:57]
    tasks = []
    refused = {}
    homes: set[str] = set()
    longest = 0.0
    network_flags = {}
    notes: dict[tuple[str, str], list[str]] = {}
    with new_pack(out) as draft:
        for task_id, folder in folders.items():
            home = f"tasks/{_plain(task_id)[:100]}"
            while home.lower() in homes:
                home += "_"
            homes.add(home.lower())
            try:
                if folder != source and folder.is_symlink():
                    raise InputError(f"{folder}: is a link. Import the folder that it names.")
                one = Conversion(task_id, folder, home, variables, allow_network)
                Document(one.task, lambda _: "As converted").read_as(_TASK)
            except InputError as refusal:
                refused[task_id] = str(refusal)
                continue
            except OSError as error:
                refused[task_id] = f"{error.filename}: cannot be read ({error.strerror})."
                continue
            _write_files(draft, home, one)
            tasks.append(one.task)
            if flags := as_flags(sorted(one.agent_hosts), sorted(one.verifier_hosts)):
                network_flags[task_id] = flags
            longest = max(longest, one.seconds)
            for note in {**_FOR_ALL, **one.notes}.items():
                notes.setdefault(note, []).append(task_id)
        if not tasks:
            raise InputError("\n".join(["No task can be imported.", *_refusals(refused)]))
        imported = Imported(
            pack=str(out),
            name=name,
            tasks=[task["id"] for task in tasks],
            refused=refused,
            notes=[Note(setting=s, note=note, tasks=ids) for (s, note), ids in notes.items()],
            unused_env=sorted(variables.unused),
            network_flags=network_flags,
        )
        draft.write("tasks.json", json.dumps(tasks, indent=1))
        draft.write("instructions.md", _ROLE)
        heading = [f"# {name}", "", "Made by `orchestrate import harbor`."]
        draft.write("README.md", "\n".join([*heading, *map(_encodable, imported.lines()[1:])]))
        draft.write_pack_file(
            name=name,
            version="1",
            description="Tasks in Harbor's format, scored by their own tests.",
            instructions="instructions.md",
            tasks="tasks.json",
            defaults={"limits": {"tokens": _TOKENS}},
            # A solution is one command, and may take all of the agent's time.
            shell={"command_seconds": longest, "login": True},
            sandbox={"profile": "loose"},
        )
        Pack(draft.root).tasks(0)
        return imported


def _plain(name: str) -> str:
    return re.sub(r"^\.|[^A-Za-z0-9._-]+", "-", name)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _write_files(draft: Draft, home: str, one: Conversion) -> None:
    for name, file in one.files.items():
        path = draft.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.data)
        path.chmod(0o755 if file.executable else 0o644)
    # A build keeps their modes, which must not depend on the umask.
    for folder, _, _ in os.walk(draft.root / home):
        os.chmod(folder, 0o755)
    kept = {path.relative_to(draft.root).as_posix() for path in files_of(draft.root / home)}
    if lost := sorted(name.removeprefix(f"{home}/") for name in one.files.keys() - kept):
        one.notes[lost[0]] = (
            f"and its like ({len(lost)} in all) reach an image's build, but not /tests, "
            "the workspace or a run's copy of the pack."
        )
