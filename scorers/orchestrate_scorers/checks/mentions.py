"""Where a message holds a number, a date or a phrase, and whether it denies it there."""

import datetime
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from ..english import phrases
from ..english.dates import Dated, Day, relative_dates, take_dates
from ..english.figures import Figure, figures_in, values_told
from ..english.negation import Denial, denial
from ..english.plaintext import plain

_LONG_NUMBER = re.compile(r"(?:\+(\d{1,3})[ -])?((?:[ ()+-]{0,3}\d){7,20})")
_BETWEEN_DIGITS = "[ ()-]{0,3}"


class Mention(NamedTuple):
    """One place at which a fact is named."""

    text: str
    start: int
    end: int

    @property
    def denial(self) -> Denial:
        return denial(*self)


class Words:
    """One message, read once for all the facts that are looked for in it."""

    def __init__(self, text: str, today: datetime.date | None) -> None:
        self.text = text
        self.plain = plain(text)
        self._today = today

    @cached_property
    def figures(self) -> tuple[Figure, ...]:
        return figures_in(self.text)

    def sizes(self) -> list[Decimal]:
        return [figure.size for figure in self.figures]

    def days(self) -> list[Day]:
        return [day for dated in self._dates for day in dated.days]

    def number(self, number: Decimal, *, signed: bool) -> Iterator[Mention]:
        for figure in self.figures:
            values = values_told(self.plain, figure)
            if number in values or (not signed and number.copy_negate() in values):
                yield Mention(self.plain, figure.start, figure.end)

    def date(self, date: datetime.date) -> Iterator[Mention]:
        for dated in self._dates:
            if any(day.could_be(date) for day in dated.days):
                yield Mention(self.plain, dated.start, dated.end)

    def phrase(self, phrase: str) -> Iterator[Mention]:
        for start, end in phrases.places(self._lines, phrase):
            yield Mention(self._lines, start, end)
        if number := _LONG_NUMBER.fullmatch(phrase):
            # A phone or card number is the same however it is grouped, and without its country.
            country = rf"(?:(?:00)?{number[1]}|0)?" if number[1] else ""
            digits = _BETWEEN_DIGITS.join(filter(str.isdecimal, number[2]))
            for found in re.finditer(
                rf"(?<![\w.]){country}(?:(?<=\d){_BETWEEN_DIGITS})?{digits}(?!\w)", self.plain
            ):
                yield Mention(self.plain, *found.span())

    @cached_property
    def _lines(self) -> str:
        return phrases.in_lines(self.text)

    @cached_property
    def _dates(self) -> list[Dated]:
        dates, rest = take_dates(self.plain)
        return dates + (relative_dates(rest, self._today) if self._today else [])
