"""What a run folder keeps of its pack: a copy, and the plan's tasks and starting states."""

import filecmp
import json
import os
import shutil
from pathlib import Path

from orchestrator._episode.job import Entry
from orchestrator._packs import context_shapes
from orchestrator._packs.masks import state_masker, task_masker
from orchestrator._packs.pack import Pack

from .reader import PLAN, RunFolder
from .storing import append_lines, write_json, write_lines


class Snapshot:
    """Writes what a run folder keeps of its pack."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = RunFolder(path)
        self._tasks_written: set[tuple[int, str]] = set()

    def copy_pack(self, pack: Pack, pack_files: list[Path]) -> None:
        for file in pack_files:
            copy = self.path / "pack" / file.relative_to(pack.root)
            if copy.exists() and _is_copied(file, copy):
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            if file in pack.stripped_files:
                copy.write_bytes(pack.stripped_files[file])
            else:
                shutil.copyfile(file, copy)
            copy.chmod(copy.stat().st_mode | file.stat().st_mode & 0o111)

    def write_plan(self, pack: Pack, plan: list[Entry], *, extend: bool = False) -> None:
        write = append_lines if extend else write_lines
        write(
            self.path / PLAN,
            (e.model_dump(exclude={"steps"}, exclude_none=True) for e in plan),
        )
        tasks = {
            (e.seed, e.task_id): pack.tasks(e.seed)[e.task_id]
            for e in plan
            if (e.seed, e.task_id) not in self._tasks_written
        }
        self._tasks_written.update(tasks)
        sandboxes = (one for task in tasks.values() for one in pack.sandboxes(task))
        context_shapes.restore(self.path / "pack", context_shapes.shape_of(pack.root, sandboxes))
        write(
            self.path / "tasks.jsonl",
            (
                {
                    "seed": seed,
                    **task_masker(pack, task).value(task.model_dump(exclude={"records"})),
                }
                for (seed, _), task in tasks.items()
            ),
        )
        for reference in {task.initial_state_ref for task in tasks.values()}:
            state = pack.shared_state(reference)
            file = self._folder.state_file(state.hash)
            if extend and file.exists():
                continue
            masked = state_masker(pack, reference).value(state.collections)
            as_written = reference and reference.endswith(".json") and masked == state.collections
            if not (as_written and _link(self.path / "pack" / str(reference), file)):
                write_json(file, json.dumps(masked))


def _is_copied(file: Path, copy: Path) -> bool:
    """A resume that is cut short must not damage a copy that was whole."""
    executable_alike = not file.stat().st_mode & ~copy.stat().st_mode & 0o111
    return executable_alike and filecmp.cmp(file, copy, shallow=False)


def _link(source: Path, file: Path) -> bool:
    """Give a file a second name, where the file system can."""
    try:
        file.parent.mkdir(exist_ok=True)
        os.link(source, file)
    except OSError:
        return False
    return True
