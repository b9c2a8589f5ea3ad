"""Locks between commands. The kernel frees one when its holder dies, so none is ever stale."""

import contextlib
import fcntl
import itertools
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import structlog

from orchestrator._errors import InputError

_SECONDS_BETWEEN_TRIES = 0.05

log = structlog.get_logger()


@contextlib.contextmanager
def folder_lock(folder: Path, if_taken: str) -> Iterator[None]:
    """Makes the folder that --out names, and keeps other commands out of it."""
    made = [one for one in (folder, *folder.parents) if not os.path.exists(one)]
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _lock_after_readers(folder, stack)
        except BlockingIOError:
            raise InputError(f"{folder}: {if_taken}") from None
        except OSError as error:
            raise InputError(
                f"{folder}: cannot be written ({error.strerror}). Choose another --out."
            ) from None
        stack.callback(_remove_empty, made)
        yield


def _lock_after_readers(folder: Path, stack: contextlib.ExitStack) -> None:
    """Raises BlockingIOError for another writer, which may take hours. A reader takes seconds."""
    # Not a blocking call, which would go on to wait for a writer that got in first.
    for tries in itertools.count():
        try:
            stack.enter_context(_locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
            return
        except BlockingIOError:
            if is_locked(folder):
                raise
        if tries == 1:
            log.info(f"Waiting for another command to finish reading {folder}")
        time.sleep(_SECONDS_BETWEEN_TRIES)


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


def file_lock(file: Path) -> contextlib.AbstractContextManager[None]:
    """Waits for any other command that holds the file, which must exist."""
    return _locked(file, fcntl.LOCK_EX)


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
