"""What `doctor` looks at."""

import contextlib
import os
import platform
import resource
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator._errors import EngineError

from ..docker import cleanup, hardening
from ..docker.engine import Engine
from ..images import base_image


@dataclass(frozen=True)
class Check:
    """One line of `doctor`'s report: what was looked at, and what was found."""

    name: str
    ok: bool
    detail: str


def check_machine() -> Iterator[Check]:
    yield Check("python", True, platform.python_version())
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    yield Check("open files", True, "no limit" if files < 0 else f"up to {files:,}")
    keys = sorted(name for name, value in os.environ.items() if name.endswith("_API_KEY") and value)
    yield Check("model keys", True, ", ".join(keys) or "none set; --model needs one")
    stage = "engine"
    try:
        with contextlib.closing(Engine()) as engine:
            info = engine.info
            size = f"{info['NCPU']} CPUs, {info['MemTotal'] / 2**30:.0f} GiB"
            yield Check(stage, True, f"{info['ServerVersion']}, {info['Driver']}, {size}")
            stage = "limits"
            hardening.require_limits(info)
            yield Check(stage, True, "memory, CPU and processes can be limited")
            stage = "base image"
            base = base_image.local_base(engine)
            yield Check(stage, True, base or "none yet; the first run pulls or bootstraps one")
            stage = "live runs"
            yield Check(stage, True, ", ".join(sorted(cleanup.live_runs(engine))) or "none")
    except EngineError as error:
        yield Check(stage, False, str(error))
