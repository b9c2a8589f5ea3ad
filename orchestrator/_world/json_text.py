"""Reads and writes JSON as `json` does, with the same code in C.

Importing `json` itself brings `re`, `enum` and `collections`, which take as long as Python's start.
"""

from __future__ import annotations

try:
    import _json
except ImportError:  # PyPy has none.
    _json = None  # type: ignore[assignment]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

COMPACT = (",", ":")


def dumps(
    value: Any,
    *,
    separators: tuple[str, str] = (", ", ": "),
    sort_keys: bool = False,
    allow_nan: bool = True,
    ensure_ascii: bool = True,
) -> str:
    if _json is None:
        import json

        options = {"sort_keys": sort_keys, "allow_nan": allow_nan, "ensure_ascii": ensure_ascii}
        return json.dumps(value, separators=separators, **options)
    quote = _json.encode_basestring_ascii if ensure_ascii else _json.encode_basestring
    comma, colon = separators
    encode = _json.make_encoder({}, _refuse, quote, None, colon, comma, sort_keys, False, allow_nan)
    return "".join(encode(value, 0))


def _refuse(value: Any) -> NoReturn:
    raise TypeError(f"Object of type {value.__class__.__name__} is not JSON serializable")


class Reader:
    """`number` converts the text of each number that is not whole, NaN and Infinity included."""

    # The scanner reads its settings from these.
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int

    def __init__(self, number: Callable[[str], float] = float) -> None:
        self.parse_float = self.parse_constant = number
        self._scan = _json and _json.make_scanner(self)  # type: ignore[arg-type]

    def loads(self, text: str) -> Any:
        try:
            value, end = self._scan(text, 0) if self._scan else (None, -1)
            if end == len(text):
                return value
        except (StopIteration, SystemError):  # The latter, if it lacks the error's class.
            pass
        import json  # It skips outer spaces, or says what is wrong.

        return json.loads(text, parse_float=self.parse_float, parse_constant=self.parse_constant)


loads = Reader().loads
