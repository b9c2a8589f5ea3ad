"""Labels say whose a container is, so that we remove only our own and never a live run's."""

import contextlib
import functools
import hashlib
import os
import socket
import time
from pathlib import Path
from typing import Any, NamedTuple

import docker
import psutil

from .engine import Engine, engine_errors

RUN_LABEL = "orchestrate.run"
OWNER_LABEL = "orchestrate.owner"


class _Found(NamedTuple):
    """Things on the engine, each with its owner."""

    containers: dict[str, str]
    volumes: dict[str, str]
    networks: dict[str, str]

    @property
    def names(self) -> set[str]:
        return {name for kind in self for name in kind}


def this_owner() -> str:
    return f"{_machine_id()}:{_boot_and_namespace()}:{os.getpid()}:{_start_time(os.getpid())}"


def labels(run_id: str) -> dict[str, str]:
    return {RUN_LABEL: run_id, OWNER_LABEL: this_owner()}


def remove_orphans(engine: Engine) -> int:
    """Remove what dead owners left. Returns the number of containers, volumes and networks."""
    with engine_errors("remove leftover containers"):
        kinds = _labelled(engine, [RUN_LABEL])
        dead = _Found(
            *({n: owner for n, owner in kind.items() if _is_dead(owner)} for kind in kinds)
        )
        _remove(engine, dead)
    return len(dead.names)


def sweep(engine: Engine, run_id: str, seconds: float = 60, *, own_only: bool = False) -> int:
    """Remove all that is left of one run, even a container whose id we never learned."""
    return _sweep(engine, labels(run_id) if own_only else {RUN_LABEL: run_id}, seconds)


def remove_owned(engine: Engine, owner: str) -> int:
    """Remove all that one process made, whatever the run."""
    return _sweep(engine, {OWNER_LABEL: owner}, 60)


def _sweep(engine: Engine, wanted: dict[str, str], seconds: float) -> int:
    deadline = time.monotonic() + seconds
    seen: set[str] = set()
    with engine_errors("remove the run's containers"):
        while time.monotonic() < deadline:
            found = _labelled(engine, [f"{name}={value}" for name, value in wanted.items()])
            if not found.names:
                break
            _remove(engine, found)
            seen |= found.names
            time.sleep(0.05)
    return len(seen)


def live_runs(engine: Engine) -> set[str]:
    """The runs with containers whose owner is alive, or on another machine."""
    with engine_errors("list containers"):
        found = engine.api.containers(all=True, filters={"label": RUN_LABEL})
    return {c["Labels"][RUN_LABEL] for c in found if not _is_dead(c["Labels"].get(OWNER_LABEL, ""))}


def _labelled(engine: Engine, labels: list[str]) -> _Found:
    def owners(listed: list[dict[str, Any]] | None, key: str) -> dict[str, str]:
        return {found[key]: found["Labels"].get(OWNER_LABEL, "") for found in listed or []}

    return _Found(
        owners(engine.api.containers(all=True, filters={"label": labels}), "Id"),
        owners(engine.api.volumes(filters={"label": labels}).get("Volumes"), "Name"),
        owners(engine.api.networks(filters={"label": labels}), "Name"),
    )


def _remove(engine: Engine, found: _Found) -> None:
    for container in found.containers:
        engine.remove(container)
    for volume in found.volumes:
        # It may have gone with its container, or be about to.
        with contextlib.suppress(docker.errors.APIError):
            engine.api.remove_volume(volume)
    for network in found.networks:
        # A container that removes itself may not have left it yet.
        with contextlib.suppress(docker.errors.APIError):
            engine.api.remove_network(network)


def _is_dead(owner: str) -> bool:
    """True only where we can be sure."""
    try:
        machine, boot, namespace, pid, started = owner.split(":")
        if machine != _machine_id():
            return False
        this_boot, this_namespace = _boot_and_namespace().split(":")
        if boot != this_boot:
            return True
        return namespace == this_namespace and _start_time(int(pid)) != started
    except (ValueError, PermissionError, psutil.AccessDenied):
        return False


def _start_time(pid: int) -> str | None:
    """Tells a process from a later one with the same id."""
    try:
        if not Path("/proc/self/stat").exists():
            return str(round(psutil.Process(pid).create_time()))
        # Ticks since boot. psutil's figure moves when the clock is set.
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError, psutil.NoSuchProcess):
        # /proc may hide another user's process; this raises PermissionError if so.
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, 0)
        return None
    if fields[0] == "Z":  # A zombie has ended.
        return None
    return fields[19]


@functools.cache
def _machine_id() -> str:
    identity = socket.gethostname() + _read("/etc/machine-id")
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


@functools.cache
def _boot_and_namespace() -> str:
    namespace = Path("/proc/self/ns/pid")
    inode = namespace.stat().st_ino if namespace.exists() else 0
    return f"{_read('/proc/sys/kernel/random/boot_id')}:{inode}"


def _read(path: str) -> str:
    return Path(path).read_text().strip() if Path(path).exists() else ""
