"""Words from which a date can be worked out: "Saturday 18th", "tomorrow", "within 14 days"."""

import calendar
import datetime
import re
from collections.abc import Callable

from orchestrate_scorers.seen import NEAR_DAY

_NTH = re.compile(r"\b(\d\d?)(?:st|nd|rd|th)\b")
_SPAN = re.compile(r"\b(\d{1,3})[ -](?:\w{1,9} )?(day|night|week)s?\b", re.IGNORECASE)
_ADJACENT = re.compile(r"\bday (?:after|before)\b|\b(?:next|previous) day\b", re.IGNORECASE)
_MONTH = re.compile(
    rf"\b(?:in|during|early|late)[ -]({'|'.join(calendar.month_name[1:])})\b(?! \d\d?\b)"
)
_A_FORTNIGHT_BACK = range(-14, 0)


class DateHints:
    """Texts are searched only when a date has no plainer source, which is seldom."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._days_of_month: set[int] = set()
        self._weekdays: set[int] = set()
        self._spans: set[int] = set()
        self._months: set[str] = set()

    def add(self, text: str) -> None:
        self._texts.append(text)

    def lead_to(self, date: datetime.date, is_shown: Callable[[datetime.date], bool]) -> bool:
        """From some date that was shown, or as any day of a month that was named."""
        while self._texts:
            self._read(self._texts.pop())
        if calendar.month_name[date.month] in self._months:
            return True
        distances = {way * days for days in self._spans for way in (1, -1)}
        if date.weekday() in self._weekdays:
            distances.update(_A_FORTNIGHT_BACK)
        if date.day in self._days_of_month:
            distances.update(range(-31, 32))
        ordinals = (date.toordinal() + days for days in distances)
        possible = (one for one in ordinals if 1 <= one <= datetime.date.max.toordinal())
        return any(is_shown(datetime.date.fromordinal(one)) for one in possible)

    def _read(self, text: str) -> None:
        self._days_of_month.update(map(int, _NTH.findall(text)))
        self._weekdays.update(n for n, name in enumerate(calendar.day_name) if name in text)
        self._months.update(_MONTH.findall(text))
        for count, unit in _SPAN.findall(text):
            self._spans.add(int(count) * (7 if unit.lower() == "week" else 1))
        if _ADJACENT.search(text) or NEAR_DAY.search(text):
            self._spans.add(1)
