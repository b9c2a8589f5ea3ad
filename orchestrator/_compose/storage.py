"""Volumes. One that a single service uses is a folder of its own, and none leads to the host."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import values
from .project import Entry

_VOLUME_NAME = re.compile(r"[A-Za-z0-9][\w.-]+")


@dataclass(frozen=True)
class Mount:
    """A path that starts anew for each episode."""

    target: str
    volume: str | None = None
    copy_of: Path | None = None
    """The task's own file or folder, which it starts with."""
    read_only: bool = False

    def __post_init__(self) -> None:
        if not self.target.startswith("/"):
            raise ValueError(f"mounts at '{self.target}'. Give a path that starts with /.")


def mounts(entry: Entry, value: Any) -> list[Mount]:
    return [_mount(entry, one) for one in values.listed(value)]


def tmpfs_mounts(value: Any) -> list[Mount]:
    return [Mount(line.partition(":")[0]) for line in values.texts(value)]


def check_volume(entry: Entry) -> None:
    with entry.checked():
        options = values.mapping(entry.filled(), "driver", "labels", "name")
        values.one_of("local")(options.get("driver", "local"))


def _mount(entry: Entry, value: Any) -> Mount:
    if isinstance(value, dict):
        source, target = values.text(value.get("source", "")), values.text(value.get("target"))
        from_host = value.get("type") == "bind"
        read_only = values.flag(value.get("read_only", False))
        if not from_host:
            values.mapping(value, "type", "source", "target", "read_only")
            values.one_of("volume")(value.get("type", "volume"))
    else:
        parts = values.text(value).split(":")
        source, target, *options = parts if len(parts) > 1 else ["", *parts]
        from_host = bool(source) and not _VOLUME_NAME.fullmatch(source)
        read_only = "ro" in ",".join(options).split(",")
    if from_host and (own := _to_copy(entry, source)):
        return Mount(target, copy_of=own, read_only=read_only)
    if from_host:
        raise ValueError(
            f"asks for the host volume {source}, which the orchestrate sandbox never gives. "
            "COPY its files in a Dockerfile, or run the task with Docker."
        )
    if read_only:
        raise ValueError(f"has a read-only volume at {target}, which {values.UNSUPPORTED}")
    return Mount(target, source or None)


def _to_copy(entry: Entry, source: str) -> Path | None:
    context, service = entry.context, entry.spot.place[1]
    if source and context.copies_mounts and service != context.main:
        with contextlib.suppress(ValueError):  # It is outside the task.
            if (path := entry.path(source)).exists():
                return path.resolve()
    return None
