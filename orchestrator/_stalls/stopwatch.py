"""A stopwatch that can say what it read at an earlier time of day."""

import bisect
import contextlib
import time
from collections.abc import Callable, Iterator

_DRIFT_SECONDS = 0.01


class Stopwatch:
    """Counts from zero by another clock, except while it is paused."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._behind = clock()
        self._pauses = 0
        self._paused_at = 0.0
        self._marks = [(time.time(), 0.0)]
        """The time of day and the reading, each time that they were found to have drifted apart."""

    def now(self) -> float:
        if self._pauses:
            return self._paused_at
        return self._clock() - self._behind

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Pauses that overlap count once."""
        self._paused_at = self.now()
        self._pauses += 1
        try:
            yield
        finally:
            self.mark()
            self._pauses -= 1
            if not self._pauses:
                self._behind = self._clock() - self._paused_at

    def mark(self) -> None:
        """Call this after a stall, before any time of day is noted for `at`."""
        wall, reading = time.time(), self.now()
        last_wall, last_reading = self._marks[-1]
        if abs((wall - last_wall) - (reading - last_reading)) > _DRIFT_SECONDS:
            # The time of day can be set back, and the marks must stay in order.
            while self._marks and self._marks[-1][0] > wall:
                self._marks.pop()
            self._marks.append((wall, reading))

    def at(self, wall_time: float) -> float:
        """What `now` was at this `time.time()`."""
        later = bisect.bisect_right(self._marks, wall_time, key=lambda mark: mark[0])
        wall, reading = self._marks[max(later - 1, 0)]
        latest = self.now()
        if later < len(self._marks):
            _, latest = self._marks[later]
        return min(reading + wall_time - wall, latest)
