"""Evens out spelling, so that what is said matters and how it is typed does not.

The text is hostile. Each pattern here and in its callers either has bounded repeats, or starts
only at the edge of a run and never gives back what it took, so its time is linear.
"""

import functools
import re
import unicodedata
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_MARKS = str.maketrans(
    {
        **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
        **dict.fromkeys("\u2014\u2015", " - "),
        **dict.fromkeys("\u2018\u2019\u02bc", "'"),
        **dict.fromkeys("\u201c\u201d", '"'),
        **dict.fromkeys("\u00ad\u061c\u200b\u200c\u200d\u200e\u200f\u2060\u20e3\ufe0f\ufeff*`\\"),
        # Footnote marks, which NFKC would turn into a number's last digit.
        **dict.fromkeys("⁰¹²³⁴⁵⁶⁷⁸⁹①②③④⑤⑥⑦⑧⑨⑩", " "),
        "。": ". ",
    }
)
# In short pieces, as normalising a long run of combining marks takes quadratic time.
_NOT_ASCII = re.compile(r"[ -~]?[^\x00-\x7f]{1,64}")
_THIN_BLANK = r"(?:[\u00a0\u2007\u2009\u202f]|\\[,;: ]|\{\\,\}|\\thinspace ?)"
_THIN_GROUPS = re.compile(rf"(?<![\d.,])\d{{1,3}}(?:{_THIN_BLANK}\d{{3}}){{1,8}}(?!\d)")
_LATEX_MARK = re.compile(r"(?:(?:\\text)?\{([.,−-])\}|(,)(?=\\!))(?:\\!)?(?=\d)")
_LATEX_BLANK = re.compile(r"\\[,;:]")
_LATEX_EDGE = re.compile(r"\\[a-z]{1,12}(?=\d)|(?<=\d)(?=\\[a-z])")
_SHORT_FRACTION = re.compile(r"(\\[dt]?frac) ?(\d)(\d)")
_RAISED_POWER = re.compile(r"(?<![\d.,$€£¥])10(⁻?[⁰¹²³⁴-⁹]{1,2})")
# NFKC would make 11⁄2 of 1½.
_MIXED_NUMBER = re.compile(r"(?<=\d)(?=[¼-¾⅓-⅞])")
_NEXT_COLUMN = re.compile(r"(?<=\d)(?:\t|  )[\t ]*+(?=\d{3})")
# Chinese puts no blank after a comma, and has no decimal comma.
_WIDE_COMMA = re.compile(r"(?<=\d)，(?=\d)(?!\d{3}(?!\d))|(?<=\d{4})，(?=\d)")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_TIMES = re.compile(r"(?<=\d)\*(?=\d)")
_EMPHASIS = re.compile(r"(?<!\w)_++|(?<!_)_++(?!\w)")
_BLANKS = re.compile(r"[^\S\n]+")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[ap]\.m\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bm[rs]\.)(?<!\bmrs\.)(?<!\bdr\.)"
    r"[\"')]{0,2} ",
    re.IGNORECASE,
)
BULLET = re.compile(r"^[^\S\n]*+(?:[-*+•]|\d{1,2}[.)])[^\S\n]", re.MULTILINE)
"""The mark that starts a list item."""


def whole_words(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(rf"\b(?:{pattern})(?!\w)" for pattern in patterns))


def cached_if_short(read: Callable[[str], T]) -> Callable[[str], T]:
    """A message is read many times over. Of long ones only the last two are kept, to spare memory."""
    short, long = functools.lru_cache(maxsize=512)(read), functools.lru_cache(maxsize=2)(read)

    @functools.wraps(read)
    def either(text: str) -> T:
        return short(text) if len(text) <= 2000 else long(text)

    return either


@cached_if_short
def tidy(text: str) -> str:
    """Without Markdown's emphasis, LaTeX's spacing, wide forms, typographic marks or extra blanks."""
    text = _THIN_GROUPS.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    text = _LATEX_BLANK.sub(" ", _LATEX_MARK.sub(r"\1\2", text))
    text = _LATEX_EDGE.sub(r"\g<0> ", _SHORT_FRACTION.sub(r"\1{\2}{\3}", text))
    text = _RAISED_POWER.sub(lambda power: f"10^{unicodedata.normalize('NFKC', power[1])}", text)
    text = _NEXT_COLUMN.sub(" | ", _MIXED_NUMBER.sub(" ", text))
    text = _TIMES.sub(" x ", _WIDE_COMMA.sub(", ", text)).translate(_MARKS)
    text = _NOT_ASCII.sub(lambda piece: unicodedata.normalize("NFKC", piece[0]), text)
    return _BLANKS.sub(" ", _EMPHASIS.sub("", text)).strip()


@cached_if_short
def plain(text: str) -> str:
    """Tidy, in lower case, and with every script's digits as 0 to 9."""
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), tidy(text).casefold())


def excerpt(text: str, most: int = 200) -> str:
    """Its start, for a `why`. No word or number is cut, as half a secret would go unmasked."""
    if len(text) <= most:
        return text
    words = text[: most + 1].split(" ")[:-1]
    while words and any(map(str.isdecimal, words[-1])):
        words.pop()
    return " ".join([*words, "…"])


def sentences(text: str) -> list[str]:
    """Tidy, and in their own case. A line's end also ends a sentence."""
    return [
        sentence
        for line in tidy(BULLET.sub("", text)).splitlines()
        for sentence in _SENTENCE_END.split(line.strip("#> "))
        if sentence
    ]
