"""The agent's own time: what has passed, less what was spent waiting on others."""

import contextlib
import time
from collections.abc import Callable, Iterator


class AgentClock:
    """Counts down the agent's time limit, and stands still while others work."""

    def __init__(self, limit: float) -> None:
        self.excused: Callable[[], float] = float
        """Seconds that were not the agent's. Asked only once the limit has seemingly passed."""
        self._deadline = time.monotonic() + limit
        self._paused_at: float | None = None

    def remaining(self) -> float:
        left = self._deadline - (self._paused_at or time.monotonic())
        if left > 0:
            return left
        return left + self.excused()

    def spend(self, seconds: float) -> None:
        """Charge for time that a cached reply took when it was made."""
        self._deadline -= seconds

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._paused_at = began = time.monotonic()
        try:
            yield
        finally:
            self._deadline += time.monotonic() - began
            self._paused_at = None
