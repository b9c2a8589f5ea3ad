"""Numbers in English words, and in Chinese numerals."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from .grammar import PERIOD

# Unicode names each numeral in English: ⑫ is CIRCLED NUMBER TWELVE. The last seven are 30 to 90.
_NUMERALS = map(chr, (0x24EA, *range(0x2460, 0x2474), *range(0x10112, 0x10119)))
_VALUES = {
    unicodedata.name(mark).split()[-1].lower(): int(unicodedata.numeric(mark)) for mark in _NUMERALS
}
_DIGIT = "|".join(word for word, n in _VALUES.items() if 0 < n < 10)
_SMALL = "|".join(word for word, n in _VALUES.items() if n < 20)
_TENS = "|".join(word for word, n in _VALUES.items() if n >= 20)
_ANY_DIGIT = "|".join(word for word, n in _VALUES.items() if n < 10)
_TO_99 = rf"(?:(?:{_TENS})(?:[ -](?:{_DIGIT})\b)?|{_SMALL})\b"
_TO_999 = rf"(?:(?:{_TO_99}|a) hundred\b(?:(?: and)? {_TO_99})?|{_TO_99})"
_SPELT = re.compile(
    rf"\b(?P<whole>(?:{_TO_999}|a) thousand\b(?:,?(?: and)? {_TO_999})?|{_TO_999}|a(?= \w+llion))"
    rf"(?: point(?P<decimals>(?: (?:{_ANY_DIGIT})\b){{1,9}}))?"
)
_ONE_BY_ONE = re.compile(rf"\b(?:\d|{_ANY_DIGIT})(?:(?:, |[ -])(?:\d|{_ANY_DIGIT})\b){{3,30}}")
_HAN_DIGIT = "[〇零一二两三四五六七八九]"
_HAN = re.compile(
    rf"(?:十|{_HAN_DIGIT}[十百千万])(?:{_HAN_DIGIT}|[十百千万]){{0,16}}|{_HAN_DIGIT}{{3,20}}"
)
_COUNTED = re.compile(
    rf"one[ -](?:to |or |\w+llion|(?:\w+ )?(?:{PERIOD}|year|dollar|bag)\b)|"
    r"(?:^|(?<=\bis )|(?<=: ))one\W*+$"
)
_LAST_ONE = re.compile(r"one\W*+$")
_IRREGULAR = {
    1: "first",
    2: "second",
    3: "third",
    5: "fifth",
    8: "eighth",
    9: "ninth",
    12: "twelfth",
}


def _ordinal(n: int) -> str:
    words = {value: word for word, value in _VALUES.items()}
    if n not in words:
        return f"{words[n - n % 10]}-{_ordinal(n % 10)}"
    return _IRREGULAR.get(n, re.sub("y$", "ie", words[n]) + "th")


ORDINALS = {_ordinal(n): n for n in range(1, 32)}
"""The days of a month."""


def spelt_in(text: str) -> Iterator[tuple[Decimal, int, int]]:
    """The value, start and end of each number that a plain text spells out."""
    for spelt in _SPELT.finditer(text):
        # "One moment" and "which one" count nothing.
        if spelt[0] == "one" and not _COUNTED.match(text, spelt.start()):
            continue
        total = 0
        for word in re.findall(r"\w+", spelt["whole"]):
            if word == "thousand":
                total *= 1000
            elif word == "hundred":
                total += total % 100 * 99
            elif word == "a":
                total += 1
            else:
                total += _VALUES.get(word, 0)
        decimals = "".join(str(_VALUES[word]) for word in (spelt["decimals"] or "").split())
        yield Decimal(f"{total}.{decimals}"), *spelt.span()


def han_in(text: str) -> Iterator[tuple[Decimal, int, int]]:
    """As `spelt_in`, for 一千二百九十九 and 七三九一. A lone character is more often part of a word."""
    for numeral in _HAN.finditer(text):
        total = digits = 0
        for value in (int(unicodedata.numeric(mark, 2)) for mark in numeral[0]):
            if value < 10:
                digits = digits * 10 + value
            elif value == 10_000:
                total, digits = (total + digits) * value, 0
            else:
                total, digits = total + (digits or 1) * value, 0
        if len(numeral[0]) > 1:
            # 一千二 is short for 1,200.
            digits *= max(1, int(unicodedata.numeric(numeral[0][-2], 2)) // 10)
            yield Decimal(total + digits), *numeral.span()


def dictated(text: str) -> list[str]:
    """The codes that a plain text reads out digit by digit, as in "two, zero, one, six"."""
    runs = (re.findall(r"\w+", run) for run in _ONE_BY_ONE.findall(text))
    return ["".join(str(_VALUES.get(digit, digit)) for digit in run) for run in runs]


def in_digits(text: str) -> str:
    """Plain text, with each number that it spells out in digits."""
    pieces, done = [], 0
    for value, start, end in spelt_in(text):
        # As a phrase, "one" must still match "one of them".
        if not _LAST_ONE.match(text, start):
            pieces += [text[done:start], str(value)]
            done = end
    return "".join([*pieces, text[done:]])
