"""A large run's figures, kept so that showing them need not parse every result.

The first line is a digest of the figures and of all that they came from: the results, the manifest
and our code. After a change to any of these they are not used. No gate or comparison reads them.
"""

import contextlib
import functools
import hashlib
import os
import time
from pathlib import Path

import orchestrate_scorers
from orchestrator._files.writing import write_whole

from .manifest import Manifest

KEPT_FIGURES = ".figures"
SMALLEST_RESULTS = 4_000_000
"""In bytes. Fewer are parsed in less time than the command takes to start."""

_LOADED_AT = time.time()


def sources_digest(results: Path, manifest: Manifest) -> bytes | None:
    """None for a run that is too small to keep figures, or if any source is not known."""
    try:
        found = results.stat()
        if found.st_size < SMALLEST_RESULTS or not (code := _code_digest()):
            return None
        edition = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        parts = _file_digest(results, edition), code, manifest.model_dump_json().encode()
    except OSError:
        return None
    return hashlib.sha256(b"".join(parts)).digest()


def read_figures(results: Path, manifest: Manifest) -> bytes | None:
    try:
        stored, _, figures = results.with_name(KEPT_FIGURES).read_bytes().partition(b"\n")
    except OSError:
        return None
    sources = sources_digest(results, manifest)
    return figures if sources and stored == _digest(sources, figures) else None


def keep_figures(run: Path, sources: bytes, figures: bytes) -> None:
    """Without them a command is only slower, so a folder that cannot be written is no error."""
    with contextlib.suppress(OSError):
        write_whole(run / KEPT_FIGURES, _digest(sources, figures) + b"\n" + figures)


def _digest(sources: bytes, figures: bytes) -> bytes:
    return hashlib.sha256(sources + figures).hexdigest().encode()


@functools.lru_cache(maxsize=4)
def _file_digest(file: Path, edition: tuple[int, ...]) -> bytes:
    """One command asks several times. `edition` changes with the file."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


@functools.cache
def _code_digest() -> bytes | None:
    """A version number would miss a change in a checkout.

    None after an upgrade during this command, since the files are then not the code that runs.
    """
    digest = hashlib.sha256()
    for package in (Path(__file__).parents[1], orchestrate_scorers.__path__[0]):
        for folder, _, names in sorted(os.walk(package)):
            for name in sorted(names):
                if name.endswith(".py"):
                    file = Path(folder, name)
                    digest.update(file.read_bytes())
                    if file.stat().st_mtime > _LOADED_AT:
                        return None
    return digest.digest()
