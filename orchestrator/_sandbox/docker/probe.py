"""Asks an image a question, in a container that lives for one command."""

import contextlib
import secrets

import docker

from . import cleanup
from .engine import Engine, engine_errors


def output_of(engine: Engine, image: str, argv: list[str]) -> bytes | None:
    """None if the command fails, or is not there."""
    name = f"orchestrate-probe-{secrets.token_hex(6)}"
    config = {
        "Image": image,
        "Entrypoint": argv,
        "Cmd": [],
        "User": "0",
        "Labels": cleanup.labels(name),
        "NetworkDisabled": True,
        "HostConfig": {
            "NetworkMode": "none",
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Memory": 2**28,
            "PidsLimit": 32,
            "LogConfig": {"Type": "json-file", "Config": {"max-size": "64m"}},
        },
    }
    with engine_errors("examine an image"), contextlib.ExitStack() as stack:
        stack.callback(engine.remove, name)
        engine.api.create_container_from_config(config, name=name)
        try:
            engine.api.start(name)
        except docker.errors.APIError as error:
            if "not found" in str(error.explanation) or "no such file" in str(error.explanation):
                return None
            raise
        if engine.api.wait(name, timeout=120)["StatusCode"]:
            return None
        return bytes(engine.api.logs(name, stderr=False))
