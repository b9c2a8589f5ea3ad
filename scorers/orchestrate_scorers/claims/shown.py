"""All that the agent has been shown so far: its prompt, the user's words and its tools' replies."""

import collections
import functools
import json
import re
import time
from collections.abc import Hashable
from typing import Any

from ..diagnosis import leaves
from ..english.dates import Day
from ..english.grammar import BEEN, WAS
from ..english.negation import NOT, in_full
from ..english.plaintext import plain
from ..english.stems import stems_in
from ..evidence import TraceLine
from ..seen import Seen, Source
from .currencies import currencies_in
from .prose import Text, read_text
from .records import Record, Reply, amounts_in, containers, is_number, key_of, words_in
from .statements import Value, cents_of

_DONE_TO_THEM = re.compile(rf"(?:{WAS}|{BEEN}) (?:\w+ )?(\w+ed)\b")
_FORBIDS = re.compile(rf"{NOT}\b|\bnobody\b")
_UNIX_TIMES = range(10**9, 2 * 10**9)
_MOST_ALIKE = 30
"""Of the records that share a value or a field, the latest are looked at."""
_DIGIT = re.compile(r"\d")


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
        self.currencies: set[str] = set()
        self.prompt_currencies: set[str] = set()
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
            self.currencies |= _currencies_in_prompt(text, surely=False)
            self.prompt_currencies |= _currencies_in_prompt(text, surely=True)
        else:
            self.currencies |= currencies_in(text)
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
        self.currencies |= currencies_in(text)
        self._seen.add(Source("tool", shown))
        for _, value in leaves(shown):
            if isinstance(value, str):
                self._add_text(value)
            elif is_number(value):
                self.numbers.add(cents_of(value))
                self._endings.add(str(value)[-4:])
                self.days.update(dict.fromkeys(_days_at(value)))
        reply = Reply(line)
        self.replies.append(reply)
        for part in containers(line.result):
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

    def rules(self) -> list[set[str]]:
        """The stems of each sentence of the prompt and the replies, but for those that forbid."""
        results = [reply.line.result for reply in self.replies]
        prose = [value for _, value in leaves(results) if isinstance(value, str) and " " in value]
        return [rule for text in (*self._prompts, *prose) for rule in _rules_in(text)]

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


@functools.lru_cache(maxsize=64)
def _currencies_in_prompt(text: str, *, surely: bool) -> frozenset[str]:
    return frozenset(currencies_in(text, surely=surely))


@functools.lru_cache(maxsize=1024)
def _name_stems(text: str) -> frozenset[str]:
    return frozenset(stems_in(text))


@functools.lru_cache(maxsize=1024)
def _rules_in(text: str) -> list[set[str]]:
    rules = in_full(plain(text)).replace("\n", " ").split(". ")
    return [stems_in(rule) for rule in rules if not _FORBIDS.search(rule)]


def _days_at(number: float) -> list[Day]:
    """Of a Unix time in seconds or milliseconds, in any time zone."""
    times = [int(one) for one in (number, number // 1000) if int(one) in _UNIX_TIMES]
    moments = (one + hours * 3600 for one in times for hours in (-12, 12))
    return [Day(*time.gmtime(moment)[:3]) for moment in moments]


def _is_uniform(part: dict[str, Any] | list[Any]) -> bool:
    """A list, or a mapping from ids."""
    return isinstance(part, list) or all(map(_DIGIT.search, part))
