"""The image that ours are built on: named by the user, pulled, or bootstrapped."""

import os
import platform
import shutil
import tempfile
from pathlib import Path

import docker
import structlog

from orchestrator._errors import EngineError
from orchestrator._files.locks import machine_lock

from ..docker.engine import Engine, engine_errors
from .apt import PrivateApt, run_tool

PULLED = "python:3.12-slim-bookworm"
BOOTSTRAPPED = "orchestrate-base:1"
BASE_VARIABLE = "ORCHESTRATE_BASE_IMAGE"

log = structlog.get_logger()


def local_base(engine: Engine, named: str | None = None) -> str | None:
    """The base that would be used with no download."""
    return _local(engine, named or os.environ.get(BASE_VARIABLE))


def _local(engine: Engine, named: str | None) -> str | None:
    candidates = [named] if named else [BOOTSTRAPPED, PULLED]
    with engine_errors("list images"):
        for image in candidates:
            try:
                engine.api.inspect_image(image)
            except docker.errors.NotFound:
                continue
            return image
    return None


def base_image(engine: Engine, named: str | None = None) -> str:
    return _obtained(engine, named or os.environ.get(BASE_VARIABLE))


def default_base(engine: Engine) -> str:
    """Ours, whatever the user has named."""
    return _obtained(engine, None)


def _obtained(engine: Engine, named: str | None) -> str:
    if found := _local(engine, named):
        return found
    with machine_lock("base"):
        if found := _local(engine, named):
            return found
        try:
            _pull(engine, named or PULLED)
        except EngineError as failure:
            if named:
                raise
            try:
                _bootstrap(engine)
            except EngineError as second:
                raise EngineError(
                    f"There is no base image. {failure}\n{second}\nLoad any Linux image with "
                    f"Python 3.9 or later (docker load), and name it in {BASE_VARIABLE}."
                ) from None
            return BOOTSTRAPPED
    return named or PULLED


def _pull(engine: Engine, image: str) -> None:
    log.info("Pulling an image", image=image)
    with engine_errors(f"pull {image}"):
        for line in engine.api.pull(image, stream=True, decode=True):
            if "error" in line:
                raise EngineError(f"The engine could not pull {image}: {line['error']}")


def _bootstrap(engine: Engine) -> None:
    """Build a minimal system from the mirror that this machine already uses."""
    log.info("No registry answers. Bootstrapping a base image, once; it takes about a minute")
    if not shutil.which("apt-get"):
        raise EngineError("Bootstrapping one needs a Debian or Ubuntu host.")
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "stable")
    with tempfile.TemporaryDirectory(prefix="orchestrate-base-") as scratch:
        apt = PrivateApt(Path(scratch))
        # Unpacked, not installed: the host stays as it was.
        tool = shutil.which("mmdebstrap") or apt.unpack("mmdebstrap") / "usr/bin/mmdebstrap"
        system = Path(scratch, "system.tar")
        run_tool(
            tool,
            "--variant=apt",
            "--include=python3,ca-certificates",
            release,
            system,
            *apt.mirror_of(release),
        )
        repository, tag = BOOTSTRAPPED.split(":")
        with engine_errors("import the base image"):
            engine.api.import_image(str(system), repository, tag)
            engine.api.inspect_image(BOOTSTRAPPED)
