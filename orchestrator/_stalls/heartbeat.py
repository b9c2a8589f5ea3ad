"""A clock that leaves out the time for which this process stood still."""

import contextlib
import resource
import sys
import threading
import time
from collections.abc import Iterator

_BEAT_SECONDS = 0.05
_SHORTEST_STOP = 0.25
_THIS_THREAD = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)


class Heartbeat:
    """Notices a stop by the beats that a thread misses. A blocked event loop makes it miss none."""

    def __init__(self) -> None:
        self._last = time.monotonic(), 0.0
        """The last beat's time, and the seconds stood still before it. Always read as a pair."""
        self._latest = 0.0
        self._beaten = threading.Event()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
        self._thread.start()

    def now(self) -> float:
        while True:
            beat, stood = self._last
            now = time.monotonic()
            if now - beat < _SHORTEST_STOP or not self._thread.is_alive():
                # A stop is dated from the beat before it, which may be before the last reading.
                self._latest = max(self._latest, now - stood)
                return self._latest
            # Just after a stop, this thread may wake before the one that accounts for it.
            self._beaten.clear()
            self._beaten.wait(_BEAT_SECONDS)

    def close(self) -> None:
        self._closed.set()

    def _beat(self) -> None:
        worked, waited = _signs_of_life()
        while not self._closed.wait(_BEAT_SECONDS):
            beat, stood = self._last
            now = time.monotonic()
            worked_before, waited_before = worked, waited
            worked, waited = _signs_of_life()
            missed = now - beat - max(worked - worked_before, waited - waited_before)
            if missed >= _SHORTEST_STOP:
                stood += missed
            self._last = now, stood
            self._beaten.set()


_users: list[Heartbeat] = []
"""The one heartbeat, once for each of its users."""
_lock = threading.Lock()


@contextlib.contextmanager
def shared_heartbeat() -> Iterator[Heartbeat]:
    """One thread beats for the whole process, for as long as anyone listens."""
    with _lock:
        heartbeat = _users[0] if _users else Heartbeat()
        _users.append(heartbeat)
    try:
        yield heartbeat
    finally:
        with _lock:
            _users.pop()
            if not _users:
                heartbeat.close()


def _signs_of_life() -> tuple[float, float]:
    """Seconds of the process's work, and of this thread's waiting for the interpreter's lock.

    Code that keeps that lock, such as a slow regular expression, delays a beat too, and must not
    pass for a stop. A thread that waits for the lock wakes once in each switch interval.
    """
    wakings = resource.getrusage(_THIS_THREAD).ru_nvcsw
    return time.process_time(), wakings * sys.getswitchinterval()
