"""A call's values as a person knows them. A passage may name each, or put another in its place."""

import contextlib
import datetime
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

from ..argument_values import options_at
from ..diagnosis import leaves
from ..english.dates import Day, dates_in
from ..english.plaintext import cached_if_short, plain
from ..evidence import TraceLine
from .passages import Passage, marks_in
from .records import Family, Records, is_number, numbers_of

RESULT = "result."
"""Starts the name of a field of a call's reply."""
_PRICE = re.compile(r"price|charge|cost")
_MONEY = re.compile(rf"{_PRICE.pattern}|amount|refund")
_FREE = re.compile(r"\b(?:(?:for|is) free|no (?:charge|cost))\b")
_NOTHING = re.compile(
    r"\b(?:free|no|nothing|none|without|waived)\b|n't (?:\w+ )?(?:cost|pay|charge)"
)
_LABELS = r"\b(?:as|to|for|from|your|the|an?|reason)\W+"
_BARE_AMOUNT = re.compile(r"(?:it's|make it) [\d.,]+")
_CODE = re.compile(r"\d{4}|[a-z]\d\w\w|\w\w\d[a-z]")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LONGEST_MARK = 80
"""A longer text describes a record, and does not name it."""
_UNMISTAKABLE = 7
"""So many digits in a row are a code."""
_MOST_VALUES = 100
_MOST_SIBLINGS = 200
_marks = cached_if_short(marks_in)


@dataclass
class Value:
    """One value of a call. A plain one is named by all of its words, and has no rival."""

    name: str
    """The argument that holds it, or the field of the reply."""
    value: Any

    def is_named(self, passage: Passage) -> bool:
        return marks_in(str(self.value)[:_LONGEST_MARK]) <= passage.marks

    def is_rivalled(self, clause: Passage, whole: Passage) -> bool:
        """This clause of the whole gives another value of the same kind."""
        return False


@dataclass
class Amount(Value):
    """A number. Only money has rivals, and a true fee, balance or total is not one."""

    records: Records
    is_money: bool
    beside: set[Decimal]
    """The other numbers of this turn's calls."""
    total: Decimal
    """Of this turn's calls to the same tool."""

    def is_named(self, passage: Passage) -> bool:
        if not self.value:
            return bool(_NOTHING.search(passage.text)) or any(not f.size for f in passage.figures)
        if any(figure.size in (self.value, self.total) for figure in passage.figures):
            return True
        return self._is_worked_out(passage) and not any(
            self.is_rivalled(clause, passage) for _, clause in passage.clauses
        )

    def _is_worked_out(self, passage: Passage) -> bool:
        """As in "€47 each" or "€60 plus €34"."""
        parts = {figure.size for figure in passage.figures if figure.money}
        prices = [self.value]
        if passage.unit_prices:
            prices += [self.value / count for count in range(2, 10)]
        is_a_sum = any(price - part in parts - {part} for price in prices for part in parts)
        return is_a_sum or not passage.unit_prices.isdisjoint(prices)

    def is_rivalled(self, clause: Passage, whole: Passage) -> bool:
        if not self.is_money:
            return False
        is_bare = bool(_BARE_AMOUNT.fullmatch(clause.text))
        stated = [one.size for one in clause.figures if one.size and (one.money or is_bare)]
        return any(not self._accounts_for(size, whole) for size in stated)

    def is_called_free(self, passage: Passage) -> bool:
        return bool(self.value and _PRICE.search(self.name) and _FREE.search(passage.text))

    def _accounts_for(self, size: Decimal, whole: Passage) -> bool:
        if size in whole.unit_prices or size in self.beside:
            return True
        others = {abs(size - self.value), size + self.value} - {size}
        if others & (self.beside | {figure.size for figure in whole.figures}):
            return True
        return not self.records.numbers.isdisjoint({size, *others})


@dataclass
class Date(Value):
    """A date. Another is its rival unless it is today's, or that of a record in the call."""

    records: Records
    beside: list[Day] | None
    """None where the call only repeats a date that its record holds, which has no rival."""

    def is_named(self, passage: Passage) -> bool:
        return any(day.could_be(self.value) for day in passage.days)

    def is_rivalled(self, clause: Passage, whole: Passage) -> bool:
        if self.beside is None or not clause.days:
            return False
        known = {(day.month, day.day) for day in (*self.beside, *self.records.days_in_prompt)}
        return known.isdisjoint((day.month, day.day) for day in clause.days)


@dataclass
class Choice(Value):
    """One of the few words that an argument allows. "As stolen" is a rival, "may be stolen" not."""

    others: list[str]

    def is_named(self, passage: Passage) -> bool:
        words = [word for word in marks_in(self.value) if not any(word in o for o in self.others)]
        if not words:
            return super().is_named(passage)
        return any(mark.startswith(word) for word in words for mark in passage.marks)

    def is_rivalled(self, clause: Passage, whole: Passage) -> bool:
        spelt = "|".join(re.escape(plain(other.replace("_", " "))) for other in self.others)
        return bool(self.others and re.search(rf"{_LABELS}(?:{spelt})\b", clause.text))


@dataclass
class Identified(Value):
    """An id. It is named by itself, or by fields that tell its record from each sibling."""

    records: Records
    nouns: list[str]
    """What the argument calls it: "card" for `card_id`."""
    marks: set[str]
    siblings: list[set[str]]
    proper: set[str]
    """The codes and the proper names among the family's marks. They outweigh a kind or a time."""
    harmless: set[str] = field(default_factory=set)
    """The marks of the call's other records, such as the flight that is given up."""

    def is_named(self, passage: Passage) -> bool:
        hits = self.marks & passage.marks
        if not hits or any(hits <= sibling for sibling in self.siblings):
            return False
        if self._parts[1] in hits:
            return True
        clauses = [clause for _, clause in passage.clauses]
        if any(map(self._is_misquoted, clauses)):
            return False
        telling = hits.difference(*self.siblings)
        return bool(telling & self.proper) or not any(
            self._rivals(c) & self.proper for c in clauses
        )

    def is_rivalled(self, clause: Passage, whole: Passage) -> bool:
        if self._is_misquoted(clause):
            return True
        for mark in self._rivals(clause):
            # "Your current balance" does not name the current account.
            as_a_kind = rf"from (?:your )?{mark}\b|\b{mark} (?:{'|'.join(self.nouns)})"
            if ":" in mark:
                as_a_kind = rf"the \d+:|{'|'.join(self.nouns)}"
            if mark in self.proper or re.search(as_a_kind, clause.text):
                return True
        return False

    def _rivals(self, clause: Passage) -> set[str]:
        marks = clause.marks - self.marks - self.harmless
        written = " ".join(clause.sentences)
        return {
            mark
            for sibling in self.siblings
            for mark in marks & sibling
            if not (mark in self.proper and mark.isalpha()) or mark.capitalize() in written
        }

    def _is_misquoted(self, clause: Passage) -> bool:
        """It has a code of this one's shape, or last digits, that no record has."""
        noun = "|".join(self.nouns)
        codes = re.findall(rf"(?:{noun}) ending \D{{0,5}}(\d{{4}})\b", clause.text)
        prefix, code = self._parts
        if code.isdecimal() and 3 < len(code) < _UNMISTAKABLE:
            # So few digits might be anything, without the id's prefix or its noun.
            before = re.escape(prefix) or rf"(?:{noun})\D{{1,8}}"
            codes += re.findall(rf"(?<!\w){before}(\d{{{len(code)}}})\b", clause.text)
        elif len(code) > 3:
            codes += [mark for mark in clause.marks if _is_alike(mark, code)]
        return any(code not in self.marks and not self.records.has_shown(code) for code in codes)

    @cached_property
    def _parts(self) -> tuple[str, str]:
        """ "py-" and "59809". An id with no digit has no code."""
        key = plain(self.value)
        code = re.split(r"[\W_]", key)[-1]
        return (key.removesuffix(code), code) if re.search(r"\d", code) else (key, "")


def _is_alike(mark: str, code: str) -> bool:
    return len(mark) == len(code) and all(
        one.isdigit() == other.isdigit() for one, other in zip(mark, code, strict=True)
    )


class Values:
    """The values of one call."""

    def __init__(
        self,
        call: TraceLine,
        turn: Sequence[TraceLine],
        schema: Mapping[str, Any],
        records: Records,
    ) -> None:
        self._call, self._turn, self._schema, self._records = call, turn, schema, records
        given = call.args if isinstance(call.args, dict) else {}
        found = ((name, *leaf) for name, value in given.items() for leaf in leaves({name: value}))
        self._leaves = list(itertools.islice(found, _MOST_VALUES))
        self._ids = [value for _, _, value in self._leaves if isinstance(value, str)]
        self._own = [record for key in self._ids if (record := records.stored(key))]
        held = [value for record in self._own for value in record.values()]
        self._linked = {key: record for key in held if (record := records.stored(key))}

    def of_arguments(self) -> Iterator[Value]:
        for name, leaf, value in self._leaves:
            if is_number(value):
                is_money = isinstance(value, float) or bool(_MONEY.search(leaf))
                yield self._amount(name, value, is_money)
            elif isinstance(value, str) and value.strip():
                yield self._text(name, leaf, value)

    def implied(self) -> Iterator[Value]:
        """What no argument spells out: the date of a chosen record, and the price paid."""
        for record in self._own:
            if date := _date(record.get("date")):
                yield self._on("date", date)
        is_priced = any(_MONEY.search(leaf) for _, leaf, _ in self._leaves)
        if isinstance(self._call.result, dict) and not is_priced:
            for name, value in self._call.result.items():
                if _MONEY.search(name) and is_number(value):
                    yield self._amount(RESULT + name, value, is_money=True)

    def of_result(self, name: str) -> list[Value] | None:
        """None if the reply has no such field. Where it was lost, the records stand in for it."""
        sources = [self._call.result]
        if self._call.error is not None:
            sources = [*(change.get("value") for change in self._call.diff), *self._own]
        for source in sources:
            value = source
            for key in name.removeprefix(RESULT).split("."):
                value = value.get(key, ...) if isinstance(value, dict) else ...
            if is_number(value) and value:
                return [self._amount(name, value, bool(_MONEY.search(name)))]
            if isinstance(value, str) and value.strip():
                return [self._text(name, name, value)]
            if value is not ...:
                return []
        return None if self._call.error is None else []

    def _amount(self, name: str, value: float, is_money: bool) -> Amount:
        [size] = numbers_of(value)
        beside = set(numbers_of([[line.args, line.result] for line in self._turn]))
        alike = [line.args for line in self._turn if line.tool == self._call.tool and line.diff]
        # Sending the same twice does not make the request one for double.
        distinct = {repr(args): args.get(name) for args in alike if isinstance(args, dict)}
        total = sum(numbers_of(list(distinct.values())), Decimal()) or size
        return Amount(name, size, self._records, is_money, beside, total)

    def _on(self, name: str, date: datetime.date) -> Date:
        given = [line.args for line in self._turn]
        texts = {value for _, value in leaves([given, self._own, self._linked])}
        dated = [text for text in texts if _date(text)]
        return Date(name, date, self._records, dates_in(" ; ".join(text[:10] for text in dated)))

    def _text(self, name: str, leaf: str, value: str) -> Value:
        if date := _date(value):
            if self._is_held(value):
                return Date(name, date, self._records, beside=None)
            return self._on(name, date)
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
            nouns=re.findall("[a-z]{4,}", leaf.casefold()) or [re.escape(leaf)],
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


def _labels(key: str, record: Any) -> str:
    fields = record.values() if isinstance(record, dict) else [record]
    texts = [text for text in (key, *fields) if isinstance(text, str)]
    return " ; ".join(text for text in texts if len(text) <= _LONGEST_MARK)


def _date(value: Any) -> datetime.date | None:
    if isinstance(value, str) and _ISO_DATE.match(value):
        with contextlib.suppress(ValueError):
            return datetime.date.fromisoformat(value[:10])
    return None
