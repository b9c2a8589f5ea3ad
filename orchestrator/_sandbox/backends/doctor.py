"""What `doctor` looks at."""

import contextlib
import os
import platform
import re
import resource
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator._errors import EngineError
from orchestrator._settings import SandboxSettings

from ..backend import Runtime
from ..confinement import hardening
from ..docker import cleanup
from ..docker.containers import DockerRuntime
from ..docker.engine import Engine
from ..images import base_image
from ..images.dockerfiles import dockerfile_image
from ..oci import cgroups, machine
from ..oci import cleanup as oci_cleanup
from ..oci.runtime import OciRuntime

_NEED_BUILDKIT = {
    "cannot be used": "COPY --chmod=644 Dockerfile /file",
    "works, but not for here-documents": "COPY <<END /file\ntext\nEND",
}


@dataclass(frozen=True)
class Check:
    """One line of `doctor`'s report: what was looked at, and what was found."""

    name: str
    ok: bool
    detail: str
    available: bool = True
    """False for a feature that this machine lacks, and that shell packs can do without."""


def check_machine(settings: SandboxSettings) -> Iterator[Check]:
    yield Check("python", True, platform.python_version())
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    yield Check("open files", True, "no limit" if files < 0 else f"up to {files:,}")
    keys = sorted(name for name, value in os.environ.items() if name.endswith("_API_KEY") and value)
    yield Check("model keys", True, ", ".join(keys) or "none set; --model needs one")
    yield from _check_oci(settings.oci_runtime) if settings.runtime == "oci" else _check_engine()


def _check_oci(asked: str | None) -> Iterator[Check]:
    stage = "limits"
    try:
        machine.require_machine()
        yield Check(stage, True, f"cgroup v{2 if cgroups.is_v2() else 1} has every controller")
        stage = "OCI runtimes"
        yield Check(stage, True, machine.version_of(machine.program_for(asked)))
        yield Check("live runs", True, ", ".join(sorted(oci_cleanup.live_runs())) or "none")
    except EngineError as error:
        yield Check(stage, False, str(error))


def _check_engine() -> Iterator[Check]:
    stage = "engine"
    try:
        with contextlib.closing(Engine()) as engine:
            info = engine.info
            size = f"{info['NCPU']} CPUs, {info['MemTotal'] / 2**30:.0f} GiB"
            yield Check(stage, True, f"{info['ServerVersion']}, {info['Driver']}, {size}")
            stage = "limits"
            hardening.require_limits(info)
            yield Check(stage, True, "the engine offers to limit memory, CPU and processes")
            yield Check("OCI runtimes", True, _runtimes(info))
            stage = "base image"
            base = base_image.local_base(engine)
            yield Check(stage, True, base or "none yet; the episode below pulls or bootstraps one")
            stage = "live runs"
            yield Check(stage, True, ", ".join(sorted(cleanup.live_runs(engine))) or "none")
    except EngineError as error:
        yield Check(stage, False, str(error))


def limit_checks(runtime: Runtime) -> Iterator[Check]:
    """What the runtime's first container got."""
    assert isinstance(runtime, DockerRuntime | OciRuntime)
    for found in runtime.limit_check.findings:
        if found.is_ignored:
            yield Check(found.name, False, f"asked for {found.asked}, got {found.got}")
        elif found.is_lacking:
            detail = f"{found.got}; this engine does not enforce it"
            yield Check(found.name, True, detail, available=False)
        elif found.got is None:
            detail = f"asked for {found.asked}; the container does not show it"
            yield Check(found.name, True, detail, available=False)
        else:
            source = "" if found.seen_inside else ", by the engine's word"
            yield Check(found.name, True, f"{found.got}{source}")


def check_builder() -> Check:
    """By building a Dockerfile that needs it, and one that needs a recent one."""
    with contextlib.closing(Engine()) as engine, tempfile.TemporaryDirectory() as folder:
        dockerfile = Path(folder, "Dockerfile")
        for lack, line in _NEED_BUILDKIT.items():
            dockerfile.write_text(f"FROM scratch\n{line}\n")
            try:
                dockerfile_image(engine, dockerfile)
            except EngineError as error:
                why = re.sub(
                    rf"{re.escape(str(dockerfile))}, line \d+", "In a Dockerfile", str(error)
                )
                return Check("BuildKit", True, f"{lack}. {why}", available=False)
    return Check("BuildKit", True, "builds today's Dockerfiles, here-documents included")


def base_at_hand(named: str | None) -> str:
    with contextlib.closing(Engine()) as engine:
        return base_image.base_image(engine, named)


def _runtimes(info: dict[str, Any]) -> str:
    default = info.get("DefaultRuntime")
    names = sorted(info.get("Runtimes") or {})
    return ", ".join(f"{name} (default)" if name == default else name for name in names) or "none"
