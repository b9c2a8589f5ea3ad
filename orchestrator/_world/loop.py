"""A small event loop. The world has no threads, since the agent can use up every process slot."""

from __future__ import annotations

import select
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Loop:
    """Calls back when a descriptor is ready or a timer is due."""

    def __init__(self) -> None:
        self._poller = select.poll()
        self._watchers: dict[int, Callable[[], object]] = {}
        self._timers: dict[object, tuple[float, Callable[[], None]]] = {}

    def watch(self, descriptor: int, ready: Callable[[], object], writing: bool = False) -> None:
        """Replaces any earlier watcher. `ready` may be called when there is nothing to do."""
        self._watchers[descriptor] = ready
        event = select.POLLOUT if writing else select.POLLIN
        self._poller.register(descriptor, event)

    def unwatch(self, descriptor: int) -> None:
        if self._watchers.pop(descriptor, None):
            self._poller.unregister(descriptor)

    def after(self, seconds: float, owner: object, due: Callable[[], None]) -> None:
        """An owner has one timer at most."""
        self._timers[owner] = (time.monotonic() + seconds, due)

    def cancel(self, owner: object) -> None:
        self._timers.pop(owner, None)

    def turn(self) -> None:
        soonest = min((when for when, _ in self._timers.values()), default=None)
        wait_ms = None
        if soonest is not None:
            wait_ms = min(max(soonest - time.monotonic(), 0), 3600) * 1000
        for descriptor, _ in self._poller.poll(wait_ms):
            if descriptor in self._watchers:
                self._watchers[descriptor]()
        for owner, timer in list(self._timers.items()):
            if timer[0] <= time.monotonic() and self._timers.get(owner) is timer:
                del self._timers[owner]
                timer[1]()
