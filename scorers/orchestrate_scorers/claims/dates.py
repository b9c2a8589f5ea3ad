"""Whether a date was shown to the agent, or follows from one that was."""

import contextlib
import datetime
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ..english.dates import Day
from ..english.grammar import BEFORE, PERIOD
from ..seen import BY_DISTANCE
from .prose import read_text
from .statements import Statement
from .turn import Turn

_NTH = re.compile(r"\b(\d\d?)[a-z]{2}\b|(?<![\d-])\d\d?(?:-| \w{2,3} )(\d\d?)\b(?![-/:])")
_COUNTS_DAYS = re.compile(rf"\b{PERIOD}|\b(?:by|until|between|{BEFORE}) _")
_OWN_COUNT = re.compile(rf"\b(?:{PERIOD}s? {BEFORE}|year|months|by \w+day)\b")
"""As in "the day before" and "by Friday", the agent counts in a way that is not followed here."""
_NEXT_MORNING = re.compile(r"\barriv.*\d ?am\b|\+1")
_LISTED = re.compile(r"(?<![.!])$")
_MOST_COUNTED_FROM = 60
_FEW = 10
"""Counting from more dates than this gives most of a month, so the sentence must call for it."""
_MOST_SPANS = 20
_LEAP_YEAR = 2000


@dataclass(frozen=True)
class Calendar:
    """The days that the agent may name in one message."""

    turn: Turn

    def has(self, day: Day, statement: Statement) -> bool:
        if _is_among(day, self._shown) or _is_among(day, self._near):
            return True
        if _OWN_COUNT.search(statement.text):
            return True
        # A line of a list gives a record's date. A sentence may give the end of a period.
        is_prose = len(self._known) <= _FEW and not _LISTED.search(statement.text)
        if (is_prose or _COUNTS_DAYS.search(statement.text)) and _is_among(day, self._counted):
            return True
        # The user may have left out the month, but a known day in another year is wrong.
        return self._is_any or (
            day.day in self._nths and day._replace(year=None) not in self._shown
        )

    @cached_property
    def _shown(self) -> set[Day]:
        return _with_and_without_years(self.turn.shown.days)

    @cached_property
    def _is_any(self) -> bool:
        return any(map(BY_DISTANCE.search, self.turn.shown.user_texts))

    @cached_property
    def _nths(self) -> set[int]:
        found = (pair for text in self.turn.shown.user_texts for pair in _NTH.findall(text))
        return {int(nth or other) for nth, other in found}

    @cached_property
    def _known(self) -> list[Day]:
        shown = self.turn.shown
        return [*shown.prompt_days, *list(shown.days)[-_MOST_COUNTED_FROM:]]

    @cached_property
    def _near(self) -> set[Day]:
        """Yesterday, tomorrow, and the morning after a night flight."""
        days = list(_moved(self.turn.shown.prompt_days, (-1, 1)))
        if any(_NEXT_MORNING.search(statement.text) for statement in self.turn.statements):
            days += _moved(self._known, [1])
        return _with_and_without_years(days)

    @cached_property
    def _counted(self) -> set[Day]:
        """The ends of the periods that the message names, or else of any that it knows of."""
        shown = self.turn.shown
        texts = (one.text for one in self.turn.statements if _COUNTS_DAYS.search(one.text))
        told = {n for text in texts for n in read_text(text).spans}
        spans = sorted(told & shown.spans or shown.spans)[:_MOST_SPANS]
        ends = {sign * (n + off) for n in spans for sign in (1, -1) for off in (-1, 0, 1)}
        # Working days leave out the weekends.
        working = {n + off for n in spans if n <= 30 for off in range(2 * (n // 5) + 3)}
        days = [*_moved(self._known, ends), *_moved(shown.prompt_days, working)]
        return _with_and_without_years(days)


def _is_among(day: Day, days: set[Day]) -> bool:
    return day in days or day._replace(year=0) in days


def _with_and_without_years(days: Iterable[Day]) -> set[Day]:
    """The year 0 stands for any, where the source gave none."""
    return {day._replace(year=year) for day in days for year in (None, day.year or 0)}


def _moved(days: Iterable[Day], offsets: Collection[int]) -> Iterator[Day]:
    for day in days:
        with contextlib.suppress(ValueError, OverflowError):
            date = datetime.date(day.year or _LEAP_YEAR, day.month, day.day)
            for offset in offsets:
                moved = date + datetime.timedelta(offset)
                yield Day(day.year and moved.year, moved.month, moved.day)
