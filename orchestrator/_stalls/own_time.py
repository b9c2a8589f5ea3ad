"""The time in which one piece of work could run, on an event loop that it shares with others."""

import contextlib
import time
from collections.abc import AsyncIterator

import anyio.lowlevel

from .loop_watch import LoopWatch, owner, watched_loop
from .stopwatch import Stopwatch


class OwnTime:
    """Stands while the process is stopped or others keep this work waiting for the loop."""

    def __init__(self, watch: LoopWatch) -> None:
        self.accounted = watch.held
        self._watch = watch
        self._origin = time.monotonic() - watch.heartbeat.now()
        self.stopwatch = Stopwatch(self.now)

    def now(self) -> float:
        return self._origin + self._watch.heartbeat.now() - self._kept_waiting()

    def claim_task(self) -> None:
        """From its next step on, the running task is part of this work."""
        owner.set(self)

    def resumes(self) -> None:
        self._origin -= self._kept_waiting()
        self.accounted = self._watch.held
        self.stopwatch.mark()

    def _kept_waiting(self) -> float:
        """Since it last ran. Before a rest of the loop, it was waiting for something of its own."""
        return self._watch.held - max(self.accounted, self._watch.held_before_rest)


@contextlib.asynccontextmanager
async def own_time() -> AsyncIterator[OwnTime]:
    """Times the code inside, with every task and callback that it starts."""
    with watched_loop() as watch:
        clock = OwnTime(watch)
        clock.claim_task()
        try:
            # A callback's owner is read as it begins.
            await anyio.lowlevel.cancel_shielded_checkpoint()
            yield clock
        finally:
            # Not reset, which could leave this task's context as empty as a bare thread's.
            owner.set(None)


def disown_task() -> None:
    """For a task that only watches the work. Its waking is no sign that the work was kept waiting."""
    owner.set(None)


def monotonic() -> float:
    """`time.monotonic()`, less the caller's stalls if it runs inside `own_time`."""
    clock = owner.get()
    if isinstance(clock, OwnTime):
        return clock.now()
    return time.monotonic()
