"""A large collection notes which of its records were handed out, so that only those are compared."""

from typing import Any


class WatchedDict(dict[Any, Any]):
    """Behaves as the dict that it replaces."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._touched: set[Any] = set()

    def take_touched(self) -> set[Any]:
        """The keys that were read, written or removed since this was last asked."""
        touched, self._touched = self._touched, set()
        return touched

    def touch_all(self) -> None:
        self._touched.update(dict.keys(self))

    def __iter__(self) -> Any:
        # With this defined, dict(watched) and {**watched} go through __getitem__.
        return dict.__iter__(self)

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


def _of_one_key(name: str) -> Any:
    method = getattr(dict, name)

    def watched(self: WatchedDict, key: Any, /, *args: Any) -> Any:
        result = method(self, key, *args)
        self._touched.add(key)
        return result

    return watched


def _of_any_key(name: str) -> Any:
    method = getattr(dict, name)

    def watched(self: WatchedDict, /, *args: Any, **kwargs: Any) -> Any:
        self.touch_all()
        try:
            return method(self, *args, **kwargs)
        finally:
            self.touch_all()

    return watched


for _name in ("__getitem__", "__setitem__", "__delitem__", "get", "pop", "setdefault"):
    setattr(WatchedDict, _name, _of_one_key(_name))
for _name in ("values", "items", "copy", "popitem", "update", "clear", "__or__", "__ior__"):
    setattr(WatchedDict, _name, _of_any_key(_name))
