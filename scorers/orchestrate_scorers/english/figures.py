"""The numbers that a text states, however they are written. Each spelling has one reading."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from . import locales
from .dates import NTH, Day, dates_in, take_dates
from .plaintext import BULLET, cached_if_short, plain
from .spelt import han_in, spelt_in

__all__ = ["Day", "Figure", "dates_in", "figures_in", "numbers_in", "values_told"]

_SYMBOLS = "".join(c for c in map(chr, range(0x20D0)) if unicodedata.category(c) == "Sc")
_TOKEN = re.compile(
    rf"(?:(?<![^\s{_SYMBOLS}(=~≈{{-])\.(?=\d))?"
    # Blanks group digits only in threes, and not within a longer row of numbers.
    r"(?:(?<!\d )[1-9]\d{0,2}(?: \d{3}){0,7} (?=\d{3}(?![a-z\d]|[ /:]\d|-\w)))?"
    r"[a-z\d]++(?:(?:[-_/]|(?<=\d)[.,:'٫٬](?=\d)|(?<=\de)\+)[a-z\d]++)*+"
)
_DIGITS = r"\.?\d(?:[\d.,'٫٬ ]{0,60}\d)?"
_AMOUNT = re.compile(
    rf"(?P<code>[a-z]{{3}})?(?P<low>{_DIGITS})(?:e(?P<power>[+-]?\d\d?)|[-/](?P<high>{_DIGITS}))?"
    r"(?P<unit>[a-z]{1,10})?(?:[-/][a-z]{2,20}){0,3}"
)
_UNIT = re.compile(r"[kmgt]b(?:ps)?|[hx]")
# Other units are typed in lower case, as in 42cm, and the letters of a code in capitals.
_TYPED_UNIT = re.compile(rf"(?<=\d)(?!(?:{NTH}|[ap]m|[a-f]++)\b)[a-z][^\W\d_A-Z]{{1,9}}")
_PAIR = re.compile(r"\[\d+,\d\d?(?!\d)|(?<![a-z])[({]-?\d+,\d[)}]|.?\d{4,},\d{3}")
_EXPONENT = re.compile(r"\^[{(]?-?$")
_PLAIN = re.compile(r"(?:[1-9]\d{0,29}|0)(?:\.\d{1,2})?|0?\.\d{1,20}")
_PHONE = re.compile(r"\d{3}-(?!\d{3}0)\d{4}")
_LIST_COMMA = re.compile(r",(?!\d{3}(?!\d))|(?<=\d{4}),|(?<=\.\d\d),")
_SCALES = {"k": 3, "thousand": 3, "万": 4, "lakh": 5, "million": 6, "亿": 8, "billion": 9}
_SCALE = re.compile(
    rf" ?({'|'.join(_SCALES)})(?![a-z])| ?(?:x|×|times|cdot) ?10\^\{{?(-?\d\d?)\}}?"
)
_POWER_OF_TEN = re.compile(r"\^\{?(-?\d\d?)(?![\d.]\d)\}?")
_SHORT_SCALES = {"k": 3, "m": 6, "b": 9, "bn": 9}
_SHORT_SCALE = re.compile(rf"({'|'.join(_SHORT_SCALES)})\b")

_CENTS = re.compile(r" \w{4,7} (?:and )?(\d\d?) cents?\b|€(\d\d)(?![\w.,]?\d)")
_FRACTION = re.compile(r"[dt]?frac\{(-?)$")
_VULGAR = re.compile(r"(?: (\d))?⁄([1-9])")
_DIVISOR = re.compile(r"\}\{([1-9]\d{0,8})\}")

_CURRENCY_BEFORE = re.compile(rf"(?:([{_SYMBOLS}])|\b([a-z]{{3}})) ?-?$")
_CURRENCY_AFTER = re.compile(
    rf"[ -]?(?:([{_SYMBOLS}元円块](?!\d)|(?<=\d)€)|(?:us )?([a-z]{{3,10}})\b)"
)
_CAPITALS = re.compile(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])")
_MARK = rf"(?:[a-z]{{0,2}}[{_SYMBOLS}] ?|[a-z]{{3}} (?<![a-z]{{4}} ))"
# A dash that follows a word or another number joins them, and one that stands apart is punctuation.
_MINUS = re.compile(
    rf"(?<![a-z\d%);/+-])(?<![\d%] )(?<!\d[{_SYMBOLS}元])(?<!\d [{_SYMBOLS}])(?<!\d[{_SYMBOLS}] )"
    rf"(?:(?P<dash>[-负]|(?<== )- |(?<=[${{])- |\bnegative )|\bminus ){_MARK}?$"
)
_STATES_A_VALUE = re.compile(
    rf"(?:^|=|\b(?:is|was|be|to|at|equals|balance\b\D{{0,20}})) ?{_MARK}?$"
)
_OWED = re.compile(r"\b(?:owe[sd]?|overdra\w+|credit|loss)\b[^\d.]{0,20}$")
_BRACKETED = re.compile(rf"(?:^|[\n:|=]|\b(?:is|was|of)) ?(?:\({_MARK}?|{_MARK}\()$")
_PAID_BACK = re.compile(r"[^.\n]{0,60}\b(?:refund|back\b)")


class Figure(NamedTuple):
    """A number that a text states. `start` and `end` are its place in `plain(text)`."""

    size: Decimal
    start: int
    end: int
    money: bool = False
    negative: bool = False
    deducted: bool = False
    """Its minus may only mean "taken off", as in a ledger's "Fee: -$20" or in "the fare minus 20"."""
    scale: int = 0
    """The power of ten that a word gave it: 6 for "2.5 million", whose size is 2,500,000."""

    @property
    def value(self) -> Decimal:
        return self.size.copy_negate() if self.negative else self.size


def numbers_in(text: str) -> list[Decimal]:
    """In order, without signs. Digits in a code, a date, a time or a list's mark are no number."""
    return [figure.size for figure in figures_in(text)]


@cached_if_short
def figures_in(text: str) -> tuple[Figure, ...]:
    """Those of `numbers_in`, each with its sign, its place and whether it is money."""
    found: list[Figure] = []
    for figure in sorted(_Reader(text).figures(), key=lambda figure: figure.start):
        # The 10 and the 3 of "1.5 × 10^3" are part of it.
        if not found or figure.start >= found[-1].end:
            found.append(figure)
    return tuple(found)


def values_told(text: str, figure: Figure) -> set[Decimal]:
    """What a figure of this plain text tells a reader, for whom "you owe $5" is a balance of -5."""
    # "2.5 million" also answers "how many millions?".
    values = {figure.value, figure.value.scaleb(-figure.scale)}
    is_paid_back = figure.money and _PAID_BACK.match(text, figure.end)
    if figure.deducted or is_paid_back:
        values.add(figure.size)
    before = (max(0, figure.start - 40), figure.start)
    is_owed = figure.money and _OWED.search(text, *before)
    # Accountants write a loss in brackets, where the value belongs. "The fee ($5)" is an aside.
    is_a_loss = text.startswith(")", figure.end) and _BRACKETED.search(text, *before)
    if is_owed or is_a_loss or text.endswith("±", *before):
        values.add(figure.size.copy_negate())
    return values


def _readings(written: str) -> dict[str, Decimal]:
    """What the digits mean, by the mark that is taken for the decimal point."""
    if _PLAIN.fullmatch(written):
        return dict.fromkeys("." if "." in written else ".,", Decimal(written))
    fitting = [each for each in locales.notations() if each.pattern.fullmatch(written)]
    return {each.point: each.read(written) for each in fitting}


def _unlisted(text: str) -> str:
    """With blanks for the marks of list items. A lone "42. That is all" starts no list."""
    marks = BULLET.findall(text)
    if len(marks) == 1 and re.match(r"(?!1\D)\d", marks[0]) and text.startswith(marks[0]):
        return text
    return BULLET.sub(lambda mark: " " * len(mark[0]), text)


class _Reader:
    """One text, whose numbers settle each other's spelling."""

    def __init__(self, text: str) -> None:
        self._capitals = {code.casefold() for code in _CAPITALS.findall(text)}
        self._units = {unit[:2] for unit in _TYPED_UNIT.findall(text)}
        self._text = take_dates(_unlisted(plain(text)))[1]

    def figures(self) -> Iterator[Figure]:
        found = [
            number
            for token in _TOKEN.finditer(self._text)
            if not token[0].isalpha() and not self._follows(_EXPONENT, token.start(), 3)
            for number in self._numbers(token[0], token.start())
        ]
        points = {point for readings, _, _ in found if len(readings) == 1 for point in readings}
        for readings, start, end in found:
            # Where nothing else settles it, 1.299 € is not a price in tenths of a cent.
            is_open = not points and "." in self._text[start:end]
            if points == {","} or (is_open and self._is_in_euros(start, end)):
                size = readings.get(",")
            else:
                size = readings.get(".")
            yield self._figure(next(iter(readings.values())) if size is None else size, start, end)
        for value, start, end in (*spelt_in(self._text), *han_in(self._text)):
            yield self._figure(value, start, end)

    def _numbers(self, token: str, at: int) -> list[tuple[dict[str, Decimal], int, int]]:
        if _PLAIN.fullmatch(token):
            return [(_readings(token), at, at + len(token))]
        listed = token.count(",") == 1 and _PAIR.match(self._text, max(0, at - 1))
        amount = _AMOUNT.fullmatch(token)
        if amount and not listed and self._is_amount(amount, at):
            ends = [
                (_readings(amount[end]), at + amount.start(end), at + amount.end(end))
                for end in ("low", "high")
                if amount[end]
            ]
            if all(readings for readings, _, _ in ends):
                if amount["power"]:
                    power = int(amount["power"])
                    scaled = {point: n.scaleb(power) for point, n in ends[0][0].items()}
                    return [(scaled, at, at + amount.end("power"))]
                # A range rises. 1299-01 and 2026-12 are codes.
                rises = min(ends[0][0].values()) <= max(ends[-1][0].values())
                return ends if rises else []
        parts = token.split(" ") if " " in token else _LIST_COMMA.split(token)
        found = []
        if len(parts) > 1:
            for part in parts:
                found += self._numbers(part, at)
                at += len(part) + 1
        return found

    def _is_amount(self, amount: re.Match[str], at: int) -> bool:
        code, unit = amount["code"], amount["unit"]
        if _PHONE.fullmatch(amount[0]) or (code and code not in locales.currencies().usual):
            return False
        if amount["power"] and amount["power"].isdecimal() and "." not in amount["low"]:
            return False
        if not unit or not amount["low"].isdecimal():
            return True
        if unit in _SHORT_SCALES:
            # $4k and 1.5k are amounts, and 4K is a screen.
            return bool(self._currency(at, at + amount.end()))
        return unit[:2] in self._units or bool(_UNIT.fullmatch(unit)) or self._is_currency(unit)

    def _follows(self, pattern: re.Pattern[str], at: int, reach: int) -> re.Match[str] | None:
        return pattern.search(self._text, max(0, at - reach), at)

    def _is_currency(self, word: str) -> bool:
        known = locales.currencies()
        is_code = word in known.codes and word in self._capitals
        return is_code or word in known.usual or word in known.names

    def _currency(self, start: int, end: int) -> str:
        before = self._follows(_CURRENCY_BEFORE, start, 6)
        for mark in (before, _CURRENCY_AFTER.match(self._text, end)):
            if mark and (mark[1] or self._is_currency(mark[2])):
                return mark[1] or mark[2]
        return ""

    def _is_in_euros(self, start: int, end: int) -> bool:
        is_round = self._text.startswith(",-", end)
        return is_round or self._currency(start, end).startswith(("€", "eur"))

    def _figure(self, size: Decimal, start: int, end: int) -> Figure:
        scale, end = self._scale(start, end)
        if scale:
            size *= Decimal(10) ** scale
        if size == 10 and (power := _POWER_OF_TEN.match(self._text, end)):
            size, end = size ** int(power[1]), power.end()
        money = bool(self._currency(start, end))
        if money and (cents := _CENTS.match(self._text, end)):
            size, end = size + Decimal(cents[1] or cents[2]) / 100, cents.end()
        if vulgar := _VULGAR.match(self._text, end):
            whole, top = (size, Decimal(vulgar[1])) if vulgar[1] else (0, size)
            size, end = whole + _divided(top, vulgar[2]), vulgar.end()
        divisor = _DIVISOR.match(self._text, end)
        if divisor and (fraction := self._follows(_FRACTION, start, 7)):
            size, start, end = _divided(size, divisor[1]), fraction.start(), divisor.end()
            if fraction[1]:
                return Figure(size, start, end, negative=True)
        minus = self._follows(_MINUS, start, 14)
        if not minus:
            return Figure(size, start, end, money, scale=scale)
        is_value = self._follows(_STATES_A_VALUE, minus.start(), 30)
        deducted = not is_value and (money or not minus["dash"])
        return Figure(size, start, end, money, True, deducted, scale)

    def _scale(self, start: int, end: int) -> tuple[int, int]:
        """The power of ten that follows a number, and where that ends."""
        if scaled := _SCALE.match(self._text, end):
            return _SCALES[scaled[1]] if scaled[1] else int(scaled[2]), scaled.end()
        # $2.5m is millions, and 2.5m is metres.
        if (short := _SHORT_SCALE.match(self._text, end)) and self._currency(start, short.end()):
            return _SHORT_SCALES[short[1]], short.end()
        return 0, end


def _divided(top: Decimal, bottom: str) -> Decimal:
    return Decimal(f"{top / int(bottom):.9f}")
