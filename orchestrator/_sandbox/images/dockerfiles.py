"""Builds a user's Dockerfile."""

import json
from collections.abc import Mapping
from pathlib import Path

import docker

from orchestrate_scorers.workspace import File
from orchestrator._errors import InputError
from orchestrator._files import read_text
from orchestrator._packs.folder import MAX_PACK_BYTES

from ..archives import pack_files
from ..docker.engine import Engine, engine_errors
from .base_image import base_image
from .building import build_once

BASE_ARGUMENT = "ORCHESTRATE_BASE"


def dockerfile_image(
    engine: Engine,
    dockerfile: Path,
    context: Path | None = None,
    arguments: Mapping[str, str] | None = None,
    named_base: str | None = None,
    target: str | None = None,
) -> str:
    """A user's Dockerfile, which may use the network. `ARG ORCHESTRATE_BASE` is given our base."""
    context = context or dockerfile.parent
    text = read_text(dockerfile)
    arguments = dict(arguments or {})
    ignore_file = context / ".dockerignore"
    ignored = read_text(ignore_file).splitlines() if ignore_file.exists() else []
    patterns = [line.strip() for line in ignored if line.strip() and not line.startswith("#")]
    files = {".orchestrate.Dockerfile": File(text.encode())}
    names = docker.utils.exclude_paths(str(context), patterns)
    if sum((context / name).lstat().st_size for name in names) > MAX_PACK_BYTES:
        raise InputError(
            f"{context}: the build context of {dockerfile.name} holds over 1 GiB. "
            "List what it does not need in .dockerignore."
        )
    for name in names:
        path = context / name
        if path.is_symlink():
            files[name] = File(bytes(path.readlink()), link=True)
        elif path.is_file():
            files[name] = File(path.read_bytes(), executable=bool(path.stat().st_mode & 0o100))
    base_id = ""
    if "ORCHESTRATE_BASE" in text:
        arguments["ORCHESTRATE_BASE"] = base_image(engine, named_base)
        with engine_errors("inspect an image"):
            base_id = engine.api.inspect_image(arguments["ORCHESTRATE_BASE"])["Id"]
    inputs = json.dumps(
        [arguments, base_id, *filter(None, [target])], sort_keys=True
    ).encode() + pack_files(files)
    return build_once(
        engine,
        "custom",
        inputs,
        lambda: files,
        arguments,
        True,
        ".orchestrate.Dockerfile",
        target=target,
    )
