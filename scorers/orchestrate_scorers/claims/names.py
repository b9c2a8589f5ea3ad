"""The words by which a sentence may pick out one record among others of its kind."""

import re
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

from .records import key_of

_LONGEST = 60


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.casefold()))


class Name(NamedTuple):
    """A field's value, as it may be said."""

    value: Any
    key: Hashable
    words: frozenset[str]
    """Those that its rivals lack."""
    in_part: bool
    """Any one of them will do, as "Ada" does for "Ada Byron"."""

    @classmethod
    def apart(
        cls, values: Sequence[Any], rivals: Sequence[Any], *, loosely: bool = False
    ) -> list["Name"]:
        taken = words_of(" ".join(rival for rival in rivals if is_wording(rival)))
        return [
            cls(
                value,
                key_of(value),
                frozenset(words_of(value) - taken if is_wording(value) else ()),
                loosely or str(value).istitle(),
            )
            for value in values
        ]

    def is_in(self, words: set[str], keys: Collection[Hashable]) -> bool:
        if self.key in keys:
            return True
        if self.in_part:
            return not self.words.isdisjoint(words)
        return bool(self.words) and self.words <= words


def is_wording(value: Any) -> bool:
    """Not a code, nor a status such as "cancelled", which a sentence has as its verb."""
    return isinstance(value, str) and len(value) <= _LONGEST and not re.search(r"\d|ed$", value)
