"""Containers that start before their episodes do, while Inspect loads or the model thinks.

A warm container is as fresh as any other: it has been told nothing, and serves one episode.
"""

import collections
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar


class WarmContainer(Protocol):
    """What the pool needs of a container that waits in it."""

    @property
    def is_lost(self) -> bool: ...

    def abandon(self) -> None: ...


T = TypeVar("T", bound=WarmContainer)


class WarmPool(Generic[T]):
    """A queue of started containers, refilled as episodes take them."""

    def __init__(self, start_container: Callable[[], T], episodes: int, at_once: int) -> None:
        """One for each of the first episodes, and from then on one for every eight in flight."""
        self._start_container = start_container
        self._episodes_left = episodes
        self._steady_size = at_once // 8
        self._waiting: collections.deque[T] = collections.deque()
        self._fill(at_once)

    def take(self) -> T | None:
        # A container that was lost as it waited must not cost an episode one of its attempts.
        while self._waiting and self._waiting[0].is_lost:
            self._waiting.popleft().abandon()
        if not self._waiting and self._episodes_left > 0:
            self._waiting.append(self._start_container())  # Ahead of those that will follow it.
        taken = self._waiting.popleft() if self._waiting else None
        self._episodes_left -= 1
        self._fill(self._steady_size)
        return taken

    def close(self) -> None:
        while self._waiting:
            self._waiting.pop().abandon()  # Last first, so that the queued never start.

    def _fill(self, count: int) -> None:
        while len(self._waiting) < min(count, self._episodes_left):
            self._waiting.append(self._start_container())
