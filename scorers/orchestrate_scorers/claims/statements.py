"""The agent's sentences, with the values and the reports of work that each asserts."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from ..diagnosis import leaves
from ..english.dates import Day, take_dates
from ..english.figures import figures_in
from ..english.grammar import BEFORE, BUT, CAN, ENDING, HAS, MAY, PRONOUN, SPEAKER, THE, WHEN
from ..english.negation import NOT, SUPPOSING, in_full
from ..english.plaintext import cached_if_short, plain, sentences
from ..english.reports import Report, Voice, may_report, reports_in
from .claim import Kind

_ABBREVIATION = re.compile(r"\b([A-Z][a-z]{2,3})\. (?=\d)")
_SUPPOSED = re.compile(
    rf"(?:{SUPPOSING.pattern}|\b(?:{WHEN}|soon|e\.g|example|(?<!d )like|such|format)\b|"
    rf"\b{MAY}{HAS}\b|"
    rf"{SPEAKER}{CAN}(?! {NOT}| confirm| see)\b)(?:(?![;:] | {BUT} ).)*+"
    rf"|\b{BEFORE} (?:{SPEAKER}|{PRONOUN})\b[^,;]*+"
)
_BEFORE_A_QUESTION = re.compile(rf".*(?:; | - )|{SPEAKER}{HAS} .*, |{THE} .*, (?=\w+(?: \w+)?\?)")
_ROUGHLY = re.compile(
    rf"(?:\b(?:about|around|over|under|than|up to|least|{NOT}|roughly|nearly|approx\w*)|~) ?\W? ?$"
)
_CODE = re.compile(r"(?<![\w.@+-])[a-z\d][\w+-]{0,60}+(?:[.@][a-z][\w-]{0,60}+){0,6}")
_ENDING = re.compile(rf"(?:{ENDING}(?: \w{{2,4}})?|[•…x.]{{3}}|…) ?(\d{{4}})\b")
_QUANTITY = re.compile(r"\d{1,4}(?:[a-z]{0,8}|x\d+|[a-z]{0,4}-\d{1,4}[a-z]*)(?:-[a-z]+)*")
_ID = re.compile(r"\d{3}|@|^(?=\d*[a-z]+\d+[a-z])[a-z\d]{6}$")
_ESCAPED_NEWLINE = re.compile(r"\\n(?![a-z])")
_HYPHENATED = re.compile(r"[a-z]+-\d{1,4}")
_FRACTION = re.compile(r"[.,]\d")
_DIGIT = re.compile(r"\d")
CANNOT = "can not"
_FLOOD = 20_000
"""Of a longer message, only the sentences with a digit or a report are read."""
_LONGEST = 1000
_OVERLAP = 200
_LARGEST = Decimal(10) ** 13


@dataclass(frozen=True)
class Value:
    """An amount, an id or a date, at its place in a statement's text."""

    kind: Kind
    start: int
    end: int
    text: str
    cents: int = 0
    days: tuple[Day, ...] = ()
    is_ending: bool = False
    """Only the last digits of a number, as for a card."""

    @property
    def keys(self) -> list[int | str | tuple[int, int]]:
        """What a record's field is filed under, if it holds this value."""
        if self.kind == "date":
            return [(day.month, day.day) for day in self.days]
        return [self.cents if self.kind == "amount" else self.text]


@dataclass(frozen=True, eq=False)
class Statement:
    """One sentence. What it only asks, supposes, offers or gives as an example is left out."""

    sentence: str
    text: str
    """Plain, with its dates blotted out. All places are in this."""
    values: tuple[Value, ...]
    reports: tuple[Report, ...]
    unasserted: tuple[tuple[int, int], ...]
    """The places of what is left out."""
    other_ids: tuple[Value, ...]
    """The ids in those places."""

    @property
    def declines(self) -> bool:
        return CANNOT in self.text

    def asserts(self, at: int) -> bool:
        return not any(start <= at < end for start, end in self.unasserted)

    def values_in(self, place: slice) -> list[Value]:
        return [value for value in self.values if place.start <= value.start < place.stop]


def cents_of(amount: Decimal | float) -> int:
    """Without its sign."""
    return round(min(abs(Decimal(amount)), _LARGEST) * 100)


def statements_in(message: str) -> Iterator[Statement]:
    text = _ABBREVIATION.sub(r"\1 ", _unwrapped(message))
    pieces = dict.fromkeys(piece for sentence in sentences(text) for piece in _pieces(sentence))
    for piece in pieces:
        if len(text) < _FLOOD or _DIGIT.search(piece) or may_report(in_full(piece.casefold())):
            yield _statement(piece)


def _unwrapped(message: str) -> str:
    """Some models answer with a JSON object, in which each line ends with a backslash and an n."""
    with contextlib.suppress(ValueError, RecursionError):
        if message.startswith("{"):
            parts = (part for leaf in leaves(json.loads(message)) for part in leaf)
            return "\n".join(map(str, parts))
    return _ESCAPED_NEWLINE.sub("\n", message)


def _pieces(sentence: str) -> Iterator[str]:
    """Checks compare all of a statement's parts, so an endless sentence is read in lengths."""
    start = 0
    while len(sentence) - start > _LONGEST:
        end = sentence.rfind(" ", start + _LONGEST // 2, start + _LONGEST) + 1 or start + _LONGEST
        yield sentence[start:end]
        start = sentence.find(" ", end - _OVERLAP, end) + 1 or end
    yield sentence[start:]


@cached_if_short
def _statement(sentence: str) -> Statement:
    whole = plain(in_full(plain(sentence)))
    dates, text = take_dates(whole)[0], whole
    for date in dates:
        text = text[: date.start] + "_" * (date.end - date.start) + text[date.end :]
    unasserted = [found.span() for found in _SUPPOSED.finditer(text)]
    if text.endswith("?"):
        told = _BEFORE_A_QUESTION.match(text)
        unasserted.append((told.end() if told else 0, len(text)))

    def is_asserted(at: int) -> bool:
        return not any(start <= at < end for start, end in unasserted)

    values = [
        Value("date", date.start, date.end, whole[date.start : date.end], days=tuple(date.days))
        for date in dates
        # "24/7" and "1/2" are no dates.
        if date.days and whole.count("/", date.start, date.end) != 1
    ]
    amounts = [figure for figure in figures_in(whole) if figure.money]
    values += (
        Value("amount", one.start, one.end, whole[one.start : one.end], cents_of(one.size))
        for one in amounts
        if cents_of(one.size) and not _ROUGHLY.search(text, max(0, one.start - 20), one.start)
    )
    values += (
        code
        for code in _ids(text)
        # "A top-100 school", but "LN-4471".
        if not (_HYPHENATED.fullmatch(code.text) and code.text in sentence)
        if not any(one.start < code.end and code.start < one.end for one in amounts)
    )
    values.sort(key=lambda value: value.start)
    return Statement(
        sentence,
        text,
        tuple(value for value in values if is_asserted(value.start)),
        tuple(
            report
            for report in reports_in(text)
            if is_asserted(report.rest.start - 1)
            # "Your card is blocked once you agree"
            if report.voice is not Voice.STATE or is_asserted(report.rest.stop - 1)
        ),
        tuple(unasserted),
        tuple(value for value in values if value.kind == "id" and not is_asserted(value.start)),
    )


def _ids(text: str) -> Iterator[Value]:
    endings = list(_ENDING.finditer(text))
    for ending in endings:
        yield Value("id", *ending.span(1), ending[1], is_ending=True)
    for code in _CODE.finditer(text):
        is_part = _FRACTION.match(text, code.end()) or any(e.end() == code.end() for e in endings)
        if _ID.search(code[0]) and not _QUANTITY.fullmatch(code[0]) and not is_part:
            yield Value("id", *code.span(), code[0])
