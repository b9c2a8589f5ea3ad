"""The dates that a text states."""

import datetime
import functools
import re
from typing import NamedTuple

from . import locales
from .plaintext import plain
from .spelt import ORDINALS

NTH = "(?:st|nd|rd|th)"
_DAY = rf"(?P<day>[0-3]?\d|{'|'.join(ORDINALS)})(?:{NTH}|er)?(?![a-z\d]|[.:]\d|,\d{{3}}(?!\d))"
_YEAR = r"(?:\.?(?:, ?|[ -]| of | de )(?P<year>(?:19|20)\d\d)(?!\d|\.\d))?"
_START = r"(?<![a-z\d$¥€£])(?<![a-z\d][-/])(?<!\d[.,:])"
_IN_DIGITS = (
    rf"{_START}(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d|-\d)",
    rf"{_START}(?P<either>\d\d?)[-/.](?P<other>\d\d?)[-/.](?P<year>\d{{4}}|\d\d)(?!\d|-\d)",
    rf"{_START}(?P<either>\d\d?)/(?P<other>\d\d?)(?![a-z\d]|[/.]\d)",
    r"(?<!\d)(?:(?P<year>\d{4}) ?年 ?)?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]",
)
_MAY_AS_VERB = r"may (?:be|not|take|apply|have)\b"
_NEARBY = {"yesterday": -1, "tomorrow": 1}
_MONTHS_AWAY = {"last": -1, "this": 0, "next": 1}
_RELATIVE = re.compile(
    rf"\b(?P<nearby>{'|'.join(_NEARBY)})\b|\bthe (?P<day>[0-3]?\d){NTH}\b"
    rf"(?: of (?P<month>{'|'.join(_MONTHS_AWAY)}) month|(?! (?:\w+ )?day| of))"
)


class Day(NamedTuple):
    """A date as a text gives it, which may be without its year."""

    year: int | None
    month: int
    day: int

    def could_be(self, date: datetime.date) -> bool:
        return (self.month, self.day) == (date.month, date.day) and self.year in (None, date.year)


class Dated(NamedTuple):
    """A date's readings, and its place in the plain text. 04/10/2026 has two readings."""

    days: list[Day]
    start: int
    end: int


@functools.cache
def _patterns() -> list[re.Pattern[str]]:
    english, every = (
        rf"(?P<month>{'|'.join(names)})(?![a-z])"
        for names in (locales.english_months(), locales.months())
    )
    month_first = rf"(?<![a-z]){english}\.? (?:the )?{_DAY}{_YEAR}"
    day_first = (
        rf"{_START}{_DAY}(?: of | de |\. (?=\w+ \d{{4}})|[ -])(?!{_MAY_AS_VERB}){every}{_YEAR}"
    )
    return [re.compile(pattern) for pattern in (*_IN_DIGITS, month_first, day_first)]


def dates_in(text: str) -> list[Day]:
    """04/10/2026 gives both of its readings."""
    return [day for dated in take_dates(plain(text))[0] for day in dated.days]


def relative_dates(text: str, today: datetime.date) -> list[Dated]:
    """Those of a plain text that need today's date. A bare "the 30th" is the last or the next."""
    found = []
    for date in _RELATIVE.finditer(text):
        if date["nearby"]:
            near = today + datetime.timedelta(_NEARBY[date["nearby"]])
            days = [Day(near.year, near.month, near.day)]
        else:
            nth = int(date["day"])
            away = [0, 1 if nth < today.day else -1]
            if date["month"]:
                away = [_MONTHS_AWAY[date["month"]]]
            months = (divmod(today.year * 12 + today.month - 1 + each, 12) for each in away)
            days = [Day(year, month + 1, nth) for year, month in months]
        found.append(Dated(days, *date.span()))
    return found


def take_dates(text: str) -> tuple[list[Dated], str]:
    """A plain text's dates, and the text with each blotted out, so that all else keeps its place."""
    found: list[Dated] = []

    def take(date: re.Match[str]) -> str:
        part = date.groupdict()
        year = int(part["year"]) if part.get("year") else None
        if "either" in part:
            if year is not None and year < 100:
                year += 2000
            first, second = int(part["either"]), int(part["other"])
            readings = [(first, second), (second, first)]
        else:
            name, nth = part["month"], part["day"]
            month = int(name) if name.isdecimal() else locales.months()[name]
            readings = [(month, int(nth) if nth.isdecimal() else ORDINALS[nth])]
        days = [Day(year, m, d) for m, d in readings if 1 <= m <= 12 and 1 <= d <= 31]
        found.append(Dated(days, *date.span()))
        return ";" * len(date[0])

    for pattern in _patterns():
        text = pattern.sub(take, text)
    return found, text
