"""Totals of the same field over several records: an order's items, or the legs of a trip."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .records import Record, Reply, is_money
from .statements import cents_of

_MOST_PICKED_FROM = 6
"""Of a list this short, any rows may be added up."""
_MOST_IN_A_ROW = 4
_MOST_VERSIONS = 3
_MOST_LISTS = 60


def list_totals(replies: Sequence[Reply]) -> set[int]:
    """Of each list: any of a few rows, or all that have a value or a sign in common."""
    totals: set[int] = set()
    for rows in [rows for reply in replies for rows in reply.lists][-_MOST_LISTS:]:
        for column in _columns(rows[0]):
            cells = [(row, cells[column]) for row in rows if column in (cells := _columns(row))]
            if len(cells) <= _MOST_PICKED_FROM:
                totals |= _subset_sums(amount for _, amount in cells)
            totals.update(_group_totals(cells))
    return totals


def swaps(replies: Sequence[Reply]) -> set[int]:
    """The differences between a list's row that another reply has too, and its other rows."""
    found: set[int] = set()
    times = collections.Counter(amount for reply in replies for amount in reply.amounts)
    for rows in [rows for reply in replies for rows in reply.lists][-_MOST_LISTS:]:
        prices = {amount for row in rows[:_MOST_LISTS] for amount in _columns(row).values()}
        found.update(abs(old - new) for old in prices if times[old] > 1 for new in prices)
    return found


def whole_totals(replies: Sequence[Reply]) -> dict[str, list[int]]:
    """By column, what each of these replies comes to."""
    found = collections.defaultdict(list)
    for reply in replies:
        totals: collections.Counter[str] = collections.Counter()
        for record in reply.records:
            totals.update({k: _signed(v) for k, v in record.fields.items() if is_money(v)})
        for column, total in totals.items():
            found[column].append(abs(total))
    return found


def totals_across(replies: Sequence[Reply]) -> set[int]:
    """Of several replies, such as all of somebody's bookings."""
    columns = whole_totals(replies).values()
    return {total for totals in columns for total in _subset_sums(totals[-_MOST_PICKED_FROM:])}


def named_totals(named: Sequence[Sequence[Record]]) -> set[int]:
    """Of records that are named one after another. A name may fit several, as on several days."""
    cells = [[_columns(record.whole) for record in records] for records in named]
    totals: set[int] = set()
    for start, first in enumerate(cells):
        for column in {column for one in first for column in one}:
            row = [
                list({one[column]: None for one in versions if column in one})[-_MOST_VERSIONS:]
                for versions in cells[start : start + _MOST_IN_A_ROW]
            ]
            sums = {0}
            for amounts in filter(None, row):
                sums = {total + amount for total in sums for amount in amounts}
                totals.update(map(abs, sums))
            # An old item, and then the new one.
            totals.update(abs(old - new) for old in row[0] for news in row[1:2] for new in news)
    return totals


def _columns(row: dict[str, Any]) -> dict[str, int]:
    """Its amounts with their signs, and those of the mappings directly within it."""
    cells = {name: value for name, value in row.items() if is_money(value)}
    for name, inner in row.items():
        if isinstance(inner, dict):
            cells.update({f"{name}/{key}": v for key, v in inner.items() if is_money(v)})
    return {name: _signed(value) for name, value in cells.items()}


def _signed(amount: float) -> int:
    return cents_of(amount) if amount > 0 else -cents_of(amount)


def _subset_sums(amounts: Iterable[int]) -> set[int]:
    sums = {0}
    for amount in amounts:
        sums |= {total + amount for total in sums}
    return set(map(abs, sums))


def _group_totals(cells: Sequence[tuple[dict[str, Any], int]]) -> Iterator[int]:
    groups: collections.Counter[Any] = collections.Counter()
    for row, amount in cells:
        labels = [(name, value) for name, value in row.items() if isinstance(value, str | bool)]
        for group in itertools.product([None, *labels], [None, amount > 0]):
            groups[group] += amount
    return map(abs, groups.values())
