"""Whether a date was shown to the agent, or follows from one that was."""

import contextlib
import datetime
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ..english.dates import Day
from ..english.grammar import PERIOD
from ..seen import BY_DISTANCE
from .scene import Scene
from .shown import read_text

_NTH = re.compile(r"\b(\d\d?)[a-z]{2}\b|(?<![\d-])\d\d?(?:-| \w{2,3} )(\d\d?)\b(?![-/:])")
_COUNTS_DAYS = re.compile(rf"\b{PERIOD}|\b(?:by|until|between) _")
_NEXT_MORNING = re.compile(r"\barriv.*\d ?am\b|\+1")
_MOST_COUNTED_FROM = 60
_FEW = 10
"""Counting from more dates than this gives most of a month, so the message must call for it."""
_MOST_SPANS = 20
_LEAP_YEAR = 2000


@dataclass(frozen=True)
class Calendar:
    """The days that the agent may name in one message."""

    scene: Scene

    def has(self, day: Day) -> bool:
        if _is_among(day, self._shown) or _is_among(day, self._counted):
            return True
        # The user may have left out the month, but a known day in another year is wrong.
        return self._is_any or (
            day.day in self._nths and day._replace(year=None) not in self._shown
        )

    @cached_property
    def _shown(self) -> set[Day]:
        return _with_and_without_years(self.scene.shown.days)

    @cached_property
    def _is_any(self) -> bool:
        return any(map(BY_DISTANCE.search, self.scene.shown.user_texts))

    @cached_property
    def _nths(self) -> set[int]:
        found = (pair for text in self.scene.shown.user_texts for pair in _NTH.findall(text))
        return {int(nth or other) for nth, other in found}

    @cached_property
    def _counted(self) -> set[Day]:
        """Yesterday and tomorrow, and the ends of the periods that it knows of."""
        shown, texts = self.scene.shown, [one.text for one in self.scene.statements]
        known = [*shown.prompt_days, *list(shown.days)[-_MOST_COUNTED_FROM:]]
        days = list(_moved(shown.prompt_days, (-1, 1)))
        if any(map(_NEXT_MORNING.search, texts)):
            days += _moved(known, [1])
        timed = [text for text in texts if _COUNTS_DAYS.search(text)]
        if timed or len(known) <= _FEW:
            told = {n for text in timed for n in read_text(text).spans}
            spans = sorted(told & shown.spans or shown.spans)[:_MOST_SPANS]
            days += _moved(
                known, {sign * (n + i) for n in spans for sign in (1, -1) for i in (-1, 0, 1)}
            )
            # Working days leave out the weekends.
            working = {n + off for n in spans if n <= 30 for off in range(2 * (n // 5) + 3)}
            days += _moved(shown.prompt_days, working)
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
