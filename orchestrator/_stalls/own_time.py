"""The time in which one piece of work could run, on an event loop that it shares with others."""

import contextlib
import time
from collections.abc import AsyncIterator

import anyio.lowlevel

from .loop_watch import LoopWatch, owner, watched_loop
from .stopwatch import Stopwatch


class OwnTime:
    """Stands while the process is stopped or others hold the loop, and runs while its own work does."""

    def __init__(self, watch: LoopWatch) -> None:
        self.held = 0.0
        self._watch = watch
        self._origin = time.monotonic() - watch.heartbeat.now() + watch.held
        self.stopwatch = Stopwatch(self.now)

    def now(self) -> float:
        return self._origin + self._watch.heartbeat.now() - (self._watch.held - self.held)

    def claim_task(self) -> None:
        """From its next step on, the running task is part of this work."""
        owner.set(self)

    def resumes(self) -> None:
        self.stopwatch.mark()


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


def monotonic() -> float:
    """`time.monotonic()`, less the caller's stalls if it runs inside `own_time`."""
    clock = owner.get()
    if isinstance(clock, OwnTime):
        return clock.now()
    return time.monotonic()
