"""What an agent can know in a task: all that it is told or could ask for, and what it has read."""

import datetime
import functools
import math
import re
from collections.abc import Iterable
from typing import Any

from orchestrate_scorers.diagnostics.grounding import is_known
from orchestrate_scorers.english.figures import dates_in, numbers_in
from orchestrate_scorers.seen import Seen, Source
from orchestrate_scorers.workspace import own_files
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack

from ..played import Played, told_by_user
from ..replies import unescaped, unpacked
from ..wrong_values import is_date
from .date_hints import DateHints

_PIECE = re.compile(r"\d+|[^\W\d_]+")
_WORD = re.compile(r"[\w#+](?:[\w.@/#+-]{0,98}\w)?")
_BIRTH = re.compile(r"birth|(?:^|_)dob$", re.IGNORECASE)
_MARK_OF_ID = re.compile(r"[\d@]|\w[./_]\w")


class Knowledge(Seen):
    """Unlike a score, it reads everything closely: it has to show that a value has no source."""

    def __init__(self, pack: Pack, task: Task, reference: Played) -> None:
        super().__init__()
        self._room = 2**62
        self._operands_seen = Seen()
        self._all_pieces: set[str] = set()
        self.codes: dict[str, None] = {}
        """Words of the user's, and then of replies, that look like ids."""
        prompt = [pack.context(task).tools.text, pack.instructions(task)]
        self._hints = DateHints()
        for text in prompt:
            self._learn(Source("system", text))
        self.hear("\n".join(told_by_user(task)))
        for file in own_files(reference.evidence.first_files or {}).values():
            self.read(file.text, is_related=False)

    def hear(self, text: str) -> None:
        self._learn(Source("user", text))

    def read(self, reply: Any, echoes: Iterable[str] = (), *, is_related: bool = True) -> None:
        """Only related replies are worked from. Among enough numbers, some sum gives any amount."""
        reply = unpacked(reply)
        if isinstance(reply, str):
            reply = f"{reply}\n{unescaped(reply)}" if "\\" in reply else reply
        self._learn(Source("tool", reply, tuple(echoes)), is_related)

    def lacks(self, name: str, value: Any) -> bool:
        """It is an id, a date or an amount, with no source."""
        if _BIRTH.search(name) and is_date(value) and (days := dates_in(value)):
            # No "next week" leads to this one.
            return not any(map(self._days.has, [days[0], days[0]._replace(year=None)]))
        return is_known(name, value, self) is False

    def could_type(self, name: str, value: Any) -> bool:
        """For any argument: a name that nobody has said is no more at hand than an id is."""
        if is_date(value):
            return not self.lacks(name, value)
        return _pieces(str(value)) <= self._all_pieces and not self.lacks(name, value)

    def has_date(self, date: datetime.date) -> bool:
        return super().has_date(date) or self._hints.lead_to(date, super().has_date)

    def has_amount(self, amount: float) -> bool:
        if not math.isfinite(amount):
            return False
        is_shown = self._numbers.has(round(abs(amount) * 100))
        return is_shown or self._operands_seen.has_amount(amount)

    def _learn(self, source: Source, is_related: bool = True) -> None:
        self.add(source)
        text = source.text()
        if source.role == "system":
            self._all_pieces |= _pieces(text)
        else:
            self._all_pieces.update(_PIECE.findall(text.casefold()))
            self.codes.update(dict.fromkeys(filter(_MARK_OF_ID.search, words_in(text))))
        if not is_related:
            return
        self._hints.add(text)
        # A reply that is all text does not mark its amounts, any more than a user does.
        if source.role == "tool" and isinstance(source.content, str):
            source = Source("user", text)
        self._operands_seen.add(source)


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def states(text: str, amount: float) -> bool:
    return any(abs(float(number) - amount) < 0.005 for number in numbers_in(text))


@functools.lru_cache(maxsize=2**16)
def _pieces(text: str) -> frozenset[str]:
    return frozenset(_PIECE.findall(text.casefold()))
