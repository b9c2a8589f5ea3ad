"""Starts a worker process. It imports little, so that a command can start one before all else."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

from .relay import Relay

_spares: list["Child"] = []


class Child:
    """A worker process. It loads Inspect, and then waits for a job."""

    def __init__(self) -> None:
        ours, theirs = os.pipe()
        self._relay = Relay(ours)
        try:
            # -P keeps the user's folder off the path. In a session of its own, a worker hears of
            # Ctrl-C once, from us.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "orchestrator._eval.workers.process"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=theirs,
                start_new_session=True,
            )
        finally:
            os.close(theirs)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._relay.close()

    def discard(self) -> None:
        """For one that was never given a job."""
        with self.process:
            self.kill()


@contextlib.contextmanager
def spare_child() -> Iterator[None]:
    """Starts the worker that `next_child` will give, while the command loads its own modules."""
    _spares.append(Child())
    try:
        yield
    finally:
        discard_spare()


def next_child() -> Child:
    return _spares.pop() if _spares else Child()


def discard_spare() -> None:
    while _spares:
        _spares.pop().discard()
