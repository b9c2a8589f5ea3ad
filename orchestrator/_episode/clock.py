"""The agent's own time: that in which it could run, less what was spent waiting on others."""

import contextlib
from collections.abc import AsyncIterator, Callable

from orchestrator._stalls.own_time import OwnTime, own_time


class AgentClock:
    """Counts down the agent's time limit, and stands still while others work or the host does."""

    def __init__(self, limit: float) -> None:
        self.excused: Callable[[], float] = float
        """Seconds that were not the agent's, as `between` measures them.

        Asked only once the limit has seemingly passed.
        """
        self.acting = True
        """For `excused`: whether it is asked because the agent is making a move."""
        self._limit = limit
        self._time: OwnTime | None = None

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Starts the clock. The code inside is the agent's, and so is all that it starts."""
        async with own_time() as self._time:
            yield

    def remaining(self, *, acting: bool = True) -> float:
        left = self._limit
        if self._time:
            left -= self._time.stopwatch.now()
        if left > 0:
            return left
        self.acting = acting
        return left + self.excused()

    def between(self, start: float, end: float) -> float:
        """The seconds that were counted between two readings of `time.time()`."""
        assert self._time
        return max(self._time.stopwatch.at(end) - self._time.stopwatch.at(start), 0)

    def spend(self, seconds: float) -> None:
        """Charge for time that a cached reply took when it was made."""
        self._limit -= seconds

    def charge_task(self) -> None:
        """The running task works for the agent, though the agent did not start it."""
        assert self._time
        self._time.claim_task()

    def paused(self) -> contextlib.AbstractContextManager[None]:
        if not self._time:
            return contextlib.nullcontext()
        return self._time.stopwatch.paused()
