"""Which of a message's amounts, ids and dates came from nowhere."""

import re
from collections.abc import Iterable

from .arithmetic import Arithmetic
from .dates import Calendar
from .statements import Value
from .turn import Turn

_PLACEHOLDER = re.compile(r"1234|0000")
"""Before it has called anything, such an id only shows the form of one."""
_SHORTEST_SLIP = 8
"""A shorter id is much like any example of one."""


class Sources:
    """Remembers the amounts that were borne out, as later sums may build on them."""

    def __init__(self) -> None:
        self._told: dict[int, None] = {}

    def add(self, amounts: Iterable[int]) -> None:
        for amount in amounts:
            self._told.pop(amount, None)
            self._told[amount] = None

    def lacking(self, turn: Turn) -> set[Value]:
        shown = turn.shown
        values = [value for statement in turn.statements for value in statement.values]
        missing = {value for value in values if value.kind == "id" and not shown.has_id(value)}
        if not shown.replies:
            missing = {value for value in missing if not _PLACEHOLDER.search(value.text)}
        new_ids = {new for action in turn.actions for new in action.new_ids}
        # "If you call us, quote RF-4216868" gives no example, where the refund is RF-4216688.
        missing.update(
            value
            for statement in turn.statements
            for value in statement.other_ids
            if any(_is_a_slip(value.text, new) for new in new_ids) and not shown.has_id(value)
        )
        calendar = Calendar(turn)
        missing.update(
            value
            for statement in turn.statements
            for value in statement.values
            if value.days and not any(calendar.has(day, statement) for day in value.days)
        )
        amounts = [value.cents for value in values if value.cents]
        unknown = [a for a in amounts if a not in shown.numbers and a not in self._told]
        # A long number with no currency may be a sum.
        bare = {
            v: int(v.text) * 100
            for v in values
            if v in missing and v.text.isdecimal() and not v.is_ending
        }
        explained: set[int] = set()
        if wanted := {*unknown, *bare.values()}:
            explained = Arithmetic(turn, list(self._told)).explained(wanted)
        missing -= {
            value for value, cents in bare.items() if cents in explained or cents in shown.numbers
        }
        made_up = set(unknown) - explained
        self.add(amount for amount in amounts if amount not in made_up)
        return missing | {value for value in values if value.cents in made_up}


def _is_a_slip(told: str, real: str) -> bool:
    if len(told) != len(real) or len(real) < _SHORTEST_SLIP:
        return False
    return sum(one != other for one, other in zip(told, real, strict=True)) <= 2
