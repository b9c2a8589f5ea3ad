"""The plan is the list of episodes: task × trial, or one for each line of a script."""

import collections
import dataclasses
import hashlib
import itertools
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from orchestrator._episode.job import Entry
from orchestrator._errors import InputError, suggest
from orchestrator._files import read_document
from orchestrator._packs.format.pack_file import Step, Task
from orchestrator._packs.format.strict import Strict
from orchestrator._packs.pack import Pack
from orchestrator._packs.task_globs import names_task
from orchestrator._settings import Selection

Seed = Annotated[int, Field(ge=0, lt=2**63)]


class ScriptLine(Strict, extra="ignore"):
    """Other keys are the author's notes, such as the verdict that they expect."""

    task_id: str
    steps: list[Step]
    case: str | None = None
    seed: Seed | None = None
    simulator: bool = True


_LINE = TypeAdapter(ScriptLine)


def episode_id(task_id: str, trial: int) -> str:
    return f"{slug(task_id)}.{trial}"


def slug(name: str) -> str:
    """Safe as a folder's name, even where case does not count."""
    safe = re.sub(r"[^a-z0-9_.-]+", "_", name.lower())[:80].lstrip(".-")
    if safe != name:
        safe += "~" + hashlib.sha256(name.encode()).hexdigest()[:8]
    return safe


def shard_of(plan: list[Entry], shard: tuple[int, int] | None) -> list[Entry]:
    number, count = shard or (1, 1)
    return [entry for group in _groups(plan)[number - 1 :: count] for entry in group]


def joined_shards(shards: Iterable[list[Entry]]) -> list[Entry]:
    """The plan that these were cut from, given in the order of their numbers."""
    rows = itertools.zip_longest(*map(_groups, shards), fillvalue=[])
    return [entry for row in rows for group in row for entry in group]


def _groups(plan: list[Entry]) -> list[list[Entry]]:
    """A variant stays with its control."""
    groups = collections.defaultdict(list)
    for entry in plan:
        groups[entry.variant.control if entry.variant else entry.episode_id].append(entry)
    return list(groups.values())


def task_plan(
    pack: Pack, selection: Selection, trials: int, seed: int, with_drafts: bool = False
) -> list[Entry]:
    """Trial by trial, so that a run cut short has tried as many tasks as it could."""
    drafts = set() if with_drafts else set(drafts_in(pack, selection, seed))
    chosen = [task_id for task_id in _unlimited(pack, selection, seed) if task_id not in drafts]
    if not chosen:
        raise InputError(
            f"{pack.root}: every task chosen is a draft. Run `orchestrate validate` on the pack, "
            "and remove `draft: true` from the tasks that it calls ready."
        )
    return [
        Entry(episode_id=episode_id(task_id, trial), task_id=task_id, trial=trial, seed=seed)
        for trial in range(1, trials + 1)
        for task_id in chosen[: selection.limit]
    ]


def require_references(pack: Pack, plan: list[Entry]) -> None:
    """With no steps to play, the reference agent would be scored for doing nothing."""
    tasks = (pack.tasks(entry.seed)[entry.task_id] for entry in plan)
    if lacking := list(dict.fromkeys(task.id for task in tasks if not task.has_reference)):
        more = f" and {len(lacking) - 5:,} more" if len(lacking) > 5 else ""
        raise InputError(
            f"{pack.root}: there is no `reference` for the reference agent to play in "
            f"{', '.join(lacking[:5])}{more}. Name an agent with --model or --agent, or choose "
            "other tasks with --tasks."
        )


def drafts_in(pack: Pack, selection: Selection, seed: int) -> list[str]:
    """The chosen tasks that a plan leaves out."""
    return [name for name in _unlimited(pack, selection, seed) if pack.tasks(seed)[name].draft]


def _unlimited(pack: Pack, selection: Selection, seed: int) -> list[str]:
    return choose(pack, pack.tasks(seed).values(), dataclasses.replace(selection, limit=None))


def script_plan(pack: Pack, selection: Selection, script: Path, seed: int) -> list[Entry]:
    document = read_document(script, suffix=".jsonl")
    trials: collections.Counter[str] = collections.Counter()
    entries, played = [], {}
    for number in range(len(document.value)):
        line = document.at(number).read_as(_LINE)
        line_seed = seed if line.seed is None else line.seed
        if line.task_id not in (tasks := pack.tasks(line_seed)):
            problem = f"{pack.name} has no task '{line.task_id}'. {suggest(line.task_id, tasks)}"
            raise document.at(number).error(("task_id",), problem)
        played[line.task_id] = tasks[line.task_id]
        trials[line.task_id] += 1
        entries.append(
            Entry(
                episode_id=episode_id(line.task_id, trials[line.task_id]),
                task_id=line.task_id,
                trial=trials[line.task_id],
                seed=line_seed,
                case=line.case or f"line {document.locate((number,)).rpartition(' ')[2]}",
                steps=line.steps,
                steps_only=not line.simulator,
            )
        )
    if not entries:
        raise InputError(f'{script}: is empty. Write a line like {{"task_id": "…", "steps": []}}.')
    chosen = set(choose(pack, played.values(), selection))
    return [entry for entry in entries if entry.task_id in chosen]


def without_idle_users(plan: list[Entry]) -> list[Entry]:
    """A result names no simulator or persona that took no part."""
    nobody = {"simulator": None, "persona": None}
    return [entry.model_copy(update=nobody) if entry.steps_only else entry for entry in plan]


def choose(pack: Pack, tasks: Collection[Task], selection: Selection) -> list[str]:
    chosen = [task.id for task in tasks]
    if selection.split is not None:
        if (split := pack.file.splits.get(selection.split)) is None:
            fix = suggest(selection.split, pack.file.splits)
            raise InputError(f"--split {selection.split}: {pack.name} has no such split. {fix}")
        chosen = [task.id for task in tasks if split.holds(task)]
    matched: set[str] = set()
    for glob in selection.globs:
        if not (found := [t for t in chosen if names_task(glob, t)]):
            raise InputError(f"--tasks {glob}: matches no task. {suggest(glob, chosen)}")
        matched.update(found)
    chosen = [task_id for task_id in chosen if task_id in matched or not selection.globs]
    if not chosen:
        raise InputError(f"--split {selection.split}: leaves no task. Choose another split.")
    return chosen[: selection.limit]
