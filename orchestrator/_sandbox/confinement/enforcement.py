"""Holds what a container got against what was asked for. An engine may drop a setting in silence."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .inside_view import InsideView
from .oci_runtimes import oci_runtime

# See capabilities(7). The order is that of their bits.
_CAPABILITIES = """
    CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
    NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO
    SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME
    SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG
    WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE
""".split()  # noqa: SIM905
_UNLIMITED = 2**62
_SYSTEMDS_STEP = 1000
"""Where systemd keeps the cgroups, a CPU quota is rounded up to a hundredth of a core."""
_NONE = "no limit"
_CGROUP_FIX = (
    "Enable that cgroup controller on the engine's host. Rootless Docker and Podman need cgroup v2 "
    "with delegation, and gVisor must not have --ignore-cgroups."
)
_ENGINE_FIX = "Use an engine that honours it, with nothing in front of it that rewrites requests."
_FIXES = {
    "OCI runtime": "Make it the engine's default runtime, which is how Podman takes one, or use an "
    "engine that honours the choice. gVisor must have `runsc` in its name.",
    "memory": _CGROUP_FIX,
    "CPU": _CGROUP_FIX,
    "processes": _CGROUP_FIX,
    "seccomp": "Give the engine its default seccomp profile.",
    "workspace": "Run gVisor with its default --overlay2, which leaves volumes alone.",
}


@dataclass(frozen=True)
class Finding:
    """One setting: what was asked for, and what the container got."""

    name: str
    asked: str
    got: str | None
    """None where that cannot be told."""
    seen_inside: bool = True
    """Otherwise it is the engine's word."""
    is_offered: bool = True
    """False where the machine is known to lack it. No pack can ask for such a setting."""

    @property
    def is_lacking(self) -> bool:
        return self.got not in (None, self.asked)

    @property
    def is_ignored(self) -> bool:
        return self.is_lacking and self.is_offered

    @property
    def fix(self) -> str:
        return _FIXES.get(self.name, _ENGINE_FIX)


def limited_folders(host: dict[str, Any]) -> dict[str, str]:
    """The mount options of each folder that the agent can write to, and that has a size."""
    folders = dict(host.get("Tmpfs") or {})
    for mount in host.get("Mounts") or []:
        driver = (mount.get("VolumeOptions") or {}).get("DriverConfig") or {}
        folders[mount["Target"]] = (driver.get("Options") or {}).get("o", "")
    return {path: text for path, text in folders.items() if re.search(r"\bsize=\d+m", text)}


class Comparison:
    """The findings for one container. `recorded` is its HostConfig as the engine gives it back.

    That is asked for only where the container cannot show a setting.
    """

    def __init__(
        self,
        host: dict[str, Any],
        info: dict[str, Any],
        view: InsideView,
        recorded: dict[str, Any] | None = None,
    ) -> None:
        self._host, self._info, self._view, self._recorded = host, info, view, recorded
        self._runtime = oci_runtime(info, host.get("Runtime"))

    def findings(self) -> list[Finding]:
        runtime = self._oci_runtime()
        if runtime.is_ignored:
            return [runtime]  # The rest would be read as if from another kernel.
        return [runtime, *self._resources(), *self._folders(), *self._privileges()]

    def _oci_runtime(self) -> Finding:
        name, asked = "OCI runtime", self._runtime.name
        if self._view.is_gvisor != self._runtime.is_gvisor:
            return Finding(name, asked, "gVisor" if self._view.is_gvisor else "the host's kernel")
        if self._view.is_gvisor or not self._host.get("Runtime"):
            return Finding(name, asked, asked)
        if self._recorded is None:
            return Finding(name, asked, None)
        got = self._recorded.get("Runtime")
        if got not in (self._info.get("Runtimes") or {}):
            got = self._info.get("DefaultRuntime")
        return Finding(name, asked, got, seen_inside=False)

    def _resources(self) -> Iterator[Finding]:
        view, memory = self._view, self._host["Memory"]
        if view.is_gvisor:
            # Its cgroup files are its own, but it sizes its machine by the host's cgroup.
            total = view.machine_bytes("MemTotal") or 0
            fits = 0.9 * min(memory, self._info.get("MemTotal", memory)) <= total <= memory
            yield Finding("memory", _megabytes(memory), _megabytes(memory if fits else total))
        else:
            shown = self._cgroup("memory.max", "memory/memory.limit_in_bytes")
            yield self._number("memory", "Memory", shown, _megabytes)
        yield self._swap()
        shown = self._cgroup("cpu.max", "cpu/cpu.cfs_quota_us")
        if shown and 0 <= shown - self._host["CpuQuota"] < _SYSTEMDS_STEP:
            shown = self._host["CpuQuota"]
        yield self._number("CPU", "CpuQuota", shown, _cores)
        if view.is_gvisor:
            [each] = [one["Hard"] for one in self._host["Ulimits"] if one["Name"] == "nproc"]
            got = view.most_processes_of_a_user
            yield Finding("processes", f"{each} for each user", got and f"{got} for each user")
            yield self._number("threads on the host", "PidsLimit", None, str)
        else:
            shown = self._cgroup("pids.max", "pids/pids.max")
            yield self._number("processes", "PidsLimit", shown, str)

    def _cgroup(self, *names: str) -> int | None:
        word = self._view.cgroup(*names)
        if word is None:
            return None
        if word.isdigit() and int(word) < _UNLIMITED:
            return int(word)
        # Another runtime may keep the limit where the container cannot see it.
        return _UNLIMITED if self._runtime.is_plain else None

    def _number(
        self, name: str, key: str, shown: int | None, told: Callable[[int], str]
    ) -> Finding:
        seen_inside = shown is not None
        if shown is None and self._recorded is not None:
            shown = max(self._recorded.get(key) or 0, 0) or _UNLIMITED
        got = None if shown is None else _NONE if shown == _UNLIMITED else told(shown)
        return Finding(name, told(self._host[key]), got, seen_inside)

    def _swap(self) -> Finding:
        view, memory = self._view, self._host["Memory"]
        swap = self._cgroup("memory.swap.max")
        if swap is None and (both := self._cgroup("memory/memory.memsw.limit_in_bytes")):
            swap = max(both - memory, 0)
        # An engine in the top cgroup, as in a container, finds no swap limit though there is one.
        is_offered = self._info.get("SwapLimit") is not False
        if swap is not None and not view.is_gvisor and (is_offered or not swap):
            return Finding("swap", "none", "some" if swap else "none")
        if self._runtime.is_plain and view.cgroup("memory.max", "memory/memory.limit_in_bytes"):
            unused = view.cgroup("memory/memory.swappiness") == "0"
            unused |= not view.machine_bytes("SwapTotal")
            return Finding("swap", "none", "none" if unused else "the host's", is_offered=False)
        if self._recorded is None or not is_offered:
            return Finding("swap", "none", None)
        kept = self._recorded.get("MemorySwap") == memory
        return Finding("swap", "none", "none" if kept else "some", seen_inside=False)

    def _folders(self) -> Iterator[Finding]:
        for path, text in limited_folders(self._host).items():
            options = dict(option.partition("=")[::2] for option in text.split(","))
            size, inodes, owner = self._view.folders.get(path, (0, 0, -1))
            yield Finding(f"size of {path}", f"{options['size'][:-1]} MB", _megabytes(size))
            if "nr_inodes" in options:
                yield Finding(f"inodes of {path}", options["nr_inodes"], str(inodes))
            if "uid" in options:
                yield Finding(f"owner of {path}", f"user {options['uid']}", f"user {owner}")

    def _privileges(self) -> Iterator[Finding]:
        host, view = self._host, self._view
        modes = {True: "read-only", False: "writable", None: None}
        asked = "read-only" if host["ReadonlyRootfs"] else "writable"
        yield Finding("root file system", asked, modes[view.root_is_read_only])
        bits = view.status("CapBnd")
        held = [name for bit, name in enumerate(_CAPABILITIES) if int(bits or "0", 16) >> bit & 1]
        yield Finding("capabilities", _listed(host.get("CapAdd") or []), bits and _listed(held))
        yield self._no_new_privileges()
        if self._runtime.is_plain:
            mode = view.status("Seccomp")
            got = mode and ("none" if mode == "0" else "a filter")
            yield Finding("seccomp", "a filter", got, is_offered=_filters_calls(self._info))
        if host["NetworkMode"] == "none":
            devices = view.routed_devices
            got = f"a route through {_listed(list(devices))}" if devices else "loopback only"
            yield Finding("network", "loopback only", None if devices is None else got)

    def _no_new_privileges(self) -> Finding:
        name = "no-new-privileges"
        if flag := self._view.status("NoNewPrivs"):
            return Finding(name, "on", "on" if flag == "1" else "off")
        if self._recorded is None:
            return Finding(name, "on", None)
        kept = any(option.startswith(name) for option in self._recorded.get("SecurityOpt") or [])
        return Finding(name, "on", "on" if kept else "off", seen_inside=False)


def _filters_calls(info: dict[str, Any]) -> bool:
    """We ask for no filter of our own. A profile of the user's may allow everything."""
    stock = {"name=seccomp,profile=default", "name=seccomp,profile=builtin"}
    return not stock.isdisjoint(info.get("SecurityOptions") or [])


def _megabytes(size: int) -> str:
    return f"{size / 2**20:.0f} MB"


def _cores(quota: int) -> str:
    return f"{quota / 100_000:.0%} of a core"


def _listed(names: list[str]) -> str:
    return ", ".join(sorted(names)) or "none"
