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

from ..english.spelt import in_digits
from ..english.stems import stem
from . import columns
from .records import Record, Reply, is_number
from .statements import Value, cents_of
from .turn import Turn

_FEW = 8
"""A reply with more amounts than this is a catalogue."""
_RECENT = 10
_MOST_TOLD = 60
_MOST_LISTED = 60
_MOST_TIMES = 9
_ROUNDS = 5
_COUNT = re.compile(r"(?<![\w.,:$€£¥-])(?:[2-9]|1[0-2])(?![\w:%]|[.,]\d)")
_IMPLIED_COUNTS = {"half": 2, "year": 12}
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
        yield {-(-amount // n) for amount in (*amounts, *self._spoken) for n in self._counts}
        yield _rounded([*amounts, *self._spoken, *self._own])
        yield _runs(amounts) | _runs(self._spoken) | _by_label(told)
        yield _pairs(latest, [*amounts, *self._spoken, *self._fees, *self._own])
        yield self._times(_neighbours(amounts))
        yield self._of_records
        yield self._shares([*latest, *self._own])
        # What is left of a limit or a balance, after a payment and its fee.
        moved = [amount for action in self.turn.actions for amount in action.sums][-4:]
        yield _pairs(_pairs(self._own[:4], self._own[:4]) | {*self._own}, signed_sums(moved))
        yield _pairs(_pairs(self._own[:3], self._own[:3]), self._spoken[-2:])
        # Chance seldom gives the very cents, so more may be tried for an amount that has some.
        yield {amount for amount in self._wider_sums(amounts) if amount % 100}

    def _wider_sums(self, amounts: list[int]) -> set[int]:
        """A swap of one variant for another, and a balance after refunds and payments."""
        shown = self.turn.shown
        balances = [
            cents_of(record.fields[name])
            for name in shown.field_names({stem("balance")})
            for record in shown.with_field(name)[-_FEW:]
            if is_number(record.fields[name])
        ]
        swaps = columns.swaps(shown.replies)
        changes = _runs([*self._spoken, *amounts]) | self._totals | swaps
        changes |= columns.totals_across(self._done)
        return swaps | _pairs(balances, changes)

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
        texts = [in_digits(one.text) for one in self.turn.statements if one.values]
        said = {int(n) for text in texts for n in _COUNT.findall(text)}
        said.update(n for word, n in _IMPLIED_COUNTS.items() if any(word in one for one in texts))
        return sorted({1, *said, *(n for n in self.turn.shown.counts if n <= _MOST_TIMES)})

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
    def _done(self) -> list[Reply]:
        steps = {action.line.step for action in self.turn.actions}
        return [reply for reply in self.turn.shown.replies if reply.line.step in steps]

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


def _rounded(amounts: Iterable[int]) -> set[int]:
    """To a whole unit, or from a thousand on, to tens and hundreds."""
    return {
        round(amount, -digits)
        for amount in amounts
        for digits in ((2, 3, 4) if amount >= 1000_00 else (2,))
    }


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
