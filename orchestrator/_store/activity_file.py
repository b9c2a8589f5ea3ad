"""Reads and writes an episode's activity.jsonl."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from orchestrate_scorers.activity import Activity

from .stored_json import damaged, read_lines
from .storing import write_lines

ACTIVITY = "activity.jsonl"

_ALWAYS = ("kind", "pid", "step")
_OF_KIND = {"exec": ("argv",), "connect": ("address", "port"), "capped": ("dropped",)}


def activity_line(event: Activity) -> dict[str, Any]:
    """With the fields of its kind, and any other that has something to say."""
    line = {name: getattr(event, name) for name in (*_ALWAYS, *_OF_KIND[event.kind])}
    return line | event.model_dump(mode="json", exclude_defaults=True)


def write_activity(file: Path, activity: Iterable[Activity]) -> None:
    write_lines(file, map(activity_line, activity))


def read_activity(file: Path, written: int) -> list[Activity]:
    """A line that was lost might be the one that fails the agent, so all must be there."""
    if not file.exists():
        raise damaged(file, "it is missing")
    activity = list(read_lines(file, Activity, _check))
    if len(activity) < written:
        raise damaged(file, f"it has {len(activity):,} of {written:,} lines")
    return activity


def _check(event: Activity) -> None:
    for name in _OF_KIND[event.kind]:
        if name not in event.model_fields_set:
            raise ValueError(f"it has no {name}")
