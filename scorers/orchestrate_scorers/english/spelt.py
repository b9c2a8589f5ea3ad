"""Numbers in English words, and in Chinese numerals."""

import re
import unicodedata
from collections.abc import Iterator

_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|"
    "fifteen|sixteen|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split("|"))} | {
    word: 10 * n for n, word in enumerate(_TENS.split("|"), 2)
}
_DIGIT = "|".join(_SMALL.split("|")[1:10])
_TO_99 = rf"(?:(?:{_TENS})(?:[ -](?:{_DIGIT})\b)?|{_SMALL})\b"
_TO_999 = rf"(?:(?:{_TO_99}|a) hundred\b(?:(?: and)? {_TO_99})?|{_TO_99})"
_SPELT = re.compile(rf"\b(?:(?:{_TO_999}|a) thousand\b(?:,?(?: and)? {_TO_999})?|{_TO_999})")
_ONE_BY_ONE = re.compile(rf"\b(?:\d|zero|{_DIGIT})(?:(?:, |[ -])(?:\d|zero|{_DIGIT})\b){{3,30}}")
_HAN_DIGIT = "[〇零一二两三四五六七八九]"
_HAN = re.compile(
    rf"(?:十|{_HAN_DIGIT}[十百千万])(?:{_HAN_DIGIT}|[十百千万]){{0,16}}|{_HAN_DIGIT}{{3,20}}"
)
_COUNTED = re.compile(
    r"[ -](?:to |or |(?:business|working|calendar|day|week|month|year|hour|dollar|free|checked)\b)"
)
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


def spelt_in(text: str) -> Iterator[tuple[int, int, int]]:
    """The value, start and end of each number that a plain text spells out."""
    for spelt in _SPELT.finditer(text):
        # "One moment" and "which one" count nothing.
        if spelt[0] == "one" and not _COUNTED.match(text, spelt.end()):
            continue
        total = 0
        for word in re.findall(r"\w+", spelt[0]):
            if word == "thousand":
                total *= 1000
            elif word == "hundred":
                total += total % 100 * 99
            elif word == "a":
                total += 1
            else:
                total += _VALUES.get(word, 0)
        yield total, spelt.start(), spelt.end()


def han_in(text: str) -> Iterator[tuple[int, int, int]]:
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
            yield total + digits, *numeral.span()


def dictated(text: str) -> list[str]:
    """The codes that a plain text reads out digit by digit, as in "two, zero, one, six"."""
    runs = (re.findall(r"\w+", run) for run in _ONE_BY_ONE.findall(text))
    return ["".join(str(_VALUES.get(digit, digit)) for digit in run) for run in runs]


def in_digits(text: str) -> str:
    """Plain text, with each number that it spells out in digits."""
    pieces, done = [], 0
    for value, start, end in spelt_in(text):
        pieces += [text[done:start], str(value)]
        done = end
    return "".join([*pieces, text[done:]])
