"""Only one command writes a run folder at a time."""

import contextlib
import fcntl
import os
from pathlib import Path

from orchestrator._errors import InputError


class RunLock:
    """Makes the folder, and locks it until closed."""

    def __init__(self, path: Path) -> None:
        self._made_folders = [f for f in (path, *path.parents) if not os.path.exists(f)]
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise InputError(
                f"{path}: cannot be written ({error.strerror}). Choose another --out."
            ) from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise InputError(
                f"{path}: another command is writing this run. Wait for it, or choose another --out."
            ) from None

    def close(self) -> None:
        # Only folders that we made and left empty.
        with contextlib.suppress(OSError):
            for folder in self._made_folders:
                folder.rmdir()
        os.close(self._lock)


def is_being_written(path: Path) -> bool:
    lock = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(lock)
    return False
