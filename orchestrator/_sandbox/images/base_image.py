"""The image that ours are built on: named by the user, pulled, or bootstrapped."""

import os
import platform
import re
import shutil
import tempfile
import time
from pathlib import Path

import structlog

from orchestrator._errors import EngineError
from orchestrator._files.locks import machine_lock

from ..docker.engine import Engine, engine_errors
from ..image_names import BASE_VARIABLE, BOOTSTRAPPED, PULLED
from .apt import PrivateApt, run_tool
from .pulling import image_id, pull_if_missing

_STOPGAP = "orchestrate-base:stopgap"
"""A second tag of a base that was bootstrapped when the registry may only have been slow."""
_PAUSES_SECONDS = (2, 8)
# The engine passes on a registry's failure only as text.
_BUSY = re.compile(
    r"toomanyrequests|too many requests|rate limit|(status|code)\D{0,12}(429|5\d\d)\b", re.I
)
_SLOW = re.compile(r"time-?out|timed out|deadline exceeded|connection reset|\bEOF\b", re.I)

log = structlog.get_logger()


def local_base(engine: Engine, named: str | None = None) -> str | None:
    """The base that would be used with no download."""
    named = named or os.environ.get(BASE_VARIABLE)
    candidates = [named] if named else _usual_bases(engine)
    return next((image for image in candidates if image_id(engine, image)), None)


def base_image(engine: Engine, named: str | None = None) -> str:
    """One that is named is never replaced by another."""
    if not (named := named or os.environ.get(BASE_VARIABLE)):
        return default_base(engine)
    if named != BOOTSTRAPPED:
        pull_if_missing(engine, named)
    elif not image_id(engine, named):
        with machine_lock("base"):
            if not image_id(engine, named):
                _bootstrap(engine)
    return named


def default_base(engine: Engine) -> str:
    """Ours, whatever the user has named."""
    if found := _settled_base(engine):
        return found
    with machine_lock("base"):
        if found := _settled_base(engine):
            return found
        if not (failure := _failure_to_pull(engine)):
            return PULLED
        if not image_id(engine, BOOTSTRAPPED):
            _bootstrap_after(engine, failure)
    log.warning(
        f"{failure}\nThe base is {BOOTSTRAPPED} instead, which has other programs. To choose it "
        f"without trying the registry, set {BASE_VARIABLE}={BOOTSTRAPPED}."
    )
    return BOOTSTRAPPED


def _usual_bases(engine: Engine) -> list[str]:
    return [PULLED, BOOTSTRAPPED] if image_id(engine, _STOPGAP) else [BOOTSTRAPPED, PULLED]


def _settled_base(engine: Engine) -> str | None:
    candidates = [PULLED] if image_id(engine, _STOPGAP) else _usual_bases(engine)
    return next((image for image in candidates if image_id(engine, image)), None)


def _failure_to_pull(engine: Engine) -> str | None:
    pauses = list(_PAUSES_SECONDS)
    while True:
        try:
            pull_if_missing(engine, PULLED)
        except EngineError as error:
            if not (pauses and _BUSY.search(str(error))):
                return str(error)
            time.sleep(pauses.pop(0))
        else:
            return None


def _bootstrap_after(engine: Engine, failure: str) -> None:
    if _BUSY.search(failure):
        raise EngineError(
            f"{failure}\nThe registry is there, so no other base takes its place. Try again later, "
            f"sign in with `docker login`, or set {BASE_VARIABLE} to another, such as "
            f"{BOOTSTRAPPED}, which needs no registry."
        )
    try:
        _bootstrap(engine)
    except EngineError as second:
        raise EngineError(
            f"There is no base image. {failure}\n{second}\nLoad any Linux image with "
            f"Python 3.9 or later (docker load), and name it in {BASE_VARIABLE}."
        ) from None
    if _SLOW.search(failure):
        with engine_errors("tag the base image"):
            engine.api.tag(BOOTSTRAPPED, *_STOPGAP.split(":"))


def _bootstrap(engine: Engine) -> None:
    """Build a minimal system from the mirror that this machine already uses."""
    log.info("Bootstrapping a base image, once; it takes about a minute")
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
