"""Asks an image a question, in a container that lives for one command."""

import contextlib
import secrets
from collections.abc import Iterator, Mapping

import docker
import requests

from . import cleanup
from .engine import Engine, engine_errors

_NOT_FOUND = 127


def output_of(engine: Engine, image: str, argv: list[str]) -> bytes | None:
    """None if the command fails, or is not there."""
    with created(engine, image, argv) as name:
        if not _started(engine, name) or engine.api.wait(name, timeout=120)["StatusCode"]:
            return None
        return bytes(engine.api.logs(name, stderr=False))


def succeeds(engine: Engine, image: str, argv: list[str]) -> bool:
    return output_of(engine, image, argv) is not None


@contextlib.contextmanager
def created(
    engine: Engine,
    image: str,
    argv: list[str],
    *,
    user: str = "0",
    env: Mapping[str, str] | None = None,
    roomy: bool = False,
) -> Iterator[str]:
    """The name of a container that is yet to start. `roomy`: it does more than answer."""
    name = f"orchestrate-probe-{secrets.token_hex(6)}"
    config = {
        "Image": image,
        "Entrypoint": argv,
        "Cmd": [],
        "User": user,
        "Env": [f"{key}={value}" for key, value in (env or {}).items()],
        "Labels": cleanup.labels(name),
        "NetworkDisabled": True,
        "HostConfig": {
            "NetworkMode": "none",
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Memory": 2**32 if roomy else 2**28,
            "PidsLimit": 1024 if roomy else 32,
            "LogConfig": {"Type": "json-file", "Config": {"max-size": "64m"}},
        },
    }
    with engine_errors("examine an image"), contextlib.ExitStack() as stack:
        stack.callback(engine.remove, name)
        engine.api.create_container_from_config(config, name=name)
        yield name


def finished(engine: Engine, name: str, seconds: float) -> tuple[int | None, str]:
    """Starts it. The exit code, or None if time ran out, and the end of what it wrote."""
    if not _started(engine, name):
        return _NOT_FOUND, "The command was not found."
    code = None
    # A time-out comes as either. If the engine is gone, the next request says so.
    with contextlib.suppress(requests.Timeout, requests.ConnectionError):
        code = engine.api.wait(name, timeout=seconds)["StatusCode"]
    return code, engine.api.logs(name, tail=20)[-1500:].decode(errors="replace").strip()


def _started(engine: Engine, name: str) -> bool:
    try:
        engine.api.start(name)
    except docker.errors.APIError as error:
        if "not found" in str(error.explanation) or "no such file" in str(error.explanation):
            return False
        raise
    return True
