"""Reads a container's files from Podman, whose archives differ from Docker's."""

import contextlib
import posixpath
from typing import Any

import docker

from orchestrate_scorers.workspace import File, Files
from orchestrator._errors import EngineError

from ..archives import unpack_files

_IS_LINK = 1 << 27
"""In a mode as Go writes it."""
# At a path of 4,096 bytes Podman ends the archive as if it were whole. That path's folder is in it.
_LONGEST_SAFE_PATH = 4095 - 256 - 1


def captured(api: Any, container: str, path: str, most_bytes: int) -> Files:
    """Blocks. Podman would follow a link at `path` itself."""
    if set(path) & set("*?[\\"):
        raise EngineError(f"Podman cannot read {path}, which it takes for a pattern. Rename it.")
    parent, name = posixpath.split(posixpath.normpath(path))
    try:
        chunks, found = api.get_archive(container, path, chunk_size=2**18)
    except docker.errors.APIError as error:
        if error.status_code == 404:
            header = error.response.headers.get("X-Docker-Container-Path-Stat")
            return _link(name, docker.utils.decode_json_header(header)) if header else {}
        if "too many levels of symbolic links" in str(error.explanation):
            return {name: File(path.encode(), link=True)}
        raise
    with contextlib.closing(chunks):
        deepest = _LONGEST_SAFE_PATH - len(parent.encode())
        return _link(name, found) or unpack_files(chunks, most_bytes, deepest=deepest)


def _link(name: str, found: dict[str, Any]) -> Files:
    if not found["mode"] & _IS_LINK:
        return {}
    return {name: File(found["linkTarget"].encode(), link=True)}
