"""The state hash. docs/reference/run-folder.md gives the recipe.

Each record's digest is one term of a sum, so a call rehashes only the records that it changed.
"""

from __future__ import annotations

import sys

from .json_text import COMPACT, dumps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hashlib import sha256
    from typing import Any
else:
    # hashlib loads OpenSSL, which would be a third of a container's memory.
    _BUILT_IN = "_sha2" if sys.version_info >= (3, 12) else "_sha256"
    try:
        sha256 = __import__(_BUILT_IN).sha256
    except ImportError:
        from hashlib import sha256

_MODULUS = 1 << 256


def _whole_floats_as_ints(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _whole_floats_as_ints(item) for key, item in value.items()}
    if kind is list:
        return [_whole_floats_as_ints(item) for item in value]
    if kind is float and value.is_integer():
        return int(value)
    return value


def canonical(value: Any) -> str:
    """JSON in which equal values have equal text: 299.0 is written 299."""
    return dumps(_whole_floats_as_ints(value), sort_keys=True, separators=COMPACT, allow_nan=False)


def digest(*parts: Any) -> str:
    return sha256(canonical(list(parts)).encode()).hexdigest()


def term(*parts: Any) -> int:
    return int(digest(*parts), 16)


def sum_of_terms(state: dict[str, dict[str, Any]]) -> int:
    return sum(
        term(name) + sum(term(name, key, record) for key, record in records.items())
        for name, records in state.items()
    )


def change_of_sum(name: str, key: str, old: Any, new: Any) -> int:
    """What replacing one record adds to the sum. None stands for no record."""
    change = 0
    if old is not None:
        change -= term(name, key, old)
    if new is not None:
        change += term(name, key, new)
    return change


def hash_of_sum(total: int) -> str:
    return sha256((total % _MODULUS).to_bytes(32, "big")).hexdigest()
