"""Removes what this process has on the engine, if the process is killed.

A network, a service and a paused container do not go away by themselves. While there are any, a
shell in a session of its own waits on a pipe from us. Only if that closes unasked does it start
Python, which sweeps.
"""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

from orchestrator._errors import EngineError

from . import cleanup
from .engine import Engine

# In the background, so that it is no child of ours, and outlives the end of a whole process tree.
_WAIT = 'exec 3<&0; (trap "" HUP INT; read -r _ <&3 || exec "$@") &'
_QUIET_SECONDS = 10
"""The engine may still be carrying out a request that was made just before the kill."""
_LONGEST_SECONDS = 600

_lock = threading.Lock()
_holders = 0
_pipe: int | None = None


def hold() -> None:
    """From now until the matching `release`, a kill leaves nothing behind."""
    global _holders, _pipe
    with _lock:
        if _pipe is None:
            _pipe = _start()
        _holders += 1


def release() -> None:
    global _holders
    with _lock:
        _holders -= 1
        if not _holders and _pipe is not None:
            with contextlib.suppress(OSError):
                os.write(_pipe, b"\n")
            _forget()


@contextlib.contextmanager
def held() -> Iterator[None]:
    hold()
    try:
        yield
    finally:
        release()


def _start() -> int:
    theirs, ours = os.pipe()
    sweep = [sys.executable, "-P", "-m", __name__, cleanup.this_owner()]
    try:
        subprocess.run(
            ["/bin/sh", "-c", _WAIT, "orchestrate-reaper", *sweep],
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError) as error:
        os.close(ours)
        raise EngineError(
            f"The process that cleans up after a kill did not start: {error}"
        ) from None
    finally:
        os.close(theirs)
    return ours


def _forget() -> None:
    global _holders, _pipe
    if _pipe is not None:
        os.close(_pipe)
    _holders, _pipe = 0, None


def _sweep(owner: str) -> None:
    began = last_found = time.monotonic()
    while (now := time.monotonic()) < min(last_found + _QUIET_SECONDS, began + _LONGEST_SECONDS):
        try:
            with contextlib.closing(Engine()) as engine:
                if cleanup.remove_owned(engine, owner):
                    last_found = time.monotonic()
        except EngineError:
            last_found = now
        time.sleep(0.5)


os.register_at_fork(after_in_child=_forget)  # A fork must not keep the pipe open.

if __name__ == "__main__":
    _sweep(sys.argv[1])
