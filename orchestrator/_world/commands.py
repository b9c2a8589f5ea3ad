"""Runs the agent's commands: output is capped, and only the command's own exit ends the call."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]
import os
import time

from . import spawn
from .loop import Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .watch import Watch, WatchedCommand

    Done = Callable[[dict[str, Any], bytes], None]

UNDER_WATCHER = "WORLD_UNDER_WATCHER"
"""Set where process 1 of the container is a shell that waits for the world."""

# Group ids that a user namespace maps and that no image uses.
_FIRST_MARK, _MARKS = 40_000, 20_000
# A time-out is counted in steps. One that ends this late met a container that stood still.
_STEP_SECONDS, _STALL_SECONDS = 0.1, 1.0


class Commands:
    """Starts commands, and reports each one's end."""

    def __init__(self, loop: Loop) -> None:
        self.watch: Watch | None = None
        self._loop = loop
        self._running: dict[int, _Command] = {}
        self._started = 0
        self._wake, alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        loop.watch(self._wake, self._reap)

    def start(self, name: int, command: dict[str, Any], stdin: bytes, done: Done) -> None:
        self._started += 1
        mark = _FIRST_MARK + self._started % _MARKS
        watched = None
        try:
            if self.watch and command["watched"]:
                watched = self.watch.over(command)
            running = _Command(self._loop, name, command, stdin, done, mark, watched)
        except (OSError, MemoryError, LookupError, ValueError, OverflowError) as error:
            said = f"The command could not be started: {error}\n".encode()
            done(
                {"exit_code": 126, "timed_out": False, "sizes": [0, len(said)], "omitted": [0, 0]},
                said,
            )
        else:
            self._running[running.pid] = running
        finally:
            if watched:
                watched.in_parent()

    def cancel(self, name: int) -> None:
        for running in self._running.values():
            if running.name == name:
                running.time_out()

    def end_all(self) -> None:
        """Before a pause, which an engine may fail to impose on processes that keep forking."""
        under_watcher = os.getppid() == 1 and UNDER_WATCHER in os.environ
        if os.getpid() == 1 or under_watcher:  # Anywhere else, -1 would reach beyond the container.
            try:  # noqa: SIM105 (contextlib would add to every episode's start-up)
                os.kill(-1, signal.SIGKILL)
            except ProcessLookupError:
                pass

    def _reap(self) -> None:
        """As process 1, the world also inherits every orphan."""
        _read(self._wake)
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            if pid in self._running:
                code = os.waitstatus_to_exitcode(status)
                if code < 0:
                    code = 128 - code  # As a shell reports a signal.
                self._running.pop(pid).finish(code)


class _Command:
    """One running command, with its pipes and its time limit."""

    def __init__(
        self,
        loop: Loop,
        name: int,
        command: dict[str, Any],
        stdin: bytes,
        done: Done,
        mark: int,
        watched: WatchedCommand | None,
    ) -> None:
        self.name = name
        self._loop = loop
        self._done = done
        self._mark = mark
        self._timed_out = False
        user = spawn.account(command["user"])
        program = spawn.Program(command, user, mark)
        pipes: list[tuple[int, int]] = []
        try:
            pipes.extend(os.pipe() for _ in range(3))
            self.pid = os.fork()
        except BaseException:
            for descriptor in (end for pipe in pipes for end in pipe):
                os.close(descriptor)
            raise
        theirs = [pipes[0][0], pipes[1][1], pipes[2][1]]
        if self.pid == 0:
            stderr = theirs[1] if command["merge"] else theirs[2]
            program.run([*theirs[:2], stderr], watched)
        for descriptor in theirs:
            os.close(descriptor)
        self._input = _Input(loop, pipes[0][1], stdin)
        self._outputs = [
            _Output(loop, pipe[0], command["head"], command["tail"]) for pipe in pipes[1:]
        ]
        if command["seconds"] is not None:
            self._count_down(command["seconds"])

    def _count_down(self, left: float) -> None:
        began, step = time.monotonic(), min(left, _STEP_SECONDS)
        awake_before = _seconds_awake()

        def stepped() -> None:
            passed = time.monotonic() - began
            if passed > step + _STALL_SECONDS:
                passed = min(max(_seconds_awake() - awake_before, 0), passed)
            if passed < left:
                self._count_down(left - passed)
            else:
                self.time_out()

        self._loop.after(step, self, stepped)

    def time_out(self) -> None:
        self._timed_out = True
        # It may not have reached its own session or group yet.
        os.kill(self.pid, signal.SIGKILL)
        spawn.end_tree(self.pid, self._mark)

    def finish(self, exit_code: int) -> None:
        self._loop.cancel(self)
        self._input.close()
        kept = [output.take() for output in self._outputs]
        fields = {
            "exit_code": exit_code,
            "timed_out": self._timed_out,
            "sizes": [len(data) for data in kept],
            "omitted": [output.omitted for output in self._outputs],
        }
        self._done(fields, b"".join(kept))


class _Input:
    """Feeds a command's stdin as fast as the command reads it."""

    def __init__(self, loop: Loop, descriptor: int, data: bytes) -> None:
        self._loop = loop
        self._descriptor = descriptor
        self._left = memoryview(data)
        if data:
            os.set_blocking(descriptor, False)
            loop.watch(descriptor, self._feed, writing=True)
        else:
            self.close()

    def _feed(self) -> None:
        try:
            self._left = self._left[os.write(self._descriptor, self._left[: 2**16]) :]
        except BlockingIOError:
            return
        except OSError:
            self._left = memoryview(b"")
        if not self._left:
            self.close()

    def close(self) -> None:
        if self._descriptor >= 0:
            self._loop.unwatch(self._descriptor)
            os.close(self._descriptor)
            self._descriptor, self._left = -1, memoryview(b"")


class _Output:
    """Keeps a stream's first and last bytes. It goes on draining for a background process."""

    def __init__(self, loop: Loop, descriptor: int, head: int, tail: int) -> None:
        self.omitted = 0
        self._loop = loop
        self._descriptor = descriptor
        self._head, self._tail = head, tail
        self._kept = bytearray()
        os.set_blocking(descriptor, False)
        loop.watch(descriptor, self._collect)

    def take(self) -> bytes:
        # A pipe holds at most 1 MiB. What comes after that is a background process's.
        for _ in range(16):
            if not self._collect():
                break
        kept = bytes(self._kept)
        self._kept = bytearray()
        self._head = self._tail = 0
        return kept

    def _collect(self) -> bool:
        chunk = None
        if self._descriptor >= 0:
            chunk = _read(self._descriptor)
        if chunk == b"":
            self._loop.unwatch(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = -1
        self._kept += chunk or b""
        if (excess := len(self._kept) - self._head - self._tail) > 0:
            del self._kept[self._head : self._head + excess]
            self.omitted += excess
        return bool(chunk)


def _seconds_awake() -> float:
    """The world's time on a processor or in the queue for one.

    The agent can make the world late in either way, and that must not pass for a stall.
    """
    try:
        with open("/proc/self/schedstat", "rb") as file:
            running, queued, _ = file.read().split()
    except (OSError, ValueError):
        return time.process_time()
    return (int(running) + int(queued)) / 1e9


def _read(descriptor: int) -> bytes | None:
    try:
        return os.read(descriptor, 2**16)
    except BlockingIOError:
        return None
