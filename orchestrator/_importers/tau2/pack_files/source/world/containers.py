"""A dict and a list that note which records they hand out, so that only those need comparing."""

from collections.abc import Iterator
from typing import Any


class WatchedDict(dict[Any, Any]):
    """Behaves as the dict that it replaces. `touched` has the keys that were used."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.touched: set[Any] = set()

    def __iter__(self) -> Iterator[Any]:
        # With this defined, dict(watched) and {**watched} go through __getitem__.
        return dict.__iter__(self)

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


class WatchedList(list[Any]):
    """Behaves as the list that it replaces. `touched` has the items that were used, by identity."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.touched: dict[int, Any] = {}
        self.is_reshaped = False

    def __getitem__(self, at: Any) -> Any:
        found = list.__getitem__(self, at)
        for item in found if isinstance(at, slice) else [found]:
            self.touched[id(item)] = item
        return found

    def __iter__(self) -> Iterator[Any]:
        return map(self._handed_out, list.__iter__(self))

    def __reversed__(self) -> Iterator[Any]:
        return map(self._handed_out, list.__reversed__(self))

    def __add__(self, other: Any) -> Any:
        return list(self) + other

    def __radd__(self, other: Any) -> Any:
        return other + list(self)

    def copy(self) -> list[Any]:
        return list(self)

    def __reduce__(self) -> Any:
        return list, (list(self),)

    def _handed_out(self, item: Any) -> Any:
        self.touched[id(item)] = item
        return item


def _of_one_key(name: str) -> Any:
    method = getattr(dict, name)

    def watched(self: WatchedDict, key: Any, /, *args: Any) -> Any:
        result = method(self, key, *args)
        self.touched.add(key)
        return result

    return watched


def _of_any_key(name: str) -> Any:
    method = getattr(dict, name)

    def watched(self: WatchedDict, /, *args: Any, **kwargs: Any) -> Any:
        self.touched.update(dict.keys(self))
        try:
            return method(self, *args, **kwargs)
        finally:
            self.touched.update(dict.keys(self))

    return watched


def _reshaping(name: str) -> Any:
    method = getattr(list, name)

    def watched(self: WatchedList, /, *args: Any, **kwargs: Any) -> Any:
        self.is_reshaped = True
        return method(self, *args, **kwargs)

    return watched


for _name in ("__getitem__", "__setitem__", "__delitem__", "get", "pop", "setdefault"):
    setattr(WatchedDict, _name, _of_one_key(_name))
for _name in ("values", "items", "copy", "popitem", "update", "clear", "__or__", "__ior__"):
    setattr(WatchedDict, _name, _of_any_key(_name))
for _name in ("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse"):
    setattr(WatchedList, _name, _reshaping(_name))
for _name in ("__setitem__", "__delitem__", "__iadd__", "__imul__"):
    setattr(WatchedList, _name, _reshaping(_name))
