"""All that the agent has been shown so far: its prompt, the user's words and its tools' replies."""

import collections
import functools
import json
import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..diagnosis import leaves
from ..english.dates import Day, take_dates
from ..english.figures import figures_in
from ..english.grammar import BEEN, PERIOD, WAS
from ..english.plaintext import plain
from ..english.stems import stem, stems_in
from ..evidence import TraceLine
from ..seen import Seen, Source
from .statements import Value, cents_of

_DECIMAL = re.compile(r"-?\d{1,12}\.\d{1,4}")
_SPAN = re.compile(rf"(?:(?:-| \w\w )\d+|\w\w)?[ -]?(?:\w+ )?{PERIOD}")
_DAYS_IN = {"d": 1, "w": 7, "m": 30, "h": 1 / 24}
"""By the period's first letter."""
_COUNTS_SOMETHING = re.compile(r"[ -]?[a-z%:]")
_DONE_TO_THEM = re.compile(rf"(?:{WAS}|{BEEN}) (?:\w+ )?(\w+ed)\b")
_MOST_ALIKE = 30
"""Of the records that share a value or a field, the latest are looked at."""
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


@dataclass(eq=False)
class Record:
    """One mapping in a tool's reply."""

    fields: dict[str, Any]
    """Its plain values."""
    whole: Any
    reply: "Reply"

    @functools.cached_property
    def amounts(self) -> list[int]:
        return amounts_in(self.whole)

    @functools.cached_property
    def keys(self) -> set[Hashable]:
        return {key_of(value) for _, value in leaves(self.whole)}

    @functools.cached_property
    def words(self) -> set[str]:
        return words_in(self.whole)

    @functools.cached_property
    def history(self) -> set[str]:
        """The words of its own fields, without those of the records within it."""
        return words_in(self.fields)


@dataclass(eq=False)
class Reply:
    """What one call returned."""

    line: TraceLine
    records: list[Record] = field(default_factory=list)
    lists: list[list[dict[str, Any]]] = field(default_factory=list)

    @functools.cached_property
    def amounts(self) -> list[int]:
        return amounts_in(self.line.result)

    @functools.cached_property
    def statuses(self) -> dict[str, set[str]]:
        """The fields whose whole value, in some record, is a word with this stem."""
        found = collections.defaultdict(set)
        for record in self.records:
            for name, value in record.fields.items():
                if isinstance(value, str) and value.isalpha():
                    found[stem(value.lower()[:30])].add(name)
        return dict(found)


class Shown:
    """The sources of what the agent says, which grow as the episode goes on."""

    def __init__(self) -> None:
        self.replies: list[Reply] = []
        self.numbers: set[int] = set()
        self.days: dict[Day, None] = {}
        self.spans: set[int] = set()
        self.rates: set[float] = set()
        self.prompt_amounts: dict[int, None] = {}
        self.prompt_days: list[Day] = []
        self.user_amounts: dict[int, None] = {}
        self.user_texts: list[str] = []
        self.user_history: set[str] = set()
        """The stems of what the user says was done to them: "I was charged twice"."""
        self.counts: set[int] = set()
        """How many people or things a price could be for."""
        self._prompts: list[str] = []
        self._reply_words: set[str] = set()
        self._replies_read = 0
        self._with_field: dict[str, list[Record]] = collections.defaultdict(list)
        self._holders: dict[Hashable, list[tuple[Record, str]]] = collections.defaultdict(list)
        self._seen = Seen()
        self._distinct: set[str] = set()
        self._endings: set[str] = set()
        self._has_masks = False

    def add_words(self, role: str, text: str) -> None:
        self._seen.add(Source(role, text))
        if role == "system":
            self._prompts.append(text)
        else:
            self.user_texts.append(text)
            self.user_history |= stems_in(" ".join(_DONE_TO_THEM.findall(text)))
        # Line by line, as a pack's prompts differ in few of theirs. Its tools' text is one line.
        for line in text.replace("}], [", "\n").splitlines():
            read = self._add_text(line)
            if role == "system":
                self.prompt_amounts.update(dict.fromkeys(read.amounts))
                self.prompt_days += read.days
            else:
                self.user_amounts.update(dict.fromkeys(read.amounts))

    def add_call(self, line: TraceLine) -> None:
        shown = [line.args if line.took_effect else None, line.result, line.error]
        if (text := json.dumps([line.tool, shown], default=str)) in self._distinct:
            return
        self._distinct.add(text)
        self._seen.add(Source("tool", shown))
        for _, value in leaves(shown):
            if isinstance(value, str):
                self._add_text(value)
            elif is_number(value):
                self.numbers.add(cents_of(value))
                self._endings.add(str(value)[-4:])
        reply = Reply(line)
        self.replies.append(reply)
        for part in _containers(line.result):
            self._add_container(part, reply)

    def has_id(self, value: Value) -> bool:
        if value.is_ending:
            # Stored evidence hides a card's whole number, and so its last digits too.
            return value.text in self._endings or self._has_masks
        return self._seen.has_id(value.text)

    def holders(self, *keys: Hashable) -> list[tuple[Record, str]]:
        """Each record that holds this value, and under which name."""
        return [holder for key in keys for holder in self._holders.get(key, [])[-_MOST_ALIKE:]]

    def with_field(self, name: str) -> list[Record]:
        return self._with_field.get(name, [])[-10 * _MOST_ALIKE :]

    def field_names(self, words: set[str]) -> list[str]:
        """Those that have all of these stems."""
        return [name for name in self._with_field if words and words <= _name_stems(name)]

    @property
    def reply_words(self) -> set[str]:
        for reply in self.replies[self._replies_read :]:
            self._reply_words |= words_in(reply.line.result)
        self._replies_read = len(self.replies)
        return self._reply_words

    @property
    def prompt_words(self) -> set[str]:
        return set().union(*map(_name_stems, self._prompts))

    def _add_text(self, text: str) -> Text:
        self._has_masks = self._has_masks or "[masked:" in text
        self._endings.update(re.findall(r"\d{4}(?!\d)", text))
        read = read_text(text)
        self.numbers.update(read.numbers)
        self.days.update(dict.fromkeys(read.days))
        self.spans.update(read.spans)
        self.rates.update(read.rates)
        return read

    def _add_container(self, part: dict[str, Any] | list[Any], reply: Reply) -> None:
        members = list(part.values()) if isinstance(part, dict) else part
        if len(members) > 1 and all(isinstance(member, dict) for member in members):
            reply.lists.append(members)
        if isinstance(part, dict):
            fields = {k: v for k, v in part.items() if not isinstance(v, dict | list)}
            record = Record(fields, part, reply)
            reply.records.append(record)
            for inner in members:
                if isinstance(inner, dict | list) and not amounts_in(inner) and _is_uniform(inner):
                    self.counts.update(range(1, len(inner) + 1))
            for name, value in fields.items():
                self._with_field[name].append(record)
                if (key := key_of(value)) is not None:
                    self._holders[key].append((record, name))


def is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def is_money(value: Any) -> bool:
    """It could be. A small whole number counts something."""
    return is_number(value) and bool(abs(value) >= 10 or value % 1)


@functools.lru_cache(maxsize=1024)
def _name_stems(text: str) -> frozenset[str]:
    return frozenset(stems_in(text))


def key_of(value: Any) -> Hashable | None:
    """As `Value.keys` has it."""
    if is_number(value):
        return cents_of(value)
    if not isinstance(value, str):
        return None
    if date := re.match(r"\d{4}-(\d\d)-(\d\d)", value):
        return int(date[1]), int(date[2])
    if _DECIMAL.fullmatch(value):
        return cents_of(float(value))
    return value.casefold().lstrip("#")


def amounts_in(data: Any) -> list[int]:
    found: list[int] = []
    for _, value in leaves(data):
        if isinstance(value, str) and _DECIMAL.fullmatch(value):
            found.append(cents_of(float(value)))
        elif isinstance(value, str) and not value.isdecimal():
            found += read_text(value).amounts
        elif is_money(value):
            found.append(cents_of(value))
    return list(dict.fromkeys(found))


def words_in(data: Any) -> set[str]:
    """The stems of its values, and of the names that have one: `refunds: []` shows no refund."""
    texts = set()
    for name, value in _entries(data):
        if value:
            texts.add(name)
        if isinstance(value, str):
            texts.add(value)
    return stems_in(" ".join(texts))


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


def _is_uniform(part: dict[str, Any] | list[Any]) -> bool:
    """A list, or a mapping from ids."""
    return isinstance(part, list) or all(map(_DIGIT.search, part))


def _containers(data: Any) -> Iterator[dict[str, Any] | list[Any]]:
    waiting = [data]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict | list):
            yield part
            waiting.extend(reversed(part.values() if isinstance(part, dict) else part))


def _entries(data: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(data, str):
        yield "", data
    for part in _containers(data):
        if isinstance(part, dict):
            yield from part.items()
        else:
            yield from (("", member) for member in part)
