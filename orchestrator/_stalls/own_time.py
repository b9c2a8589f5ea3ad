"""The time in which one piece of work could run, on an event loop that it shares with others."""

import bisect
import contextlib
import time
from collections.abc import AsyncIterator

import anyio.lowlevel

from .loop_watch import LoopWatch, owner, watched_loop

_DRIFT_SECONDS = 0.01


class OwnTime:
    """Stands while the process is stopped or others hold the loop, and runs while its own work does."""

    def __init__(self, watch: LoopWatch) -> None:
        self.held = 0.0
        self._watch = watch
        self._origin = 0.0
        self._origin = time.monotonic() - self.now()
        self._marks = [(time.time(), self.now())]
        """The wall's time and this clock's, each time that they are found to have drifted apart."""

    def now(self) -> float:
        return self._origin + self._watch.heartbeat.now() - (self._watch.held - self.held)

    def at(self, wall_time: float) -> float:
        """What `now` was at a `time.time()` that this work noted."""
        later = bisect.bisect_right(self._marks, wall_time, key=lambda mark: mark[0])
        wall, own = self._marks[max(later - 1, 0)]
        latest = self.now()
        if later < len(self._marks):
            _, latest = self._marks[later]
        return min(own + wall_time - wall, latest)

    def resumes(self) -> None:
        wall, own = time.time(), self.now()
        last_wall, last_own = self._marks[-1]
        if abs((wall - last_wall) - (own - last_own)) > _DRIFT_SECONDS:
            # The wall's clock can be set back, and the marks must stay in order.
            while self._marks and self._marks[-1][0] > wall:
                self._marks.pop()
            self._marks.append((wall, own))


@contextlib.asynccontextmanager
async def own_time() -> AsyncIterator[OwnTime]:
    """Times the code inside, with every task and callback that it starts."""
    with watched_loop() as watch:
        clock = OwnTime(watch)
        owner.set(clock)
        try:
            # A callback's owner is read as it begins.
            await anyio.lowlevel.cancel_shielded_checkpoint()
            yield clock
        finally:
            # Not reset, which could leave what this task does next looking like a bare thread's.
            owner.set(None)


def monotonic() -> float:
    """`time.monotonic()`, less the caller's stalls if it runs inside `own_time`."""
    clock = owner.get()
    if isinstance(clock, OwnTime):
        return clock.now()
    return time.monotonic()
