"""Whether an amount can be worked out from those that the agent had before it.

Some sum of enough numbers gives any amount. So only the kinds of sum that a person would do are
tried, and only on the numbers in play.
"""

import collections
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from . import columns
from .shown import Record, Reply
from .statements import Value
from .turn import Turn

_FEW = 8
"""A reply with more amounts than this is a catalogue."""
_RECENT = 10
_MOST_TOLD = 60
_MOST_LISTED = 60
_MOST_TIMES = 9
_ROUNDS = 5
_COUNT = re.compile(r"(?<![\w.,:$€£¥-])[2-9](?![\w:]|[.,]\d)")
_LABEL = re.compile(r"([a-z]+)\W{1,5}$")


class _Told(NamedTuple):
    """An amount in the message, with the word before it."""

    cents: int
    label: str


@dataclass(frozen=True)
class Arithmetic:
    """The numbers that are in play in one message."""

    turn: Turn
    earlier: Sequence[int]
    """The amounts that the agent has told or moved."""

    def explained(self, wanted: Collection[int]) -> set[int]:
        unknown = set(wanted)
        # A total may come before its parts, or after them.
        for _ in range(_ROUNDS):
            left = len(unknown)
            told = [one for one in self._told if one.cents not in unknown][-_MOST_TOLD:]
            for sums in self._kinds_of_sum(told):
                unknown -= sums
                if not unknown:
                    return set(wanted)
            if len(unknown) == left:
                break
        return set(wanted) - unknown

    def _kinds_of_sum(self, told: list[_Told]) -> Iterator[set[int]]:
        amounts = [one.cents for one in told]
        latest = list(dict.fromkeys([*self._spoken[-4:], *amounts]))[-2 * _FEW :]
        yield self._times([*amounts, *self._spoken, *self._fees, *self._own, *self._totals])
        yield {amount // n for amount in (*amounts, *self._spoken) for n in self._counts}
        yield _runs(amounts) | _runs(self._spoken) | _by_label(told)
        yield _pairs(latest, [*amounts, *self._spoken, *self._fees, *self._own])
        yield self._times(_neighbours(amounts))
        yield self._of_records
        yield self._shares([*latest, *self._own])
        # What is left of a limit or a balance, after a payment and its fee.
        moved = [amount for action in self.turn.actions for amount in action.sums][-4:]
        yield _pairs(_pairs(self._own[:4], self._own[:4]) | {*self._own}, signed_sums(moved))
        yield _pairs(_pairs(self._own[:3], self._own[:3]), self._spoken[-2:])

    @cached_property
    def _of_records(self) -> set[int]:
        """Those that need nothing that the message tells."""
        prices = columns.named_totals(self._named) or set(self._listed)
        paid = [total for each in columns.whole_totals(self._small).values() for total in each[-5:]]
        differences = _pairs(prices, paid) | _pairs(self._own, [*self._own, *self._fees])
        found = self._times(prices | differences) | columns.totals_across(self._small)
        if len(self._told) <= _FEW:
            dearer = {price - old for price in prices for old in paid if price > old}
            found |= self._times(more + fee for more in dearer for fee in self._fees)
        return found

    def _times(self, amounts: Iterable[int]) -> set[int]:
        return {amount * n for amount in amounts for n in self._counts}

    def _shares(self, amounts: Iterable[int]) -> set[int]:
        rates = sorted(self.turn.shown.rates)[:_FEW]
        parts = [part for rate in rates for part in (rate, 100 - rate, 100 + rate)]
        return {int(one * part / 100) + up for one in amounts for part in parts for up in (0, 1)}

    @cached_property
    def _values(self) -> list[Value]:
        return [value for statement in self.turn.statements for value in statement.values]

    @cached_property
    def _told(self) -> list[_Told]:
        told = []
        for statement in self.turn.statements:
            for value in statement.values:
                if value.cents:
                    label = _LABEL.search(statement.text, max(0, value.start - 30), value.start)
                    told.append(_Told(value.cents, label[1] if label else ""))
        return told

    @cached_property
    def _counts(self) -> list[int]:
        said = (int(n) for one in self.turn.statements for n in _COUNT.findall(one.text))
        return sorted(n for n in {1, *self.turn.shown.counts, *said} if n <= _MOST_TIMES)

    @cached_property
    def _fees(self) -> list[int]:
        return list(self.turn.shown.prompt_amounts)[:_FEW]

    @cached_property
    def _spoken(self) -> list[int]:
        return [*list(self.turn.shown.user_amounts)[-4:], *self.earlier[-_RECENT:]]

    @cached_property
    def _small(self) -> list[Reply]:
        return [reply for reply in self.turn.shown.replies if 0 < len(reply.amounts) <= _FEW]

    @cached_property
    def _own(self) -> list[int]:
        """Of the records at hand, such as a booking or an account. The latest come first."""
        amounts = (amount for reply in reversed(self._small) for amount in reply.amounts)
        return list(dict.fromkeys(amounts))[:_FEW]

    @cached_property
    def _named(self) -> list[list[Record]]:
        """The records with a price that the actions and the message name, in order."""
        shown = self.turn.shown
        keys = [record.fields[by] for chosen in self.turn.chosen.values() for record, by in chosen]
        ids = [key.casefold() for key in dict.fromkeys(keys) if isinstance(key, str)]
        ids += [value.text for value in self._values if value.kind == "id"]
        named = ([r for r, _ in shown.holders(id_) if 0 < len(r.amounts) <= _FEW] for id_ in ids)
        return list(filter(None, named))[-_MOST_TOLD:]

    @cached_property
    def _listed(self) -> list[int]:
        replies = self.turn.shown.replies
        return [amount for reply in replies for amount in reply.amounts][-_MOST_LISTED:]

    @cached_property
    def _totals(self) -> set[int]:
        return columns.list_totals(self.turn.shown.replies)


def signed_sums(amounts: Iterable[int]) -> set[int]:
    """Each is added, taken off or left out."""
    sums = {0}
    for amount in amounts:
        sums |= {abs(total + sign * amount) for total in sums for sign in (1, -1)}
    return sums


def _pairs(some: Iterable[int], others: Collection[int]) -> set[int]:
    return {abs(a + sign * b) for a in some for b in others for sign in (1, -1)}


def _neighbours(amounts: Sequence[int]) -> set[int]:
    """Of two or three that are told in a row."""
    return {s for at in range(len(amounts)) for s in signed_sums(amounts[at : at + 3])}


def _runs(amounts: Sequence[int]) -> set[int]:
    """Of amounts in a row: their sum, every other one's, the largest less them, old less new."""
    found: set[int] = set()
    for start in range(len(amounts)):
        row = amounts[start : start + 2 * _RECENT]
        found.update(itertools.accumulate(row[:_RECENT]), itertools.accumulate(row[::2]))
        found.update(max(amounts) - part for part in itertools.accumulate(row[:4]))
        turns = itertools.accumulate(-amount if n % 2 else amount for n, amount in enumerate(row))
        found.update(abs(total) for total in itertools.islice(turns, 1, None, 2))
    return found


def _by_label(told: Sequence[_Told]) -> set[int]:
    """The total of all that are "savings", say."""
    totals: collections.Counter[str] = collections.Counter()
    for one in told:
        totals[one.label] += one.cents
    return set(totals.values())
