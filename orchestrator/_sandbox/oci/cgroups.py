"""A container's cgroup, read and driven from outside. The runtime makes it, and sets its limits."""

import contextlib
import errno
import os
import signal
import time
from pathlib import Path
from typing import NamedTuple

from . import linux

MOUNT = Path("/sys/fs/cgroup")
_PARENT = "orchestrate"
_REMOVAL_SECONDS = 60
_NEARLY_FULL = 0.95
"""Memory is charged in batches, so a peak on cgroup v1 can stop just short of the limit."""


class MemoryKills(NamedTuple):
    """How many processes the kernel has killed for memory, and whose shortage it was."""

    processes: int
    by_host: bool
    """The container has never reached its own limit."""


def is_v2() -> bool:
    return (MOUNT / "cgroup.controllers").exists()


def controllers() -> set[str]:
    if is_v2():
        return {"freezer", *(MOUNT / "cgroup.controllers").read_text().split()}
    return {folder.name for folder in MOUNT.glob("*") if (folder / "tasks").exists()}


def limits_swap() -> bool:
    """On cgroup v2 only a container's own files show it, and a runtime does without."""
    return is_v2() or (MOUNT / "memory/memory.memsw.limit_in_bytes").exists()


def hide_unused_v2(scratch: Path) -> None:
    """For a process whose mounts are private.

    crun refuses v1 with v2 beside it, though every limit is then on v1. It takes even the empty
    folder for a hierarchy, so the others move to a new top folder.
    """
    if is_v2() or not (MOUNT / "unified").exists():
        return
    scratch.mkdir()
    linux.mount("tmpfs", str(scratch), options="mode=755")
    for top in MOUNT.iterdir():
        if top.is_symlink():
            (scratch / top.name).symlink_to(top.readlink())
        elif top.name != "unified" and top.is_mount():
            (scratch / top.name).mkdir()
            linux.move_mount(str(top), str(scratch / top.name))
    linux.unmount(str(MOUNT))
    linux.move_mount(str(scratch), str(MOUNT))


def starting_with(prefix: str) -> list["Cgroup"]:
    pattern = f"{'' if is_v2() else '*/'}{_PARENT}/{prefix}*"
    return [Cgroup(name) for name in sorted({found.name for found in MOUNT.glob(pattern)})]


class Cgroup:
    """One container's, on either version."""

    def __init__(self, name: str) -> None:
        self.path = f"/{_PARENT}/{name}"
        self._is_v2 = is_v2()

    def set_frozen(self, frozen: bool) -> None:
        """Freezing takes a moment: see `is_frozen`."""
        if self._is_v2:
            self._file("cgroup.freeze").write_text(str(int(frozen)))
        else:
            self._file("freezer.state").write_text("FROZEN" if frozen else "THAWED")

    @property
    def is_frozen(self) -> bool:
        if self._is_v2:
            return self._counts("cgroup.events")["frozen"] == 1
        return self._file("freezer.state").read_text().strip() == "FROZEN"

    def memory_kills(self) -> MemoryKills:
        name = "memory.events" if self._is_v2 else "memory.oom_control"
        kills = self._counts(name)["oom_kill"]
        return MemoryKills(kills, by_host=bool(kills) and not self._has_reached_limit())

    def remove(self) -> None:
        """Kills what is in it. One that is gone, or was never made, is no error."""
        deadline = time.monotonic() + _REMOVAL_SECONDS
        for folder in self._folders():
            while not _removed(folder):
                if time.monotonic() > deadline:
                    raise TimeoutError(errno.EBUSY, "Its processes do not end", str(folder))
                self._kill_all_in(folder)
                time.sleep(0.002)

    def thaw(self) -> None:
        """On cgroup v1, a frozen process does not die of a signal until it is thawed."""
        with contextlib.suppress(OSError):
            self.set_frozen(False)

    def _kill_all_in(self, folder: Path) -> None:
        with contextlib.suppress(OSError):
            for process in (folder / "cgroup.procs").read_text().split():
                if int(process):  # 0 stands for one in another namespace, and would mean our group.
                    os.kill(int(process), signal.SIGKILL)
        self.thaw()

    def _has_reached_limit(self) -> bool:
        if self._is_v2:
            return self._counts("memory.events")["oom"] > 0
        kinds = ["memory", "memory.memsw"] if limits_swap() else ["memory"]
        peak = max(int(self._file(f"{kind}.max_usage_in_bytes").read_text()) for kind in kinds)
        return peak >= _NEARLY_FULL * int(self._file("memory.limit_in_bytes").read_text())

    def _counts(self, name: str) -> dict[str, int]:
        lines = self._file(name).read_text().splitlines()
        return {key: int(count) for key, count in map(str.split, lines)}

    def _file(self, name: str) -> Path:
        controller = "" if self._is_v2 else name.partition(".")[0]
        return MOUNT / controller / self.path[1:] / name

    def _folders(self) -> list[Path]:
        tops = [MOUNT] if self._is_v2 else MOUNT.iterdir()
        return [top / self.path[1:] for top in tops]


def _removed(folder: Path) -> bool:
    try:
        folder.rmdir()
    except OSError as error:
        if error.errno == errno.EBUSY:
            return False
        if error.errno not in (errno.ENOENT, errno.ENODEV, errno.ENOTDIR):
            raise
    return True
