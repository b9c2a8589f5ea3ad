"""Times an event loop's callbacks, to learn who keeps the others waiting.

asyncio has no hook for this, so `Handle._run` is wrapped for as long as any loop is watched,
and so is each watched loop's `call_soon_threadsafe`.
"""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import Context, ContextVar, copy_context
from typing import Any, Protocol

from .heartbeat import Heartbeat, shared_heartbeat

_QUICK_TURN_SECONDS = 0.005
"""A loop that comes round this soon keeps nobody waiting, however busy it is."""
_REST_SECONDS = 0.05
"""A loop that has had nothing to do for this long has run all that it had kept waiting."""


class Owner(Protocol):
    """One whose callbacks are told from the rest."""

    accounted: float
    """How much of the watch's `held` has been excused already, or was their own."""

    def resumes(self) -> None:
        """One of them is about to run."""


owner: ContextVar[Owner | None] = ContextVar("owner", default=None)
"""Tasks and callbacks inherit it from the code that starts them."""

_traceable: ContextVar[bool] = ContextVar("traceable")
"""False in a callback from a thread or with an empty context, and in all that it starts.

Unless it names an owner it could be anyone's, so it excuses nobody.
"""


class LoopWatch:
    """Adds up the time for which callbacks held one loop, less any stops of the process."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.held = 0.0
        self.held_before_rest = 0.0
        """`held` when the loop last had a rest. Whoever did not run before it was not kept waiting."""
        self._idle_since: float | None = None
        self._stack = contextlib.ExitStack()
        self.heartbeat: Heartbeat = self._stack.enter_context(shared_heartbeat())
        self._stack.enter_context(_threads_marked(loop))
        self.users = 0
        self._loop = loop
        self._turn_began = 0.0
        self._turn_end: asyncio.Handle | None = None
        self._timed = 0.0

    def close(self) -> None:
        self._stack.close()

    def run(self, handle: Any, run: Any) -> None:
        if handle is self._turn_end:
            self._turn_end = None
            # The loop has just polled its sockets and timers.
            if not self._loop._ready:  # type: ignore[attr-defined]
                self._idle_since = self.heartbeat.now()
            return
        began, timed_before = self.heartbeat.now(), self._timed
        if self._idle_since is not None and began - self._idle_since >= _REST_SECONDS:
            self.held_before_rest = self.held
        self._idle_since = None
        if self._turn_end is None:
            self._turn_began = began
            self._turn_end = self._loop.call_soon(_nothing)
        context = handle._context
        if not context:
            context.run(_traceable.set, False)
        if whose := context.get(owner):
            whose.resumes()
        traceable = owner in context or context.get(_traceable, True)
        try:
            run(handle)
        finally:
            ended = self.heartbeat.now()
            # Under nest_asyncio, one callback can run others.
            seconds = ended - began - (self._timed - timed_before)
            self._timed += seconds
            if traceable and ended - self._turn_began > _QUICK_TURN_SECONDS:
                self.held += seconds
                if whose:
                    whose.accounted += seconds


def unowned_context() -> Context:
    """For a timer of ours, whose waking must not look as if its owner had been kept waiting."""
    context = copy_context()
    if context.get(owner):
        context.run(owner.set, None)
    return context


def _nothing() -> None: ...


_watches: dict[asyncio.AbstractEventLoop, LoopWatch] = {}
_lock = threading.Lock()
_wrapping = contextlib.ExitStack()


@contextlib.contextmanager
def watched_loop() -> Iterator[LoopWatch]:
    """The running loop's watch, which sees callbacks from the next one on."""
    loop = asyncio.get_running_loop()
    with _lock:
        if loop not in _watches:
            watch = LoopWatch(loop)
            if not _watches:
                _wrapping.enter_context(_wrapped_handles())
            _watches[loop] = watch
        watch = _watches[loop]
        watch.users += 1
    try:
        yield watch
    finally:
        with _lock:
            watch.users -= 1
            if not watch.users:
                _watches.pop(loop).close()
            if not _watches:
                _wrapping.close()


@contextlib.contextmanager
def _threads_marked(loop: Any) -> Iterator[None]:
    """By the time that a callback runs, nothing else shows that a thread sent it."""
    plain = loop.call_soon_threadsafe

    def marking(callback: Callable[..., object], *args: Any, context: Context | None = None) -> Any:
        if context is None:
            context = copy_context()
            context.run(_traceable.set, False)
        else:
            # It may be in use, and a context can be entered by only one thread at a time.
            plain(_traceable.set, False, context=context)
        return plain(callback, *args, context=context)

    loop.call_soon_threadsafe = marking
    try:
        yield
    finally:
        if loop.call_soon_threadsafe is marking:
            loop.call_soon_threadsafe = plain


@contextlib.contextmanager
def _wrapped_handles() -> Iterator[None]:
    plain = asyncio.Handle._run

    def run(self: Any) -> None:
        if watch := _watches.get(self._loop):
            watch.run(self, plain)
        else:
            plain(self)

    asyncio.Handle._run = run  # type: ignore[method-assign]
    try:
        yield
    finally:
        # A debugger or profiler may since have wrapped it in turn.
        if asyncio.Handle._run is run:
            asyncio.Handle._run = plain  # type: ignore[method-assign]
