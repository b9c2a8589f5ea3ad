"""Locks between commands. The kernel frees one when its holder dies, so none is ever stale."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from orchestrator._errors import InputError


@contextlib.contextmanager
def folder_lock(folder: Path, if_taken: str) -> Iterator[None]:
    """Makes the folder that --out names, and keeps other commands out of it."""
    made = [one for one in (folder, *folder.parents) if not os.path.exists(one)]
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(f"{folder}: {if_taken}") from None
        except OSError as error:
            raise InputError(
                f"{folder}: cannot be written ({error.strerror}). Choose another --out."
            ) from None
        stack.callback(_remove_empty, made)
        yield


def is_locked(folder: Path) -> bool:
    with writers_kept_out(folder) as idle:
        return not idle


@contextlib.contextmanager
def writers_kept_out(folder: Path) -> Iterator[bool]:
    """Gives False if one is already in."""
    with contextlib.ExitStack() as stack:
        idle = True
        try:
            stack.enter_context(_locked(folder, fcntl.LOCK_SH | fcntl.LOCK_NB))
        except BlockingIOError:
            idle = False
        yield idle


def machine_lock(name: str) -> contextlib.AbstractContextManager[None]:
    """Waits for any other command of this user's that holds the name."""
    folder = Path(tempfile.gettempdir(), f"orchestrate-locks-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return _locked(folder / name, fcntl.LOCK_EX, os.O_CREAT | os.O_NOFOLLOW)


@contextlib.contextmanager
def _locked(path: Path, operation: int, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY | flags, 0o600)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


def _remove_empty(folders: list[Path]) -> None:
    with contextlib.suppress(OSError):
        for folder in folders:
            folder.rmdir()
