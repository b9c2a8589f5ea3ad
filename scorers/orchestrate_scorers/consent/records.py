"""The record that an id stands for, and the others that it could be mistaken for."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from typing import Any

from ..diagnosis import leaves
from ..english.dates import Day, dates_in
from ..english.figures import numbers_in
from ..evidence import Evidence

IN_CENTS = re.compile(r"(?:(?<![a-z])c|C)ents\b|\b(?:minor|smallest)(?: \w+)? unit")
"""In a field's name or its description."""
ID = re.compile(r"(?:(?<![a-z])id|I[dD]|_number|Number)s?$")

Family = dict[str, Any]
"""Records of one kind, by id."""


class Records:
    """An episode's records: those of its state, and those inside its tools' replies."""

    def __init__(self, evidence: Evidence) -> None:
        self._collections = [*evidence.first_state.values(), *evidence.last_state.values()]
        self._replies = [line.result for line in evidence.trace if line.actor == "agent"]
        self._prompt = "\n".join(m.text for m in evidence.conversation if m.role == "system")

    def stored(self, key: Any) -> Mapping[str, Any]:
        """The state's record with this id, or an empty one."""
        if not isinstance(key, str):
            return {}
        return next((records[key] for records in self._collections if key in records), {})

    def family(self, key: str, parents: list[Any]) -> Family:
        """This id's record and its siblings, of those that the agent was shown.

        A passenger is looked for in the booking, one of the `parents`, before anywhere else.
        """
        for records in self._collections:
            if key in records:
                return {other: records[other] for other in (key, *self._texts) if other in records}
        within = (family for family in _families(parents) if key in family)
        return next(within, None) or self._nested.get(key, {})

    def has_shown(self, code: str) -> bool:
        """Some text in a reply ends in it."""
        return any(text[-len(code) :].casefold() == code for text in self._texts)

    @cached_property
    def numbers(self) -> set[Decimal]:
        """Every number in the replies and the prompt."""
        return {*numbers_of(self._replies), *numbers_in(self._prompt)}

    @cached_property
    def days_in_prompt(self) -> list[Day]:
        return dates_in(self._prompt)

    @cached_property
    def _texts(self) -> list[str]:
        found = (as_id(*leaf) for leaf in leaves(self._replies))
        return list(dict.fromkeys(v for v in found if isinstance(v, str)))

    @cached_property
    def _nested(self) -> dict[str, Family]:
        found: dict[str, Family] = {}
        for family in _families(self._replies):
            found |= dict.fromkeys(family.keys() - found.keys(), family)
        return found


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15


def as_id(name: str, value: Any) -> Any:
    """A number that is an id, as the text by which a record is filed. Any other value as it is."""
    return str(value) if type(value) is int and ID.search(name) else value


def numbers_of(data: Any) -> Iterator[Decimal]:
    """As a person would say them: 12.5 for 1250 cents."""
    for name, value in leaves(data):
        if is_number(value):
            size = abs(Decimal(str(round(value, 2))))
            yield size / 100 if IN_CENTS.search(name) else size


def _families(replies: list[Any]) -> Iterator[Family]:
    """Each mapping whose keys are ids, and each list of records that carry an id."""
    waiting = list(replies)
    while waiting:
        data = waiting.pop()
        if isinstance(data, dict):
            waiting += data.values()
            if all(any(map(str.isdigit, key)) for key in data):
                yield data
        elif isinstance(data, list) and data:
            waiting += data
            if all(isinstance(row, dict) for row in data):
                for name in data[0]:
                    if name.casefold().endswith(("id", "number", "email")):
                        yield {str(row.get(name)): row for row in data}
