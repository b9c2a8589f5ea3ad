"""The back end with no daemon. Its tests need root, and in CI both of its runtimes."""

import contextlib
import os
import secrets
import shutil
from pathlib import Path

import pytest

from orchestrator._sandbox.backends import BACKENDS
from orchestrator._settings import SandboxSettings
from tests.support.cli import OCI_RUNTIME

ISOLATING = ["docker", "runc", "crun"]
"""Docker, and `--runtime oci` on each of its runtimes."""


def require_oci(program="runc"):
    if OCI_RUNTIME or os.environ.get("DOCKER_HOST"):
        pytest.skip("another engine or runtime is under test")
    if os.geteuid():
        pytest.skip("--runtime oci needs root")
    if not shutil.which(program) and not os.environ.get("CI"):
        pytest.skip(f"{program} is not installed")


def settings_for(name, **more):
    if name == "docker":
        return SandboxSettings(**more)
    require_oci(name)
    return SandboxSettings(runtime="oci", oci_runtime=name, **more)


@contextlib.contextmanager
def oci_runtime(pack, settings, **options):
    """(runtime, run id)"""
    backend, run_id = BACKENDS["oci"], f"test-{secrets.token_hex(4)}"
    with backend.open_host(run_id, settings) as host:
        sandboxes = [one for task in pack.tasks(0).values() for one in pack.sandboxes(task)]
        images = host.images(pack, sandboxes, None)
        runtime = backend.runtime(pack, images, run_id, settings, **options)
        with contextlib.closing(runtime):
            yield runtime, run_id


def cgroups_of(name):
    """Every folder that the kernel has for this container."""
    top = Path("/sys/fs/cgroup")
    return [*top.glob(f"orchestrate/{name}"), *top.glob(f"*/orchestrate/{name}")]
