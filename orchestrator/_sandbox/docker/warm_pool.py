"""Containers that start before their episodes do, while Inspect loads or the model thinks.

A spare is as fresh as any other container: it has been told nothing, and serves one episode.
"""

import collections
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar


class Spare(Protocol):
    @property
    def is_lost(self) -> bool: ...

    def abandon(self) -> None: ...


T = TypeVar("T", bound=Spare)


class WarmPool(Generic[T]):
    def __init__(self, begin: Callable[[], T], episodes: int, at_once: int) -> None:
        """One for each of the first episodes, and from then on one for every eight in flight."""
        self._begin, self._to_come, self._kept = begin, episodes, at_once // 8
        self._waiting: collections.deque[T] = collections.deque()
        self._fill(at_once)

    def take(self) -> T | None:
        # What befell a spare as it waited must not cost an episode one of its attempts.
        while self._waiting and self._waiting[0].is_lost:
            self._waiting.popleft().abandon()
        if not self._waiting and self._to_come > 0:
            self._waiting.append(self._begin())  # Ahead of those that will follow it.
        taken = self._waiting.popleft() if self._waiting else None
        self._to_come -= 1
        self._fill(self._kept)
        return taken

    def close(self) -> None:
        while self._waiting:
            self._waiting.pop().abandon()  # Last first, so that the queued never start.

    def _fill(self, count: int) -> None:
        while len(self._waiting) < min(count, self._to_come):
            self._waiting.append(self._begin())
