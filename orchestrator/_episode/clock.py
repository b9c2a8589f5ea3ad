"""The agent's own time: that in which it could run, less what was spent waiting on others."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator

from orchestrator._stalls.own_time import OwnTime, own_time


class AgentClock:
    """Counts down the agent's time limit, and stands still while others work or the host does."""

    def __init__(self, limit: float) -> None:
        self.excused: Callable[[], float] = float
        """Seconds that were not the agent's, as `between` measures them.

        Asked only once the limit has seemingly passed.
        """
        self._time: OwnTime | None = None
        self._deadline = limit
        self._pauses = 0
        self._paused_at = 0.0
        self._began = 0.0

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Starts the clock. The code inside is the agent's, and so is all that it starts."""
        async with own_time() as self._time:
            self._began = self._time.now()
            yield

    def remaining(self) -> float:
        now = self._paused_at if self._pauses else self._now()
        left = self._deadline - now
        if left > 0:
            return left
        return left + self.excused()

    def between(self, start: float, end: float) -> float:
        """The seconds in which the agent could run, between two readings of `time.time()`."""
        assert self._time
        return max(self._time.at(end) - self._time.at(start), 0)

    def spend(self, seconds: float) -> None:
        """Charge for time that a cached reply took when it was made."""
        self._deadline -= seconds

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Pauses that overlap count once."""
        if not self._pauses:
            self._paused_at = self._now()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._deadline += self._now() - self._paused_at

    def _now(self) -> float:
        if self._time is None:
            return 0
        return self._time.now() - self._began
