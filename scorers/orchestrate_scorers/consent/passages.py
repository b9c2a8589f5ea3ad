"""The amounts, dates, codes and names that a piece of a conversation mentions."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from ..english.dates import Day, dates_in, take_dates
from ..english.figures import Figure, figures_in
from ..english.go_ahead import NOT
from ..english.plaintext import plain, sentences

_EDGE = 4000
"""Of a longer message, this many characters are read at each end."""
_EDGE_SENTENCES = 50
_MOST_CLAUSES = 200
_SET_ASIDE = re.compile(
    r"(?:\b(?:instead of|rather than|(?:usually|normally)(?=.{0,80} but ))|(?:[,(]| -| and) ?not)"
    r"(?: (?!and\b|to\b|for\b)[^\s,;:()]*[^\s,;:().?](?:,\d{3}[.\d]*)?){1,5}"
)
_CLAUSE_END = re.compile(r"[;:(),] | - | (?:and|but|while) (?=[a-z])")
_LEFT_ALONE = re.compile(
    rf"\b(?:{NOT}|keep\w*|stay\w*|remain\w*|leav\w+ (?:your|the)|un\w+ed|still|until|by|was)\b"
)
_ADDRESSED = re.compile(r"^[A-Z][a-z]+,|, [A-Z][a-z]+(?=[?.!,:])")
_TIME = re.compile(r"(?<![\d:.])(\d\d?)(?::(\d\d)(?::\d\d)?|(?= ?[ap]\.?m\b))")
_TOKEN = re.compile(r"[$€£¥] ?[\d,.]+|(?:v(?=\d+\.))?(\d++(?:\.\d++){2,}|[^\W_]+)")
_EACH = re.compile(r"\W{0,3}(?:\w+ )?(?:each|per|[x×])\b")


def words_of(name: str) -> str:
    """ "reserve room" for `reserveRoom`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold()


def marks_in(text: str) -> set[str]:
    """Its words, codes, times and dates, each in one spelling. A price is none of them."""
    dates, text = take_dates(plain(text))
    marks = {f"{day.month}/{day.day}" for dated in dates for day in dated.days}
    marks |= {f"{int(hour) % 12}:{minute or '00'}" for hour, minute in _TIME.findall(text)}
    for token in filter(None, _TOKEN.findall(_TIME.sub(" ", text))):
        marks.add(token)
        for digits in re.findall(r"\d{4,}", token):
            marks |= {digits, digits[-4:]}
    return marks


class Passage:
    """Some sentences of one speaker. What they set aside ("€430, not €630") is not mentioned."""

    def __init__(self, text: str) -> None:
        if len(text) > 2 * _EDGE:
            text = f"{text[:_EDGE]}\n{text[-_EDGE:]}"
        # Some models wrap their messages in JSON.
        self.sentences = sentences(text.replace("\\n", "\n"))
        del self.sentences[_EDGE_SENTENCES:-_EDGE_SENTENCES]

    @cached_property
    def text(self) -> str:
        return "\n".join(_SET_ASIDE.sub(" ;", plain(sentence)) for sentence in self.sentences)

    @cached_property
    def marks(self) -> set[str]:
        return marks_in(self.text)

    @cached_property
    def days(self) -> list[Day]:
        return dates_in(self.text)

    @cached_property
    def figures(self) -> tuple[Figure, ...]:
        return figures_in(self.text)

    @cached_property
    def unit_prices(self) -> set[Decimal]:
        """Those of "€47 each"."""
        text = plain(self.text)
        return {figure.size for figure in self.figures if _EACH.match(text, figure.end)}

    @cached_property
    def clauses(self) -> list[tuple[str, "Passage"]]:
        """With its sentence, each clause that does not deny something or leave it as it is."""
        found = [(sentence, c) for sentence in self.sentences for c in _asserted(sentence)]
        return [(sentence, Passage(clause)) for sentence, clause in found[-_MOST_CLAUSES:]]


def _asserted(sentence: str) -> Iterator[str]:
    for clause in _CLAUSE_END.split(_ADDRESSED.sub(" ", sentence)):
        if not _LEFT_ALONE.search(clause.casefold()):
            yield clause
