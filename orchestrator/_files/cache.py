"""The user's cache. A folder in it is whole or absent, since it gets its name last."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from orchestrator._errors import InputError

from .locks import file_lock


def cache_folder(kind: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "orchestrate", kind)


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keeps other commands from making or removing this folder of the cache."""
    lock = folder.with_name(f"{folder.name}.lock")
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        lock.touch()
    except OSError as error:
        raise InputError(
            f"{lock.parent}: cannot be written ({error.strerror}). Set XDG_CACHE_HOME to a folder "
            "that can."
        ) from None
    with file_lock(lock):
        yield


def make_whole(folder: Path, fill: Callable[[Path], object]) -> None:
    """For a folder that is held."""
    _remove_partial(folder)
    # A new name each time, since the pip of a run that was killed may still be writing.
    partial = Path(tempfile.mkdtemp(prefix=f"{folder.name}.partial-", dir=folder.parent))
    try:
        fill(partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def clear(kind: str) -> None:
    for lock in cache_folder(kind).glob("*.lock"):
        with file_lock(lock):
            shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
            _remove_partial(lock.with_suffix(""))


def _remove_partial(folder: Path) -> None:
    for partial in folder.parent.glob(f"{folder.name}.partial-*"):
        shutil.rmtree(partial, ignore_errors=True)
