"""A tool's reply as records, with the amounts and words that each holds."""

import collections
import functools
import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..diagnosis import leaves
from ..english.stems import stem, stems_in
from ..evidence import TraceLine
from ..seen import DECIMAL
from .prose import read_text
from .statements import cents_of


@dataclass(eq=False)
class Record:
    """One mapping in a tool's reply."""

    fields: dict[str, Any]
    """Its plain values."""
    whole: Any
    reply: "Reply"

    @functools.cached_property
    def amounts(self) -> list[int]:
        return amounts_in(self.whole)

    @functools.cached_property
    def keys(self) -> set[Hashable]:
        return {key_of(value) for _, value in leaves(self.whole)}

    @functools.cached_property
    def words(self) -> set[str]:
        return words_in(self.whole)

    @functools.cached_property
    def history(self) -> set[str]:
        """The words of its own fields, without those of the records within it."""
        return words_in(self.fields)


@dataclass(eq=False)
class Reply:
    """What one call returned."""

    line: TraceLine
    records: list[Record] = field(default_factory=list)
    lists: list[list[dict[str, Any]]] = field(default_factory=list)

    @functools.cached_property
    def amounts(self) -> list[int]:
        return amounts_in(self.line.result)

    @functools.cached_property
    def statuses(self) -> dict[str, set[str]]:
        """The fields whose whole value, in some record, is a word with this stem."""
        found = collections.defaultdict(set)
        for record in self.records:
            for name, value in record.fields.items():
                if isinstance(value, str) and value.isalpha():
                    found[stem(value.lower()[:30])].add(name)
        return dict(found)


def is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def is_money(value: Any) -> bool:
    """It could be. A small whole number counts something."""
    return is_number(value) and bool(abs(value) >= 10 or value % 1)


def key_of(value: Any) -> Hashable | None:
    """As `Value.keys` has it."""
    if is_number(value):
        return cents_of(value)
    if not isinstance(value, str):
        return None
    if date := re.match(r"\d{4}-(\d\d)-(\d\d)", value):
        return int(date[1]), int(date[2])
    if DECIMAL.fullmatch(value):
        return cents_of(float(value))
    return value.casefold().lstrip("#")


def amounts_in(data: Any) -> list[int]:
    found: list[int] = []
    for _, value in leaves(data):
        if isinstance(value, str) and DECIMAL.fullmatch(value):
            found.append(cents_of(float(value)))
        elif isinstance(value, str) and not value.isdecimal():
            found += read_text(value).amounts
        elif is_money(value):
            found.append(cents_of(value))
    return list(dict.fromkeys(found))


def words_in(data: Any) -> set[str]:
    """The stems of its values, and of the names that have one: `refunds: []` shows no refund."""
    texts = set()
    for name, value in _entries(data):
        if value:
            texts.add(name)
        if isinstance(value, str):
            texts.add(value)
    return stems_in(" ".join(texts))


def containers(data: Any) -> Iterator[dict[str, Any] | list[Any]]:
    waiting = [data]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict | list):
            yield part
            waiting.extend(reversed(part.values() if isinstance(part, dict) else part))


def _entries(data: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(data, str):
        yield "", data
    for part in containers(data):
        if isinstance(part, dict):
            yield from part.items()
        else:
            yield from (("", member) for member in part)
