"""Packs, tasks and runs, as lists."""

from pathlib import Path
from typing import Any

import structlog
from rich.console import Console

from orchestrator._analysis.overview import overview_of
from orchestrator._errors import InputError
from orchestrator._packs.folder import bundled_packs
from orchestrator._packs.pack import Pack
from orchestrator._store.reader import MANIFEST, RunFolder

from .text import percent, say, table

Lists = dict[str, list[dict[str, Any]]]

log = structlog.get_logger()


def packs_and_runs(runs: Path) -> Lists:
    packs = [
        {
            "name": pack.name,
            "version": pack.file.version,
            "tasks": len(pack.tasks(0)),
            "description": pack.file.description.strip(),
        }
        for pack in map(Pack, bundled_packs().values())
    ]
    found, origins = [], []
    for manifest in sorted(runs.glob(f"*/{MANIFEST}")):
        try:
            summary = overview_of(RunFolder(manifest.parent)).summary
        except InputError as error:
            log.warning("Skipped a run", why=str(error))
            continue
        fields = ("pack", "agent", "model", "scored", "planned", "pass_rate")
        found.append({"run": str(manifest.parent), **{f: getattr(summary, f) for f in fields}})
        origins.append(summary.fork and str(summary.fork))
    if any(origins):  # Or a fork's pass rate would read as one of whole episodes.
        found = [run | {"fork": origin} for run, origin in zip(found, origins, strict=True)]
    return {"packs": packs, "runs": found}


def tasks_of(name: str, seed: int) -> Lists:
    pack = Pack(name)
    tasks = [
        {
            "id": task.id,
            "family": task.family,
            "splits": [name for name, split in pack.file.splits.items() if split.holds(task)],
        }
        for task in pack.tasks(seed).values()
    ]
    return {"tasks": tasks}


def print_lists(out: Console, lists: Lists) -> None:
    for title, rows in lists.items():
        if rows:
            headers = [name.replace("_", " ").capitalize() for name in rows[0]]
            say(out, title.capitalize(), "bold")
            out.print(table(headers, [[_cell(*item) for item in row.items()] for row in rows]), "")


def _cell(name: str, value: Any) -> str:
    if name == "pass_rate":
        return percent(value)
    if value is None:
        return ""
    if isinstance(value, list):
        return ", ".join(value)
    return str(value)
