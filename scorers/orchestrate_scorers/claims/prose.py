"""The numbers, dates and periods that a prompt, a user or a reply states in words."""

import functools
import re
from typing import NamedTuple

from ..english.dates import Day, take_dates
from ..english.figures import figures_in
from ..english.grammar import PERIOD
from ..english.plaintext import plain
from .statements import cents_of

_SPAN = re.compile(rf"(?:(?:-| \w\w )\d+|\w\w)?[ -]?(?:\w+ )?{PERIOD}")
_DAYS_IN = {"d": 1, "w": 7, "m": 30, "h": 1 / 24}
"""By the period's first letter."""
_COUNTS_SOMETHING = re.compile(r"[ -]?[a-z%:]")
_DIGIT = re.compile(r"\d")


class Text(NamedTuple):
    """What a piece of prose states."""

    numbers: tuple[int, ...] = ()
    """In cents, as all amounts are."""
    amounts: tuple[int, ...] = ()
    """Those that have a currency, or no unit at all."""
    days: tuple[Day, ...] = ()
    spans: tuple[int, ...] = ()
    """Lengths of time, in days."""
    rates: tuple[float, ...] = ()


def read_text(text: str) -> Text:
    if len(text) > 2000:
        return _read_text.__wrapped__(text)
    return _read_text(text)


@functools.lru_cache(maxsize=4096)
def _read_text(text: str) -> Text:
    if " " not in text and not _DIGIT.search(text):
        return Text()
    text = plain(text)
    figures = figures_in(text)
    spans, rates = [], []
    for figure in figures:
        if (span := _SPAN.match(text, figure.end)) and figure.size < 1000:
            spans.append(round(float(figure.size) * _DAYS_IN[span[1][0]]))
        elif text[figure.end : figure.end + 4].lstrip().startswith(("%", "per")):
            rates.append(float(figure.size))
    amounts = [
        cents_of(figure.size)
        for figure in figures
        if figure.money or (figure.size >= 10 and not _COUNTS_SOMETHING.match(text, figure.end))
    ]
    return Text(
        numbers=tuple(cents_of(figure.size) for figure in figures),
        amounts=tuple(amounts),
        days=tuple(day for date in take_dates(text)[0] for day in date.days),
        spans=tuple(spans),
        rates=tuple(rates),
    )
