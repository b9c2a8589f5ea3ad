"""Reaps every child of the supervisor, and tells how those that it follows have ended.

A runtime leaves processes of its own behind, and one that is not reaped keeps its container alive.
"""

import contextlib
import os
import select
import signal
import threading
import time
from collections.abc import Iterator

_FORGET_SECONDS = 900


class Child:
    """A process that is being followed."""

    def __init__(self, pid: int) -> None:
        self.pid, self.exit_code = pid, -1
        self.exited = os.eventfd(0)
        """Readable once it has exited."""

    def wait(self, seconds: float | None = None) -> bool:
        poller = select.poll()
        poller.register(self.exited, select.POLLIN)
        return bool(poller.poll(None if seconds is None else seconds * 1000))


class Children:
    """Has a thread that waits for any of them."""

    def __init__(self) -> None:
        self._lock, self._some = threading.Lock(), threading.Event()
        self._followed: dict[int, Child] = {}
        self._unclaimed: dict[int, tuple[float, int]] = {}
        """When and how each ended. A quick process may do so before its id is known."""
        threading.Thread(target=self._reap, daemon=True).start()

    @contextlib.contextmanager
    def following(self, pid: int, since: float) -> Iterator[Child]:
        """`since` is a time before its start, which tells it from an earlier one with that id."""
        child = Child(pid)
        with self._lock:
            ended, exit_code = self._unclaimed.pop(pid, (since - 1, 0))
            if ended >= since:
                _tell(child, exit_code)
            else:
                self._followed[pid] = child
        self._some.set()
        try:
            yield child
        finally:
            with self._lock:
                if self._followed.get(pid) is child:
                    del self._followed[pid]
            os.close(child.exited)

    def kill(self, child: Child) -> None:
        """Never another process that has its id by now."""
        with self._lock:
            if self._followed.get(child.pid) is child:
                os.kill(child.pid, signal.SIGKILL)

    def _reap(self) -> None:
        while True:
            self._some.wait()
            self._some.clear()
            with contextlib.suppress(ChildProcessError):
                while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT):
                    signalled = 0 if ended.si_code == os.CLD_EXITED else 128
                    self._note(ended.si_pid, ended.si_status + signalled)

    def _note(self, pid: int, exit_code: int) -> None:
        with self._lock:
            with contextlib.suppress(
                ChildProcessError
            ):  # `subprocess` reaps one that fails to start.
                os.waitpid(pid, os.WNOHANG)
            if child := self._followed.pop(pid, None):
                _tell(child, exit_code)
                return
            now = time.monotonic()
            self._unclaimed.pop(pid, None)
            self._unclaimed[pid] = now, exit_code
            while self._unclaimed[oldest := next(iter(self._unclaimed))][0] < now - _FORGET_SECONDS:
                del self._unclaimed[oldest]


def _tell(child: Child, exit_code: int) -> None:
    child.exit_code = exit_code
    os.eventfd_write(child.exited, 1)
