"""Remembers what was made of each message, so that a turn works only on the new ones.

Every request holds the whole conversation, and so a long episode would take quadratic time.
"""

import contextlib
import itertools
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_current: ContextVar["History | None"] = ContextVar("history", default=None)


class History:
    """For a conversation whose messages are never changed once they have been sent."""

    def __init__(self) -> None:
        self._last: dict[Hashable, tuple[list[Any], list[Any]]] = {}
        """For each purpose, the items of the last turn and what was made of them."""

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def known(self, purpose: Hashable, items: Sequence[Any]) -> list[Any]:
        """The results for as many of the first items as are the very ones of the last turn."""
        before, results = self._last.get(purpose, ([], []))
        differing = itertools.compress(itertools.count(), map(operator.is_not, before, items))
        return results[: next(differing, len(items))]

    def keep(self, purpose: Hashable, items: Sequence[Any], results: list[Any]) -> None:
        self._last[purpose] = list(items), list(results)


def current_history() -> History | None:
    return _current.get()


def converted(convert: Callable[[T], R], items: Sequence[T], purpose: Hashable = None) -> list[R]:
    """Like `map`. Name a `purpose` if `convert` is not the same function at each turn."""
    history = current_history() or History()
    results = history.known(purpose or convert, items)
    results += map(convert, items[len(results) :])
    history.keep(purpose or convert, items, results)
    return results
