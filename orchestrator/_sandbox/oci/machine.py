"""What this back end needs of the machine and of a sandbox. What it cannot enforce, it refuses."""

import os
import platform
import re
import shutil
import subprocess
import sys
from typing import Any

from orchestrator._errors import EngineError, InputError
from orchestrator._packs.format.sandbox import Sandbox

from ..gateway import AllowedHosts
from . import cgroups, seccomp

PROGRAMS = ("crun", "runc")
"""The quicker first."""
_OLDEST_KERNEL = (5, 10)
_CONTROLLERS = {"memory", "cpu", "pids", "freezer"}
_USE_DOCKER = "Use --runtime docker."


def require_machine() -> None:
    if sys.platform != "linux" or not seccomp.is_written_for(platform.machine()):
        raise EngineError(f"--runtime oci needs Linux on x86-64 or arm64. {_USE_DOCKER}")
    if os.geteuid():
        raise EngineError(
            "--runtime oci needs root, to mount images and to set limits. Run it as root, or use "
            "--runtime docker."
        )
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < _OLDEST_KERNEL:
        raise EngineError(
            f"--runtime oci needs Linux 5.10 or later, and this is {platform.release()}. {_USE_DOCKER}"
        )
    needed = _CONTROLLERS if cgroups.is_v2() else {*_CONTROLLERS, "devices"}
    if lacking := needed - cgroups.controllers():
        raise EngineError(
            f"--runtime oci cannot limit a container: {cgroups.MOUNT} has no "
            f"{' or '.join(sorted(lacking))} controller. Enable it, and mount the cgroups there."
        )


def program_for(asked: str | None) -> str:
    """Its path. `asked` is the name that --oci-runtime or the pack gives."""
    if asked and asked not in PROGRAMS:
        raise InputError(
            f"--runtime oci runs on crun or runc, and cannot vouch for {asked}. Use --runtime "
            "docker, or choose one of the two with --oci-runtime."
        )
    names = [asked] if asked else PROGRAMS
    # Debian keeps runc in /usr/sbin, which cron leaves out of PATH.
    path = os.pathsep.join([*os.get_exec_path(), "/usr/local/sbin", "/usr/sbin"])
    for name in names:
        if found := shutil.which(name, path=path):
            return os.path.abspath(found)
    raise EngineError(
        f"--runtime oci needs {' or '.join(names)} on PATH. Install it, as with "
        f"`apt-get install {names[0]}`."
    )


def version_of(program: str) -> str:
    try:
        ran = subprocess.run([program, "--version"], capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        raise EngineError(f"{program} does not run: {error}") from None
    return ran.stdout.decode(errors="replace").partition("\n")[0].replace(" version", "")


def require_enforceable(sandbox: Sandbox, allowed: AllowedHosts) -> None:
    """Each of these takes a network between containers, and a container here has only loopback."""
    needs = {
        f"the service {min(sandbox.services, default='')}": bool(sandbox.services),
        "`network: true`": sandbox.network,
        "allowed hosts under the loose profile": allowed.need_gateway_beside(sandbox),
    }
    for need, is_needed in needs.items():
        if is_needed:
            raise InputError(
                f"--runtime oci makes no networks, and a task needs one for {need}. Use --runtime "
                "docker, or leave out such tasks."
            )


def description(program: str) -> dict[str, Any]:
    """This machine in the terms in which an engine describes itself."""
    return {
        "DefaultRuntime": os.path.basename(program),
        "CgroupVersion": "2" if cgroups.is_v2() else "1",
        "SwapLimit": cgroups.limits_swap(),
        "SecurityOptions": ["name=seccomp,profile=builtin"],
    }
