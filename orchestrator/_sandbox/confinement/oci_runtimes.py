"""Which OCI runtime a container gets, and what gVisor needs to be set otherwise than runc."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from orchestrator._packs.format.sandbox import Sandbox

_GVISOR = re.compile(r"runsc|gvisor", re.IGNORECASE)
_PLAIN = ("runc", "io.containerd.runc.v2", "crun")
GVISOR_MEMORY = 64 * 2**20
"""gVisor's own kernel lives in the container's cgroup, and must not come out of the agent's share."""
# The host counts that kernel's threads, and several for each process within. gVisor crashes at
# that limit, so it is only a backstop, and the limit that is met is on each user's processes.
_HOST_TASKS_EACH, _HOST_TASKS_BESIDES = 8, 512


@dataclass(frozen=True)
class OciRuntime:
    """The runtime that a container is to get, as the engine describes it."""

    name: str
    is_gvisor: bool
    is_plain: bool
    """It uses the host's kernel, and puts the limits on the cgroup that the container sees."""


def oci_runtime(info: dict[str, Any], asked: str | None) -> OciRuntime:
    """`asked` is None for the engine's default."""
    name = asked or info.get("DefaultRuntime") or "runc"
    entry = (info.get("Runtimes") or {}).get(name) or {}
    program = posixpath.basename(entry.get("path") or "")
    is_gvisor = bool(_GVISOR.search(f"{name} {program} {entry.get('runtimeType')}"))
    return OciRuntime(name, is_gvisor, is_plain=name in _PLAIN and not is_gvisor)


def with_runtime(sandbox: Sandbox, flag: str | None) -> Sandbox:
    """`--oci-runtime` replaces the pack's."""
    return sandbox.model_copy(update={"oci_runtime": flag}) if flag else sandbox


def fitted(config: dict[str, Any], info: dict[str, Any]) -> dict[str, Any]:
    """A container's configuration, changed so that its runtime gives what runc would."""
    host = dict(config["HostConfig"])
    config = {**config, "HostConfig": host}
    if info.get("SwapLimit") is False and info.get("CgroupVersion", "1") == "1":
        host["MemorySwappiness"] = 0  # Where swap is not counted, this keeps it from being used.
    if not oci_runtime(info, host.get("Runtime")).is_gvisor:
        return config
    host["Memory"] = host["MemorySwap"] = host["Memory"] + GVISOR_MEMORY
    processes = host["PidsLimit"]
    host["PidsLimit"] = processes * _HOST_TASKS_EACH + _HOST_TASKS_BESIDES
    host["Ulimits"] = [
        *host.get("Ulimits", []),
        {"Name": "nproc", "Soft": processes, "Hard": processes},
    ]
    _count_inodes(host, config["Labels"])
    if config.get("NetworkDisabled"):
        # That leaves gVisor's loopback down. Without it the engine writes a resolv.conf.
        config["NetworkDisabled"] = False
        host.update(Dns=["127.0.0.1"], DnsSearch=["."], DnsOptions=["ndots:1"])
        host["ExtraHosts"] = [*host.get("ExtraHosts", []), f"{config['Hostname']}:127.0.0.1"]
    return config


def _count_inodes(host: dict[str, Any], labels: dict[str, str]) -> None:
    """gVisor's own tmpfs ignores `nr_inodes`, so such a folder is a tmpfs of the host's."""
    for path, text in host.get("Tmpfs", {}).items():
        if "nr_inodes" in text:
            host["Tmpfs"] = {other: kept for other, kept in host["Tmpfs"].items() if other != path}
            driver = {"Name": "local", "Options": {"type": "tmpfs", "device": "tmpfs", "o": text}}
            volume = {"NoCopy": True, "Labels": labels, "DriverConfig": driver}
            mount = {"Type": "volume", "Target": path, "VolumeOptions": volume}
            host["Mounts"] = [*host.get("Mounts", []), mount]
