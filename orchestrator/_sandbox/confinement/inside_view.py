"""Asks a fresh container what it got: its kernel, cgroups, mounts, privileges and routes."""

import posixpath
import re
from dataclasses import dataclass, field

from orchestrator._errors import EngineError

from ..channel import Channel
from ..shell import Command, Shell

_CGROUPS = "/sys/fs/cgroup"
_V2_FILES = ["memory.max", "memory.swap.max", "cpu.max", "pids.max"]
_V1_FILES = [
    "memory/memory.limit_in_bytes",
    "memory/memory.memsw.limit_in_bytes",
    "memory/memory.swappiness",
    "cpu/cpu.cfs_quota_us",
    "pids/pids.max",
]
_PROC_FILES = ["version", "meminfo", "net/route", "net/ipv6_route"]
_PROCESS_FILES = ["status", "mounts", "limits", "cgroup"]
_FILES = [
    *(f"/proc/{name}" for name in _PROC_FILES),
    *(f"/proc/1/{name}" for name in _PROCESS_FILES),
    *(f"{_CGROUPS}/{name}" for name in [*_V2_FILES, *_V1_FILES, "cgroup.controllers"]),
]
# Built-ins only: the image may have nothing but the shell.
_PRINT = """
for file; do
  [ -r "$file" ] || continue
  while IFS= read -r line || [ "$line" ]; do printf '%s %s\\n' "$file" "$line"; done <"$file"
done
"""
# gVisor's kernel has always given this as its date.
_GVISOR = re.compile(r"gvisor|#1 SMP Sun Jan 10 15:06:54 PST 2016", re.IGNORECASE)


@dataclass
class InsideView:
    """What a container showed of itself. Each reading is None where it shows nothing."""

    files: dict[str, str] = field(default_factory=dict)
    folders: dict[str, list[int]] = field(default_factory=dict)
    """Bytes, inodes and owner."""

    @property
    def is_gvisor(self) -> bool:
        return bool(_GVISOR.search(self.files.get("/proc/version", "")))

    def status(self, name: str) -> str | None:
        return self._first("/proc/1/status", rf"^{name}:\s*(\S+)")

    def machine_bytes(self, name: str) -> int | None:
        kilobytes = self._first("/proc/meminfo", rf"^{name}:\s*(\d+)")
        return None if kilobytes is None else int(kilobytes) * 1024

    @property
    def most_processes_of_a_user(self) -> str | None:
        return self._first("/proc/1/limits", r"^Max processes\s+\S+\s+(\S+)")

    @property
    def root_is_read_only(self) -> bool | None:
        modes = re.findall(r"^\S+ / \S+ (r[ow])\b", self.files.get("/proc/1/mounts", ""), re.M)
        return modes[-1] == "ro" if modes else None

    @property
    def routed_devices(self) -> set[str] | None:
        """Not every device: some kernels put idle tunnels in each namespace."""
        if "/proc/net/route" not in self.files:
            return None
        v4 = self.files["/proc/net/route"].splitlines()[1:]
        v6 = self.files.get("/proc/net/ipv6_route", "").splitlines()
        devices = {line.split()[0] for line in v4 if line.strip()}
        return (devices | {line.split()[-1] for line in v6 if line.strip()}) - {"lo"}

    def cgroup(self, *names: str) -> str | None:
        """The first word of the first of these files that is there."""
        for name in names:
            if word := self._first(posixpath.join(self.own_cgroup, name), r"(\S+)"):
                return word
        return None

    @property
    def own_cgroup(self) -> str:
        """In the host's cgroup v2 namespace, the top folder is the whole machine's."""
        if f"{_CGROUPS}/cgroup.controllers" not in self.files:
            return _CGROUPS
        return _CGROUPS + (self._first("/proc/1/cgroup", r"^0::(.*)") or "").rstrip("/")

    def _first(self, path: str, pattern: str) -> str | None:
        found = re.search(pattern, self.files.get(path, ""), re.M)
        return found[1] if found else None


async def inside_view(inside: Channel | Shell, folders: list[str]) -> InsideView:
    """A container with no world has no folder with a limit, so a shell is asked for none."""
    view = await _asked(inside, _FILES, folders)
    if view.own_cgroup != _CGROUPS:
        further = await _asked(inside, [f"{view.own_cgroup}/{name}" for name in _V2_FILES], [])
        view.files.update(further.files)
    return view


async def _asked(inside: Channel | Shell, files: list[str], folders: list[str]) -> InsideView:
    if isinstance(inside, Channel):
        reply, _ = await inside.request("describe", files=files, folders=folders)
        return InsideView(reply["files"], reply["folders"])
    argv = ["/bin/sh", "-c", _PRINT, "sh", *files]
    ran = await inside.run(Command(argv, cwd="/", user="0", head=2**20, tail=0))
    view = InsideView()
    for line in ran.stdout.decode(errors="replace").splitlines():
        path, _, text = line.partition(" ")
        view.files[path] = f"{view.files.get(path, '')}{text}\n"
    if "/proc/version" not in view.files:
        said = (ran.stderr or ran.stdout)[-300:].decode(errors="replace")
        raise EngineError(f"A new container's /bin/sh could not say what limits it has: {said}")
    return view
