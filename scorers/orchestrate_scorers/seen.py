"""The ids, dates and amounts that an agent has been shown. Each text is read once, when needed."""

import calendar
import datetime
import functools
import itertools
import json
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

from .diagnosis import leaves
from .english.figures import Day, dates_in, figures_in, numbers_in
from .english.grammar import BEFORE, PERIOD

T = TypeVar("T", bound=Hashable)

_PIECE = re.compile(r"\d+|[^\W\d_]+")
_ESCAPE = re.compile(r"\\(?:u....|.)")
_SPACED_DIGITS = re.compile(r"(?<!\d)\d{1,6}+(?:[ ().-]{1,2}\d{1,6}+){1,15}")
_PERCENT = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d\d?)?) ?(?:%|percent)")
DECIMAL = re.compile(r"-?\d{1,12}\.\d{1,4}")
NEAR_DAY = re.compile(r"\b(?:today|tonight|tomorrow|yesterday)\b", re.IGNORECASE)
BY_DISTANCE = re.compile(
    rf"\b(?:{'|'.join(calendar.day_name)}|weekend|{PERIOD}s? (?:{BEFORE}|later|earlier|ago|from)|"
    rf"(?:next|last|past|this|following|previous|in) (?:\w{{1,9}} )?(?:{PERIOD}|year)s?)\b",
    re.IGNORECASE,
)
"""Words that name a day which could be any."""
_DISTINCTIVE_DIGITS = 5
"""A number this long is the heart of an id, whatever prefix it is given."""
_MOST_OPERANDS = 100
_MOST_TIMES = 9
_MOST_RATES = 10
_LARGEST = 10**15
_MOST_READ = 200_000
"""Characters of an episode's messages and replies that are read closely, which is slow."""


class Source(NamedTuple):
    """A prompt, a message or a tool's reply that the agent was shown."""

    role: str
    """system, user or tool."""
    content: Any
    echoes: tuple[str, ...] = ()
    """Made-up values of the call that this answers. "No order 123" does not make 123 known."""

    def values(self) -> list[Any]:
        values = [part for leaf in leaves(self.content) for part in leaf]
        if not self.echoes:
            return values
        echo = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, self.echoes))})(?!\w)", re.I)
        kept = []
        for value in values:
            if echo.fullmatch(str(value)):
                continue
            if isinstance(value, str):
                value = echo.sub(" ; ", value)
            kept.append(value)
        return kept

    def text(self) -> str:
        return " ; ".join(map(str, self.values()))


class _Index(Generic[T]):
    """The values of one kind in a growing list of sources, which it reads only when it must."""

    def __init__(self, sources: list[Source], find: Callable[[Source], Iterable[T]]) -> None:
        self._sources = sources
        self._find = find
        self._read = 0
        self._found: dict[T, None] = {}

    def has(self, wanted: T) -> bool:
        while wanted not in self._found and self._read < len(self._sources):
            self._read_one()
        return wanted in self._found

    def ends(self, most: int) -> list[T]:
        """All that there is or, past `most`, the first and the latest."""
        while self._read < len(self._sources):
            self._read_one()
        first = itertools.islice(self._found, most // 2)
        last = itertools.islice(reversed(self._found), most // 2)
        return list({*first, *last})

    def _read_one(self) -> None:
        source = self._sources[self._read]
        self._read += 1
        if source.role == "system":
            self._found.update(_in_prompt(self._find, source.content))
        else:
            self._found.update(dict.fromkeys(self._find(source)))


@functools.lru_cache(maxsize=64)
def _in_prompt(find: Callable[[Source], Iterable[Any]], text: str) -> dict[Any, None]:
    """A pack's episodes share their prompts, which are most of what they are shown."""
    return dict.fromkeys(find(Source("system", text)))


class Seen:
    """Answers whether an id, a date or an amount has a source in what the agent was shown."""

    def __init__(self) -> None:
        self._sources: list[Source] = []
        self._verbatim = _Index(self._sources, _verbatim)
        self._pieces = _Index(self._sources, _pieces)
        self._joined = _Index(self._sources, _joined_digits)
        self._days = _Index(self._sources, _days)
        self._numbers = _Index(self._sources, _numbers)
        self._operands = _Index(self._sources, _operands)
        self._rates = _Index(self._sources, _rates)
        self._sums: tuple[list[int], set[int]] = ([], set())
        self._room = _MOST_READ
        self._skimmed: list[Source] = []
        self._runs = _Index(self._skimmed, _runs)

    @property
    def read_all(self) -> bool:
        """If not, a date or an amount that is not found may still have a source."""
        return not self._skimmed

    def add(self, source: Source) -> None:
        if source.role != "system":
            text = json.dumps(source.content, ensure_ascii=False)
            if len(text) > self._room:
                self._skimmed.append(source._replace(content=_ESCAPE.sub(" ", text)))
                return
            self._room -= len(text)
        self._sources.append(source)

    def has_id(self, value: str) -> bool:
        """In any case and with any punctuation."""
        if self._verbatim.has(value):
            return True
        pieces = _PIECE.findall(value.casefold())
        pairs = [pair for pair in itertools.pairwise(pieces) if not any(map(_is_distinctive, pair))]
        if all(map(self._pieces.has, [*pieces, *pairs])):
            return True
        whole = "".join(pieces)
        if whole.isdecimal() and (self._pieces.has(whole) or self._joined.has(whole)):
            return True
        return any(map(self._runs.has, pieces)) and all(
            self._runs.has(piece) or self._pieces.has(piece) for piece in pieces
        )

    def has_date(self, date: datetime.date) -> bool:
        days = (Day(date.year, date.month, date.day), Day(None, date.month, date.day), None)
        return any(map(self._days.has, days))

    def has_amount(self, amount: float) -> bool:
        if not abs(amount) < _LARGEST:
            return False
        cents = _cents(amount)
        if not cents or self._operands.has(cents) or self._numbers.has(cents):
            return True
        return self._can_work_out(cents)

    def _can_work_out(self, cents: int) -> bool:
        operands = self._operands.ends(_MOST_OPERANDS)
        if operands != self._sums[0]:
            pairs = list(itertools.combinations([0, *operands], 2))
            self._sums = operands, {a + b for a, b in pairs} | {abs(a - b) for a, b in pairs}
        sums = self._sums[1]
        if any(cents % n == 0 and cents // n in sums for n in range(1, _MOST_TIMES + 1)):
            return True
        rates = [50.0, *self._rates.ends(_MOST_RATES)]
        factors = [part / 100 for rate in rates for part in (rate, 100 - rate, 100 + rate)]
        return any(
            abs(cents - one) in sums
            or cents + one in sums
            or any(abs(one * factor - cents) < 1 for factor in factors)
            for one in operands
        )


def _is_distinctive(piece: str) -> bool:
    return len(piece) >= _DISTINCTIVE_DIGITS and piece.isdecimal()


def _cents(amount: float) -> int:
    return round(abs(amount) * 100)


def _verbatim(source: Source) -> list[str]:
    """Most ids are copied as they stand, and finding those is several times quicker."""
    if source.role == "tool":
        return [value for value in source.values() if isinstance(value, str)]
    return [word.strip(".,;:?!()") for word in source.content.split()]


def _pieces(source: Source) -> list[str | tuple[str, str]]:
    """Runs of letters or of digits, and each pair of neighbours."""
    pieces = _runs(source)
    return [*pieces, *itertools.pairwise(pieces)]


def _runs(source: Source) -> list[str]:
    return _PIECE.findall(source.text().casefold())


def _joined_digits(source: Source) -> list[str]:
    return [re.sub(r"\D", "", spaced) for spaced in _SPACED_DIGITS.findall(source.text())]


def _days(source: Source) -> list[Day | None]:
    """None stands for a day that the user named by its distance, which could be any."""
    text = source.text()
    days: list[Day | None] = [*dates_in(text)]
    if source.role == "user" and (NEAR_DAY.search(text) or BY_DISTANCE.search(text)):
        days.append(None)
    return days


def _numbers(source: Source) -> list[int]:
    return [_cents(float(number)) for number in numbers_in(source.text())]


def _operands(source: Source) -> list[int]:
    """Of a reply, fewer than all numbers, or some sum of them would explain any amount."""
    if source.role != "tool":
        return _numbers(source)
    amounts: list[float] = []
    for value in source.values():
        if isinstance(value, str):
            if DECIMAL.fullmatch(value):
                amounts.append(float(value))
            elif not value.isalnum():
                amounts += [float(figure.size) for figure in figures_in(value) if figure.money]
        elif type(value) in (int, float) and abs(value) < _LARGEST:
            amounts.append(value)
    return [_cents(amount) for amount in amounts]


def _rates(source: Source) -> list[float]:
    return [float(rate) for rate in _PERCENT.findall(source.text())]
