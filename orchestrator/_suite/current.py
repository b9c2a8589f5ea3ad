"""A record of the history as its run stands now, since `eval --resume` can change a run later."""

import contextlib
import json
from pathlib import Path
from typing import Any

from orchestrator._analysis.summary import summarise
from orchestrator._errors import InputError
from orchestrator._store.reader import SUMMARY, RunFolder

from .history import Record

_FIGURES = ("planned", "scored", "pass_rate", "pass_rate_ci95", "upper_bound_passes", "cost_usd")


def as_it_stands(record: Record, home: Path) -> Record:
    """The record itself where its run is gone, or cannot be read."""
    run = RunFolder(home / record.night / record.name)
    try:
        now = {"pack": run.manifest.pack, **_figures(run)}
        return Record.model_validate(record.model_dump() | now)
    except (InputError, OSError, ValueError):
        return record


def _figures(run: RunFolder) -> dict[str, Any]:
    # A stored summary is current, and spares reading the results of every night.
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads((run.path / SUMMARY).read_bytes())
        return {name: stored[name] for name in _FIGURES}
    return summarise(run).model_dump(include=set(_FIGURES))
