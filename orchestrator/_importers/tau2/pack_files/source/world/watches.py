"""Which records of a large collection are in view: those that the last call could have changed.

They are the ones that it touched, and the ones that any earlier call touched as it wrote, since
that may have left them sharing a part.
"""

import sys
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from .containers import WatchedDict, WatchedList

LARGE = 100
"""From this many records, a collection is watched, where a smaller one is compared whole."""


class DictWatch:
    """Of a mapping of records."""

    def __init__(self, records: dict[str, Any]) -> None:
        self.container = WatchedDict(records)
        self._touched: set[Any] = set()
        self._linked: set[Any] = set()

    def in_view(self) -> dict[str, Any] | None:
        """By id, with None for one that is not there. None if all must be compared."""
        self._touched, self.container.touched = self.container.touched, set()
        keys = sorted(self._touched | self._linked, key=str)
        records = {key: dict.get(self.container, key) for key in keys}
        for key in filter(self.container.__contains__, keys):
            if not isinstance(key, str) or not isinstance(records[key], BaseModel | dict):
                return None
        return records

    def link_touched(self) -> None:
        self._linked |= self._touched


class ListWatch:
    """Of a list of records. It is compared whole once, and whenever an item comes, goes or moves."""

    def __init__(self, records: list[Any]) -> None:
        self.container = WatchedList(records)
        self._touched: dict[int, Any] = {}
        self._linked: dict[int, Any] = {}
        self._known: dict[int, tuple[str, Any, Any]] = {}
        """For each item: its id, the field that gave that, and the item."""

    def in_view(self) -> dict[str, Any] | None:
        self._touched, self.container.touched = self.container.touched, {}
        # The lengths also differ where one object stands in the list twice.
        if self.container.is_reshaped or len(self._known) != len(self.container):
            return None
        records = {}
        for identity in {**self._linked, **self._touched}:
            if identity in self._known:
                key, first_field, item = self._known[identity]
                if _first_field(item) != first_field:
                    return None
                records[key] = item
        return records

    def seen_whole(self, ids: list[str]) -> None:
        items = list(list.__iter__(self.container))
        if self._known:
            self._touched |= {id(item): item for item in items if id(item) not in self._known}
        pairs = zip(ids, items, strict=False)
        self._known = {id(item): (key, _first_field(item), item) for key, item in pairs}
        self.container.is_reshaped = False

    def link_touched(self) -> None:
        self._linked |= self._touched


def watch_of(value: Any) -> DictWatch | ListWatch | None:
    if type(value) is dict and len(value) >= LARGE and set(map(type, value)) == {str}:
        return None if _any_is_shared(value.values()) else DictWatch(value)
    if type(value) is list and len(value) >= LARGE:
        return None if _any_is_shared(value) else ListWatch(value)
    return None


def _any_is_shared(records: Iterable[Any]) -> bool:
    """Whoever else holds a record could change it unseen."""
    return max(map(sys.getrefcount, records)) > max(map(sys.getrefcount, [object()]))


def _first_field(item: Any) -> Any:
    fields = item if isinstance(item, dict) else getattr(item, "__dict__", {})
    return next(iter(fields.items()), None)
