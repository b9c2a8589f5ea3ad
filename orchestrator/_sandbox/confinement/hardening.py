"""How a container is locked down. docs/design/threat-model.md says what that stops, and what not."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.format.services import Service
from orchestrator._settings import SandboxSettings
from orchestrator._world import name_files

from .. import payload
from ..agent_package import PROGRAM_HOME_MB, ProgramSandbox
from ..image_names import image_key, image_of, image_user, is_bare, service_key, world_python
from ..shell import Login
from .oci_runtimes import with_runtime

WORLD_FOLDER = "/opt/orchestrate"
WORKSPACE = "/workspace"
AGENT_ID = 10001

_WORLD_USER = "65533:65533"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# To start and stop the agent's processes, and to serve mock APIs on their usual ports.
_SHELL_CAPABILITIES = ["SETUID", "SETGID", "KILL", "NET_BIND_SERVICE"]
# To act as root on files too, as a package manager does.
LOOSE_CAPABILITIES = [
    *_SHELL_CAPABILITIES,
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "SYS_CHROOT",
]
# Lasts until stdin closes. The read is in a child, so that process 1 waits, and so reaps orphans.
_IDLE = ["/bin/sh", "-c", "while :; do (read -r line); [ $? = 1 ] && exit 0; done"]
_ENFORCED_BY = {"memory": "MemoryLimit", "CPU": "CpuCfsQuota", "process": "PidsLimit"}


@dataclass(frozen=True)
class ContainerSpec:
    """All that decides how a container is configured."""

    image: str
    sandbox: Sandbox
    shell: bool
    """Whether the agent's code will run in it."""
    var_tmp: bool = False
    """A writable /var/tmp too, which Inspect's own tools need."""
    service_images: Mapping[str, str] = field(default_factory=dict)
    """The image of each of the sandbox's services, by name."""

    @property
    def allows_root(self) -> bool:
        """Whether the agent's commands may run as root. Inspect's tools can ask for any user."""
        return self.sandbox.profile == "loose" or (self.shell and self.var_tmp)


def container_spec(
    images: Mapping[str, str],
    sandbox: Sandbox,
    settings: SandboxSettings,
    *,
    shell: bool,
    var_tmp: bool,
) -> ContainerSpec:
    """`images` holds a tag for each `image_key`."""
    sandbox = with_runtime(sandbox, settings.oci_runtime)
    image = image_of(images, image_key(sandbox))
    service_images = {
        name: image_of(images, service_key(service)) for name, service in sandbox.services.items()
    }
    if isinstance(sandbox, ProgramSandbox):
        # It runs commands whatever the pack, and none of Inspect's tools.
        shell, var_tmp = True, False
    return ContainerSpec(image, sandbox, shell, var_tmp, service_images)


def require_limits(info: dict[str, Any]) -> None:
    """An engine drops a limit that it cannot enforce with no more than a warning."""
    if info.get("OSType", "linux") != "linux":
        raise EngineError("The engine runs Windows containers. Switch it to Linux containers.")
    # Podman says that it can, all the same.
    if "name=rootless" in (info.get("SecurityOptions") or []) and info.get("CgroupVersion") == "1":
        raise EngineError(
            "The engine is rootless on cgroup v1, where it can limit neither memory, CPU nor "
            "processes. Boot its host with cgroup v2, or use an engine that runs as root."
        )
    if lacking := [limit for limit, key in _ENFORCED_BY.items() if info.get(key) is False]:
        raise EngineError(
            f"The engine cannot enforce a {' or '.join(lacking)} limit. Enable that cgroup "
            "controller; rootless Docker and Podman need cgroup v2 with delegation."
        )


def require_runtime(info: dict[str, Any], sandbox: Sandbox) -> None:
    known = info.get("Runtimes") or {}
    if sandbox.oci_runtime and sandbox.oci_runtime not in known:
        raise EngineError(
            f"The engine has no OCI runtime '{sandbox.oci_runtime}', only {', '.join(sorted(known))}. "
            "Install it, or drop --oci-runtime or oci_runtime and accept the weaker isolation."
        )


def login(sandbox: Sandbox, image_config: dict[str, Any]) -> Login:
    env = {"PATH": PATH, "LANG": "C.UTF-8"}
    env.update(pair.partition("=")[::2] for pair in image_config.get("Env") or [])
    if sandbox.profile == "strict":
        return Login(f"{AGENT_ID}:{AGENT_ID}", WORKSPACE, {**env, "HOME": "/tmp", **sandbox.env})
    return Login(
        user=sandbox.user or image_user(image_config),
        cwd=sandbox.workdir or image_config.get("WorkingDir") or "/",
        env={**env, **sandbox.env},
    )


def confined(limits: Sandbox | Service, oci_runtime: str | None) -> dict[str, Any]:
    """The part of a host configuration that every container of an episode has."""
    memory = limits.memory_mb * 2**20
    host: dict[str, Any] = {
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "Memory": memory,
        "MemorySwap": memory,
        "CpuPeriod": 100_000,
        "CpuQuota": round(limits.cpus * 100_000),
        "PidsLimit": limits.processes,
        "Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
        "Runtime": oci_runtime or "",
    }
    if limits.shm_mb:
        host.update(IpcMode="private", ShmSize=limits.shm_mb * 2**20)
    return host


def container_config(spec: ContainerSpec, labels: dict[str, str]) -> dict[str, Any]:
    sandbox = spec.sandbox
    host: dict[str, Any] = {
        "AutoRemove": True,
        "NetworkMode": "bridge" if sandbox.network else "none",
        "IpcMode": "none",
        "ReadonlyRootfs": True,
        "LogConfig": {"Type": "none"},
        **confined(sandbox, sandbox.oci_runtime),
    }
    if sandbox.profile == "loose":
        host.update(ReadonlyRootfs=False, CapAdd=LOOSE_CAPABILITIES, IpcMode="private")
    elif spec.shell:
        host.update(CapAdd=_SHELL_CAPABILITIES, **_scratch_space(spec, labels))
    world = payload.command(world_python(spec.image), WORLD_FOLDER, bundled=True)
    return {
        "Image": spec.image,
        "Entrypoint": _IDLE if is_bare(spec.image) else world,
        "Cmd": [],
        "Env": [f"{name}={value}" for name, value in payload.ENVIRONMENT.items()],
        "User": "0:0" if spec.shell else _WORLD_USER,
        # Named here so that the engine makes it, if the image lacks it.
        "WorkingDir": os.path.join("/", sandbox.workdir or ""),
        "Hostname": "episode",
        "Labels": labels,
        "Healthcheck": {"Test": ["NONE"]},
        # The loose profile's programs expect an /etc/hosts, which this would leave empty.
        "NetworkDisabled": sandbox.profile == "strict",
        "AttachStdin": True,
        "AttachStdout": True,
        "AttachStderr": True,
        "OpenStdin": True,
        # With AutoRemove, this takes the container away when its owner dies.
        "StdinOnce": True,
        "HostConfig": host,
    }


def without_network_set_up(config: dict[str, Any]) -> dict[str, Any]:
    """The same loose container, whose world writes /etc/hosts in the engine's place.

    Even with no network, Docker takes as long to set one up as to start the container.
    """
    entrypoint = [*config["Entrypoint"], name_files.FLAG]
    return {**config, "NetworkDisabled": True, "Entrypoint": entrypoint}


def _scratch_space(spec: ContainerSpec, labels: dict[str, str]) -> dict[str, Any]:
    quota = f"size={spec.sandbox.disk_mb}m,nr_inodes=50000,nosuid,nodev"
    options = {
        "type": "tmpfs",
        "device": "tmpfs",
        "o": f"{quota},uid={AGENT_ID},gid={AGENT_ID},mode=755",
    }
    # A volume, because the engine cannot read a plain tmpfs mount from outside.
    volume = {
        "NoCopy": True,
        "Labels": labels,
        "DriverConfig": {"Name": "local", "Options": options},
    }
    # The engine's own /dev/mqueue is a folder that anyone can write to.
    temporary = {"/tmp": f"{quota},exec,mode=1777", "/dev/mqueue": "ro,size=4k,mode=555"}
    if isinstance(spec.sandbox, ProgramSandbox):
        temporary["/var/tmp"] = (
            f"size={PROGRAM_HOME_MB}m,nr_inodes=50000,nosuid,nodev,exec,mode=1777"
        )
    elif spec.var_tmp:
        temporary["/var/tmp"] = "size=128m,nosuid,nodev,exec,mode=1777"
    return {
        "Mounts": [{"Type": "volume", "Target": WORKSPACE, "VolumeOptions": volume}],
        "Tmpfs": temporary,
    }
