"""The numbers and dates that a text states."""

import datetime
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from .plaintext import BULLET, plain

_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|"
    "fifteen|sixteen|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split("|"))} | {
    word: 10 * n for n, word in enumerate(_TENS.split("|"), 2)
}
_TO_99 = rf"(?:(?:{_TENS})(?:[ -](?:one|two|three|four|five|six|seven|eight|nine)\b)?|{_SMALL})\b"
_TO_999 = rf"(?:(?:{_TO_99}|a) hundred\b(?:(?: and)? {_TO_99})?|{_TO_99})"
_SPELT = re.compile(rf"\b(?:(?:{_TO_999}|a) thousand\b(?:(?: and)? {_TO_999})?|{_TO_999})")
_COUNTED = re.compile(
    r"[ -](?:to |or |(?:business|working|calendar|day|week|month|year|hour|dollar|free|checked)\b)"
)

_CURRENCY = "usd|eur|gbp|cny|rmb|jpy|cad|aud|inr|chf|hkd"
_UNIT = (
    rf"{_CURRENCY}|yuan|dollars?|euros?|[kmgt]b|[kmg]bps|kg|lbs?|km|days?|hours?|hrs?|h|mins?|"
    r"minutes?|weeks?|months?|years?|x"
)
_TOKEN = re.compile(
    r"(?:(?<![^\s$¥€£])\.(?=\d))?[a-z\d]++(?:(?:[-_/]|(?<=\d)[.,:](?=\d))[a-z\d]++)*+"
)
_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,8}|[1-9]\d{0,29}|0)(?:\.\d{1,20})?|\.\d{1,20}"
_AMOUNT = re.compile(
    rf"(?:{_CURRENCY})?({_NUMBER})(?:[-/]({_NUMBER}))?(?:{_UNIT})?(?:[-/][a-z]{{2,20}}){{0,3}}"
)
_DECIMAL_COMMA = re.compile(r"[1-9]\d{0,2}(?:[.,]\d{3}){1,8},\d\d|\d{1,9},00")
_PHONE = re.compile(r"\d{3}-(?!\d{3}0)\d{4}")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_TO_19TH = (
    "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth|"
    "thirteenth|fourteenth|fifteenth|sixteenth|seventeenth|eighteenth|nineteenth"
)
_ORDINALS = [
    *_TO_19TH.split("|"),
    "twentieth",
    *(f"twenty-{unit}" for unit in _TO_19TH.split("|")[:9]),
    "thirtieth",
    "thirty-first",
]
_DAY = (
    rf"(?P<day>[0-3]?\d|{'|'.join(_ORDINALS)})(?:st|nd|rd|th)?"
    r"(?![a-z\d]|[.:]\d|,\d{3}(?!\d))"
)
_YEAR = r"(?:\.?(?:, ?|[ -]| of )(?P<year>(?:19|20)\d\d)(?!\d|\.\d))?"
_START = r"(?<![a-z\d$¥€£])(?<![a-z\d][-/])(?<!\d[.,:])"
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"{_START}(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d|-\d)",
        rf"{_START}(?P<either>\d\d?)[-/.](?P<other>\d\d?)[-/.](?P<year>\d{{4}}|\d\d)(?!\d|-\d)",
        rf"{_START}(?P<either>\d\d?)/(?P<other>\d\d?)(?![a-z\d]|[/.]\d)",
        r"(?<!\d)(?:(?P<year>\d{4}) ?年 ?)?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]",
        rf"(?<![a-z]){_MONTH}\.? (?:the )?{_DAY}{_YEAR}",
        rf"{_START}{_DAY}(?: of |[ -])(?!may (?:be|not|take|apply|have)\b){_MONTH}{_YEAR}",
    )
]


class Day(NamedTuple):
    """A date as a text gives it, which may be without its year."""

    year: int | None
    month: int
    day: int

    def could_be(self, date: datetime.date) -> bool:
        return (self.month, self.day) == (date.month, date.day) and self.year in (None, date.year)


def in_digits(text: str) -> str:
    """Plain text, with each number that it spells out in digits."""

    def digits(spelt: re.Match[str]) -> str:
        # "One moment" and "which one" count nothing.
        if spelt[0] == "one" and not _COUNTED.match(text, spelt.end()):
            return "one"
        total = 0
        for word in re.split("[ -]", spelt[0]):
            if word == "thousand":
                total *= 1000
            elif word == "hundred":
                total += total % 100 * 99
            elif word == "a":
                total += 1
            else:
                total += _VALUES.get(word, 0)
        return str(total)

    return _SPELT.sub(digits, text)


def numbers_in(text: str) -> list[Decimal]:
    """In order, without signs. Digits in a code, a date, a time or a list's mark are no number."""
    text = _take_dates(plain(BULLET.sub("", text)))[1]
    return [number for token in _TOKEN.findall(in_digits(text)) for number in _read(token)]


def dates_in(text: str) -> list[Day]:
    """04/10/2026 gives both of its readings."""
    return _take_dates(plain(text))[0]


def _read(token: str) -> Iterator[Decimal]:
    if amount := _AMOUNT.fullmatch(token):
        ends = [Decimal(end.replace(",", "")) for end in amount.groups() if end]
        # A range rises. 1299-01 and 2026-12 are codes.
        if ends == sorted(ends) and not _PHONE.fullmatch(token):
            yield from ends
    elif _DECIMAL_COMMA.fullmatch(token):
        yield Decimal(re.sub("[.,]", "", token[:-3]) + "." + token[-2:])
    elif "," in token:
        # Chinese puts no blank after a comma.
        for part in re.split(r",(?!\d{3}(?!\d))|(?<=\d{4}),|(?<=\.\d\d),", token):
            if part != token:
                yield from _read(part)


def _take_dates(text: str) -> tuple[list[Day], str]:
    days: list[Day] = []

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
            month = int(name) if name.isdecimal() else _MONTHS.index(name[:3]) + 1
            day = int(nth) if nth.isdecimal() else _ORDINALS.index(nth) + 1
            readings = [(month, day)]
        days.extend(Day(year, m, d) for m, d in readings if 1 <= m <= 12 and 1 <= d <= 31)
        return " ; "

    for pattern in _DATES:
        text = pattern.sub(take, text)
    return days, text
