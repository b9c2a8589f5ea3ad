"""One event loop for all episodes of an `async def` in the caller's process.

An async client belongs to one loop, so episodes that share a client must share the loop too.
A client may serve one `evaluate()` after another, so the loop lasts as long as the process.
"""

import asyncio
import contextlib
import functools
import threading
import time
import weakref
from collections.abc import Awaitable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import structlog

from orchestrator._episode.stops import Stop

from .messages import Ended, Waited
from .seats import Connection

log = structlog.get_logger()

_TICK_SECONDS = 0.05
_WORTH_A_WARNING_SECONDS = 5
_STUCK_SECONDS = 10

_playing: ContextVar[Connection] = ContextVar("playing")


@dataclass
class _Loop:
    """A loop in a thread of its own, which knows whose each task is."""

    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.new_event_loop)
    owners: "weakref.WeakKeyDictionary[Any, Connection]" = field(
        default_factory=weakref.WeakKeyDictionary
    )
    waited: dict[Connection, float] = field(default_factory=dict)
    """For each episode in play, the seconds for which others have held the loop."""
    is_stopped: bool = False

    def __post_init__(self) -> None:
        self.loop.set_task_factory(self._task)
        threading.Thread(target=self._run, daemon=True).start()

    def holder(self) -> Connection | None:
        task = asyncio.current_task(self.loop)
        return self.owners.get(task) if task else None

    def stop(self) -> None:
        self.is_stopped = True
        self.loop.call_soon_threadsafe(self.loop.stop)

    def _task(self, loop: Any, work: Any, **options: Any) -> Any:
        task = asyncio.Task(work, loop=loop, **options)
        if owner := _playing.get(None):
            self.owners[task] = owner
        return task

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop):
            while not self.is_stopped:
                # A task that exits stops the loop. Whoever awaits that task hears of it too.
                with contextlib.suppress(SystemExit, KeyboardInterrupt):
                    self.loop.run_forever()


class SharedLoop:
    """Runs the episodes' coroutines, and keeps one's blocking off the clocks of the others."""

    def __init__(self) -> None:
        self._current = _Loop()
        self._is_needed = threading.Event()
        self._has_warned = False
        threading.Thread(target=self._watch, daemon=True).start()

    def wait_for(self, work: Awaitable[Any], connection: Connection) -> Any:
        async def caught() -> tuple[Any, BaseException | None]:
            try:
                return await work, None
            except BaseException as error:  # A task's SystemExit would stop the loop.
                return None, error

        current = self._current
        current.waited[connection] = 0
        self._is_needed.set()
        _playing.set(connection)
        outcome = asyncio.run_coroutine_threadsafe(caught(), current.loop)
        connection.closed.add_done_callback(lambda _: _forget(current, connection, outcome))
        result, error = outcome.result()
        if error:
            raise error
        return result

    def _watch(self) -> None:
        last = free_at = time.monotonic()
        while True:
            self._is_needed.clear()
            if not self._current.waited:
                self._is_needed.wait()
                last = free_at = time.monotonic()
            time.sleep(_TICK_SECONDS)
            now = time.monotonic()
            holder = self._current.holder()
            if holder:
                self._excuse_all_but(holder, now - last)
            if not (holder and holder.closed.done()):
                free_at = now
            elif now - free_at > _STUCK_SECONDS:
                self._replace_loop()
            last = now

    def _excuse_all_but(self, holder: Connection, seconds: float) -> None:
        waited = self._current.waited
        for connection, before in list(waited.items()):
            if connection.closed.done():
                waited.pop(connection, None)
            if connection is holder or connection not in waited:
                continue
            waited[connection] = total = before + seconds
            connection.tell(Waited(seconds=total))
            if total > _WORTH_A_WARNING_SECONDS and not self._has_warned:
                self._has_warned = True
                log.warning(
                    "The agent blocks the event loop that its episodes share, which slows the run. "
                    "Write it as a plain `def`, or name its file, as agent='file.py@name'."
                )

    def _replace_loop(self) -> None:
        stuck, self._current = self._current, _Loop()
        stuck.stop()
        detail = "another episode of the agent blocked their event loop for good"
        for connection in list(stuck.waited):
            connection.tell(Ended(stop=Stop.PROVIDER_OUTAGE, detail=detail))


@functools.cache
def shared_loop(process_id: int) -> SharedLoop:
    """By the process's id, since a fork has none of its parent's threads."""
    return SharedLoop()


def _forget(loop: _Loop, connection: Connection, outcome: Any) -> None:
    loop.waited.pop(connection, None)
    with contextlib.suppress(RuntimeError):  # The loop has closed.
        outcome.cancel()
