"""Turns a container's hardened configuration into what runc and crun read.

So both back ends take their limits from one place. The rest is what Docker gives any container.
"""

import re
from typing import Any

from orchestrator._world import name_files

from ..confinement.hardening import PATH
from .image_store import Image
from .roots import RootRequest
from .seccomp import seccomp

_SAFE = ["nosuid", "noexec", "nodev"]
_SYSTEM_MOUNTS = {
    "/proc": ("proc", _SAFE),
    "/dev": ("tmpfs", ["nosuid", "strictatime", "mode=755", "size=65536k"]),
    "/dev/pts": (
        "devpts",
        ["nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"],
    ),
    "/sys": ("sysfs", [*_SAFE, "ro"]),
    "/sys/fs/cgroup": ("cgroup", [*_SAFE, "ro"]),
    "/dev/mqueue": ("mqueue", _SAFE),
}
_MASKED = [
    *(f"/proc/{name}" for name in ("acpi", "asound", "interrupts", "kcore", "keys", "scsi")),
    *(f"/proc/{name}" for name in ("latency_stats", "sched_debug", "timer_list", "timer_stats")),
    "/sys/firmware",
    "/sys/devices/virtual/powercap",
]
_READ_ONLY = [f"/proc/{name}" for name in ("bus", "fs", "irq", "sys", "sysrq-trigger")]
_READ_ONLY.append("/sys/fs/cgroup")  # On cgroup v1, crun leaves the top folder writable.
_NAMESPACES = ["mount", "network", "uts", "pid", "ipc"]
_SYSCTL = {"net.ipv4.ip_unprivileged_port_start": "0", "net.ipv4.ping_group_range": "0 2147483647"}
_USUAL_SHM_BYTES = 64 * 2**20


def oci_spec(config: dict[str, Any], image: Image, *, cgroup_v2: bool) -> dict[str, Any]:
    """The supervisor adds the paths of the root and the cgroup."""
    host = config["HostConfig"]
    namespaces = [*_NAMESPACES, "cgroup"] if cgroup_v2 else _NAMESPACES
    return {
        "ociVersion": "1.0.2",
        "hostname": config["Hostname"],
        "process": _process(config, image),
        "root": {"readonly": host["ReadonlyRootfs"]},
        "mounts": _mounts(host),
        "linux": {
            "namespaces": [{"type": name} for name in namespaces],
            "resources": _resources(host),
            "sysctl": _SYSCTL,
            "maskedPaths": _MASKED,
            "readonlyPaths": _READ_ONLY,
            "seccomp": seccomp(may_change_root="SYS_CHROOT" in host.get("CapAdd", [])),
        },
    }


def root_request(config: dict[str, Any], image: Image) -> RootRequest:
    host = config["HostConfig"]
    options = {
        mount["Target"]: mount["VolumeOptions"]["DriverConfig"]["Options"]["o"]
        for mount in host.get("Mounts", [])
    }
    names = name_files.FILES
    if config["NetworkDisabled"]:
        names = dict.fromkeys(names, "")
    return {
        # A layer that comes twice cannot be mounted so, and its upper place does all that both do.
        "layers": list(dict.fromkeys(reversed(image.layers))),
        "files": {
            "/etc/hostname": f"{config['Hostname']}\n",
            **names,
            "/.dockerenv": "",  # By this, programs know that they are in a container.
        },
        "writable": not host["ReadonlyRootfs"],
        # These two are flags of the call, and the supervisor always sets them.
        "volumes": {path: re.sub(",no(suid|dev)", "", text) for path, text in options.items()},
    }


def _process(config: dict[str, Any], image: Image) -> dict[str, Any]:
    host = config["HostConfig"]
    user, group = map(int, config["User"].split(":"))
    capabilities = [f"CAP_{name}" for name in host.get("CapAdd", [])]
    pairs = [f"PATH={PATH}", f"HOSTNAME={config['Hostname']}"]
    pairs += [*(image.config.get("Env") or []), *config["Env"]]
    return {
        "user": {"uid": user, "gid": group, "additionalGids": [group]},
        "args": config["Entrypoint"],
        "env": list({pair.partition("=")[0]: pair for pair in pairs if "=" in pair}.values()),
        "cwd": config["WorkingDir"],
        "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities),
        "noNewPrivileges": "no-new-privileges" in host["SecurityOpt"],
        "rlimits": [
            {"type": f"RLIMIT_{one['Name'].upper()}", "soft": one["Soft"], "hard": one["Hard"]}
            for one in host["Ulimits"]
        ],
    }


def _mounts(host: dict[str, Any]) -> list[dict[str, Any]]:
    mounts = dict(_SYSTEM_MOUNTS)
    if host["IpcMode"] == "private":
        size = host.get("ShmSize", _USUAL_SHM_BYTES)
        mounts["/dev/shm"] = "tmpfs", [*_SAFE, "mode=1777", f"size={size}"]
    for path, options in host.get("Tmpfs", {}).items():
        mounts[path] = "tmpfs", [*_SAFE, *options.split(",")]
        if "exec" in mounts[path][1]:
            mounts[path][1].remove("noexec")  # For crun, a later option does not undo it.
    return [
        {"destination": path, "type": kind, "source": kind, "options": options}
        for path, (kind, options) in mounts.items()
    ]


def _resources(host: dict[str, Any]) -> dict[str, Any]:
    memory = {"limit": host["Memory"], "swap": host["MemorySwap"]}
    if "MemorySwappiness" in host:  # Where swap is not counted.
        memory = {"limit": host["Memory"], "swappiness": host["MemorySwappiness"]}
    return {
        "memory": memory,
        "cpu": {"quota": host["CpuQuota"], "period": host["CpuPeriod"]},
        "pids": {"limit": host["PidsLimit"]},
        # The runtime allows the few that every container has, such as /dev/null.
        "devices": [{"allow": False, "access": "rwm"}],
    }
