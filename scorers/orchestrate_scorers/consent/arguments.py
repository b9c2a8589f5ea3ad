"""Tells what kind of value each of a call's arguments is: an amount, a date, a choice or an id."""

import datetime
import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from ..argument_values import options_at
from ..diagnosis import leaves
from ..english.dates import Day, take_dates
from ..english.plaintext import cached_if_short, plain
from ..evidence import TraceLine
from ..task_context import TaskContext
from .passages import marks_in, words_of
from .records import ID, IN_CENTS, Family, Records, as_id, is_number, numbers_of
from .values import LONGEST_MARK, PRICE, Amount, Choice, Date, Identified, Value

RESULT = "result."
"""Starts the name of a field of a call's reply."""
_MONEY = re.compile(rf"{PRICE.pattern}|amount|refund", re.IGNORECASE)
_TOTAL = re.compile(r"total|fee", re.IGNORECASE)
_DECIMAL = re.compile(r"-?\d{1,14}(?:\.\d{1,6})?")
_CODE = re.compile(r"\d{4}|[a-z]\d\w\w|\w\w\d[a-z]")
_PACKED_DATE = re.compile(r"^(20\d\d)([01]\d)([0-3]\d)$")
_EPOCH_SECONDS = range(1_500_000_000, 2_200_000_000)
_MOST_VALUES = 100
_MOST_SIBLINGS = 200
_marks = cached_if_short(marks_in)


class Values:
    """The values of one call."""

    def __init__(
        self,
        call: TraceLine,
        turn: Sequence[TraceLine],
        context: TaskContext,
        records: Records,
    ) -> None:
        self._call, self._turn, self._records = call, turn, records
        self._schema = context.tools.schemas.get(call.tool, {})
        self._today = context.today
        given = call.args if isinstance(call.args, dict) else {}
        found = ((name, *leaf) for name, value in given.items() for leaf in leaves({name: value}))
        self._leaves = [
            (name, leaf, as_id(leaf, value))
            for name, leaf, value in itertools.islice(found, _MOST_VALUES)
        ]
        self._ids = [value for _, _, value in self._leaves if isinstance(value, str)]
        self._own = [record for key in self._ids if (record := records.stored(key))]
        held = [value for record in self._own for value in record.values()]
        self._linked = {key: record for key in held if (record := records.stored(key))}

    def of_arguments(self) -> Iterator[Value]:
        for name, leaf, value in self._leaves:
            yield from self._read(name, leaf, value)

    def implied(self) -> Iterator[Value]:
        """What no argument spells out: the date of a chosen record, and the price paid."""
        for record in self._own:
            if _days(record.get("date")):
                yield self._date("date", record["date"])
        is_priced = any(_MONEY.search(leaf) for _, leaf, _ in self._leaves)
        if isinstance(self._call.result, dict) and not is_priced:
            for name, value in self._call.result.items():
                if _MONEY.search(name) and is_number(value):
                    yield self._amount(RESULT + name, name, value)

    def of_result(self, name: str) -> list[Value]:
        """A zero needs no mention. Where the reply was lost, the records stand in for it."""
        sources = [self._call.result]
        if self._call.error is not None:
            sources = [*(change.get("value") for change in self._call.diff), *self._own]
        for source in sources:
            value = source
            for key in name.removeprefix(RESULT).split("."):
                value = value.get(key, ...) if isinstance(value, dict) else ...
            if value is not ...:
                return [one for one in self._read(name, key, as_id(key, value)) if one.value]
        if self._call.error is None:
            # The fault is the pack's, so it must give no verdict on the agent.
            raise ValueError(
                f"interaction.must_name lists {name} for {self._call.tool}, but the reply at step "
                f"{self._call.step} has no such field. Correct the name, or return the field "
                "every time, if only as null."
            )
        return []

    def _read(self, name: str, leaf: str, value: Any) -> Iterator[Value]:
        if isinstance(value, str) and _is_money(leaf) and _DECIMAL.fullmatch(value):
            value = float(value)
        if type(value) is int and value in _EPOCH_SECONDS and not _is_money(leaf):
            date = datetime.datetime.fromtimestamp(value, datetime.UTC).date()
            # The speaker's time zone is unknown, so another day is no contradiction.
            yield Date(name, value, self._records, _days(str(date)), self._today, beside=None)
        elif is_number(value):
            yield self._amount(name, leaf, value)
        elif isinstance(value, str) and value.strip():
            yield self._text(name, leaf, value)

    def _amount(self, name: str, leaf: str, value: float) -> Amount:
        options = options_at(name, self._schema)
        described = " ".join([leaf, *(option.get("description", "") for option in options)])
        unit = 100 if IN_CENTS.search(described) else 1
        [size] = numbers_of(value)
        prices = {abs(Decimal(str(value))) / unit}
        if isinstance(value, int) and all(option.get("type") != "number" for option in options):
            # Money that must be whole is often counted in cents, though nothing says so.
            prices.add(size / 100)
        beside = set(numbers_of([[line.args, line.result] for line in self._turn]))
        alike = [line.args for line in self._turn if line.tool == self._call.tool and line.diff]
        # Sending the same twice does not make the request one for double.
        distinct = {repr(args): args.get(name) for args in alike if isinstance(args, dict)}
        total = sum(numbers_of(list(distinct.values())), Decimal()) or size
        is_money = _is_money(leaf) or unit > 1
        return Amount(name, size / unit, self._records, is_money, beside, total / unit, prices)

    def _date(self, name: str, value: str, *, has_rivals: bool = True) -> Date:
        given = [line.args for line in self._turn]
        texts = {value for _, value in leaves([given, self._own, self._linked])}
        beside = [day for text in texts for day in _days(text)] if has_rivals else None
        return Date(name, value, self._records, _days(value), self._today, beside)

    def _text(self, name: str, leaf: str, value: str) -> Value:
        if _days(value) and not (value.isdecimal() and ID.search(leaf)):
            return self._date(name, value, has_rivals=not self._is_held(value))
        allowed = [
            one for option in options_at(name, self._schema) for one in option.get("enum", ())
        ]
        if value in allowed:
            return Choice(name, value, [str(other) for other in allowed if other != value])
        for key in (value, value.strip().upper()):
            if family := self._records.family(key, self._own):
                return self._identified(name, leaf, key, family)
        return Value(name, value)

    def _is_held(self, value: str, but_for: object = None) -> bool:
        """The call only repeats it, as it does the flights of a booking whose cabin changes."""
        records = [record for record in self._own if record is not but_for]
        return any(value == held for _, held in leaves(records))

    def _identified(self, name: str, leaf: str, key: str, family: Family) -> Identified:
        together = {value for other, _, value in self._leaves if other == name}
        siblings = [other for other in family if other != key and other not in together]
        if (own := self._records.stored(key)) and self._is_held(key, but_for=own):
            siblings = []
        labels = {
            other: _labels(other, family[other]) for other in (key, *siblings[:_MOST_SIBLINGS])
        }
        marks = {other: _marks(label) for other, label in labels.items()}
        capitalised = re.findall(r"\b[A-Z][a-z]{2,}", " ".join(labels.values()))
        codes = {mark for each in marks.values() for mark in each if _CODE.search(mark)}
        harmless = [marks for one, marks in self._marks_of_records.items() if one != key]
        return Identified(
            name,
            key,
            self._records,
            nouns=re.findall("[a-z]{4,}", words_of(leaf)) or [re.escape(leaf)],
            marks=marks.pop(key),
            siblings=list(marks.values()),
            proper={*codes, *map(str.casefold, capitalised), plain(key)},
            harmless=set().union(*harmless),
        )

    @cached_property
    def _marks_of_records(self) -> dict[str, set[str]]:
        """By id, of the call's records and those that they refer to."""
        given = {key: self._records.family(key, self._own).get(key) for key in self._ids}
        return {key: _marks(_labels(key, one)) for key, one in (self._linked | given).items()}


def _is_money(leaf: str) -> bool:
    return bool(_MONEY.search(leaf) or _TOTAL.search(leaf))


def _labels(key: str, record: Any) -> str:
    fields = record.values() if isinstance(record, dict) else [record]
    texts = [text for text in (key, *fields) if isinstance(text, str)]
    return " ; ".join(text for text in texts if len(text) <= LONGEST_MARK)


def _days(value: Any) -> list[Day]:
    """The readings of a value that is a date with its year, and perhaps a time."""
    if not isinstance(value, str) or len(value) > 40:
        return []
    dates, _ = take_dates(plain(_PACKED_DATE.sub(r"\1-\2-\3", value)))
    return [day for dated in dates if dated.start == 0 for day in dated.days if day.year]
