"""The ways to have an engine build an image: through its API, or by the `docker` command."""

import base64
import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from docker.utils.config import load_general_config
from docker.utils.proxy import ProxyConfig

from orchestrator._errors import EngineError, EngineRefusal

from ..docker.engine import Engine
from .engine_stream import messages

_OUTPUT_KEPT = 1500
_COMMAND_SECONDS = 6 * 3600


class BuildFailed(EngineError):
    """A builder's reason, and the end of what the build wrote."""


@dataclass(frozen=True)
class BuildOptions:
    """What every builder is told."""

    tag: str
    arguments: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    network: bool = True


def build_by_api(
    engine: Engine,
    archive: IO[bytes],
    options: BuildOptions,
    dockerfile: str = "Dockerfile",
    *,
    buildkit: bool = False,
) -> None:
    """It sends no credentials, so private images must have been pulled."""
    arguments = {**(_proxy_arguments(engine) if options.network else {}), **options.arguments}
    query = {
        "t": options.tag,
        "dockerfile": dockerfile,
        "buildargs": json.dumps(arguments),
        "labels": json.dumps(options.labels) if options.labels else None,
        "target": options.target,
        "networkmode": None if options.network else "none",
        "rm": "1",
        "forcerm": "1",
        "version": "2" if buildkit else None,
    }
    output = ""
    try:
        for one in messages(
            engine, "/build", query, {"Content-Type": "application/x-tar"}, archive
        ):
            is_trace = one.get("id") == "moby.buildkit.trace"
            output += _trace_output(one["aux"]) if is_trace else one.get("stream", "")
            output = output[-_OUTPUT_KEPT:]
    except EngineRefusal as error:
        raise BuildFailed(f"{str(error)[-_OUTPUT_KEPT:]}\n{output}".strip()) from None


def build_by_command(folder: Path, dockerfile: str, ignored: str, options: BuildOptions) -> None:
    """`docker build` itself, with these texts as the Dockerfile and its .dockerignore."""
    command = ["docker", "build", "--progress=plain", f"--tag={options.tag}"]
    command += [f"--build-arg={name}={value}" for name, value in options.arguments.items()]
    command += [f"--label={name}={value}" for name, value in options.labels.items()]
    command += [f"--target={options.target}"] if options.target else []
    # Another builder could neither see the engine's images nor leave one there.
    env = {name: value for name, value in os.environ.items() if name != "BUILDX_BUILDER"}
    env |= {"DOCKER_BUILDKIT": "1", "BUILDX_NO_DEFAULT_ATTESTATIONS": "1", "BUILDX_GIT_INFO": "0"}
    with (
        tempfile.TemporaryDirectory(prefix="orchestrate-build-") as scratch,
        Path(scratch, "output").open("w+b") as output,
    ):
        Path(scratch, "Dockerfile").write_text(dockerfile, encoding="utf-8")
        Path(scratch, "Dockerfile.dockerignore").write_text(f"{ignored}\n#\n", encoding="utf-8")
        try:
            code = subprocess.run(
                [*command, f"--file={scratch}/Dockerfile", str(folder.absolute())],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                timeout=_COMMAND_SECONDS,
            ).returncode
        except (OSError, subprocess.TimeoutExpired, ValueError) as error:
            raise BuildFailed(f"`docker build` did not finish ({type(error).__name__}).") from None
        if code:
            output.seek(max(0, output.seek(0, os.SEEK_END) - 2 * _OUTPUT_KEPT))
            ending = output.read().decode(errors="replace").strip()
            raise BuildFailed(f"`docker build` exited with {code}.\n{ending}")


def has_buildx() -> bool:
    return _has_buildx(os.environ.get("PATH"), os.environ.get("DOCKER_CONFIG"))


@functools.cache
def _has_buildx(*_: str | None) -> bool:
    """The arguments are what the answer depends on."""
    try:
        done = subprocess.run(
            ["docker", "buildx", "version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0 and b"buildx" in done.stdout  # Podman's `docker` says buildah.


def _proxy_arguments(engine: Engine) -> dict[str, str]:
    proxies = load_general_config().get("proxies") or {}
    chosen = proxies.get(engine.api.base_url) or proxies.get("default") or {}
    return dict(ProxyConfig.from_dict(chosen).get_environment())


def _trace_output(trace: str) -> str:
    """What the steps wrote. It is field 4 of each field 3 in BuildKit's StatusResponse."""
    logs = _fields(base64.b64decode(trace or ""), 3)
    return b"".join(text for log in logs for text in _fields(log, 4)).decode(errors="replace")


def _fields(message: bytes, wanted: int) -> Iterator[bytes]:
    """Of a protocol buffer that holds only varints and fields with a length."""
    position = 0
    while position < len(message):
        key, position = _varint(message, position)
        value, position = _varint(message, position)
        if key & 7 == 2:
            if key >> 3 == wanted:
                yield message[position : position + value]
            position += value


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    return value, len(data)
