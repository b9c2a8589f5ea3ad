"""A call's values as a person knows them. A passage may name each, or put another in its place."""

import datetime
import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

from ..english.dates import Day, relative_dates
from ..english.grammar import AN
from ..english.plaintext import plain
from .passages import Passage, marks_in
from .records import Records

PRICE = re.compile(r"price|charge|cost")
_FREE = re.compile(r"\b(?:(?:for|is) free|no (?:charge|cost))\b")
_NOTHING = re.compile(
    r"\b(?:free|no|nothing|none|without|waived)\b|n't (?:\w+ )?(?:cost|pay|charge)"
)
_LABELS = r"\b(?:as|to|for|from|your|the|an?|reason)\W+"
_ONE = re.compile(rf"\b(?:{AN}|one)\b")
_BARE_AMOUNT = re.compile(r"(?:it's|make it) [\d.,]+")
LONGEST_MARK = 80
"""A longer text describes a record, and does not name it."""
_UNMISTAKABLE = 7
"""So many digits in a row are a code."""


@dataclass
class Value:
    """One value of a call. A plain one is named by all of its words, and has no rival."""

    name: str
    """The argument that holds it, or the field of the reply."""
    value: Any

    def is_named(self, passage: Passage) -> bool:
        # A file goes by its own name, and "production" names `prod`.
        text = re.sub(r"^[.~]*/.*/(?=.)", "", str(self.value)[:1000])[:LONGEST_MARK]
        return all(
            len(word) > 3 and word.isalpha() and re.search(rf"\b{word}", passage.text)
            for word in marks_in(text) - passage.marks
        )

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
    prices: set[Decimal]
    """The other sums of money that it may stand for: unrounded, or as cents."""

    def is_named(self, passage: Passage) -> bool:
        if not self.value:
            return bool(_NOTHING.search(passage.text)) or any(not f.size for f in passage.figures)
        if any(figure.size in (self.value, self.total) for figure in passage.figures):
            return True
        if any(figure.money and figure.size in self.prices for figure in passage.figures):
            return True
        if self.value == 1 and not self.is_money:
            return bool(_ONE.search(passage.text))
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
        return bool(
            self.value and PRICE.search(self.name.casefold()) and _FREE.search(passage.text)
        )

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
    readings: list[Day]
    """05/03/2026 has two."""
    today: datetime.date | None
    beside: list[Day] | None
    """None where the call only repeats a date that its record holds, which has no rival."""

    def is_named(self, passage: Passage) -> bool:
        relative = relative_dates(passage.text, self.today) if self.today else []
        days = [*passage.days, *(day for dated in relative for day in dated.days)]
        return any(day in (one, one._replace(year=None)) for day in days for one in self.readings)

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
            if mark.isdecimal():
                as_a_kind += rf"|(?:{'|'.join(self.nouns)}) #?{mark}\b"
            elif ":" in mark:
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
