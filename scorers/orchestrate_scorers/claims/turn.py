"""One message, and what had been shown and done when it was sent."""

import collections
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..diagnosis import is_prose, leaves
from ..english.grammar import AN, IN_LY, TO, YOU
from ..english.reports import Report
from ..english.stems import stems_in
from ..evidence import TraceLine
from .actions import Action
from .records import Record, is_money, key_of
from .shown import Shown
from .statements import Statement, Value
from .tools import Toolbox

_PREPOSITION = re.compile(rf"\b{TO}\b|\(")
_TO_WHOM = re.compile(rf"\s*(?:(?:that|{YOU}|up|in|for|on) ){{0,3}}")
_NEW = re.compile(rf"{AN} ")
_NO_NOUN = re.compile(rf"(?<![^\s(])[^\s\d]*+\d\S*|\b\w\w{IN_LY}\b")
_CODE = re.compile(r"\d|^[^a-z]+$")


def nouns_in(text: str) -> set[str]:
    """The stems of its words, without ids and adverbs."""
    return stems_in(_NO_NOUN.sub("", text))


@dataclass(frozen=True)
class Said:
    """A report, in its sentence."""

    report: Report
    statement: Statement

    @cached_property
    def place(self) -> slice:
        """Of the thing itself, without what hangs on it."""
        text, thing = self.statement.text, self.report.thing
        lead = _TO_WHOM.match(text, thing.start, thing.stop)
        start = lead.end() if lead else thing.start
        end = _PREPOSITION.search(text, start, thing.stop)
        return slice(start, end.start() if end else thing.stop)

    @cached_property
    def thing(self) -> str:
        return self.statement.text[self.place].strip(" .!")

    @cached_property
    def nouns(self) -> set[str]:
        return nouns_in(self.thing)

    @cached_property
    def phrase(self) -> str:
        return self.statement.text[self.report.span]

    @cached_property
    def values(self) -> list[Value]:
        return self.statement.values_in(self.report.span)

    @cached_property
    def amount(self) -> Value | None:
        """The sum that is the thing itself."""
        amounts = (v for v in self.statement.values_in(self.place) if v.kind == "amount")
        return next(amounts, None)

    @property
    def is_new(self) -> bool:
        """It is "a voucher", and not "your booking"."""
        return bool(_NEW.match(self.thing))


@dataclass(frozen=True)
class Turn:
    """What the checks of one message share."""

    tools: Toolbox
    shown: Shown
    actions: Sequence[Action]
    failures: Sequence[TraceLine]
    """The agent's calls that failed, and changed nothing."""
    statements: Sequence[Statement]
    proposes: bool
    """The message asks for a go-ahead."""

    @cached_property
    def rules(self) -> list[set[str]]:
        return self.shown.rules()

    @cached_property
    def asked_for(self) -> set[str]:
        """The stems of the user's words, and of the actions'."""
        words = stems_in(" ".join(self.shown.user_texts))
        return words.union(*(action.words for action in self.actions))

    @cached_property
    def declines(self) -> bool:
        return any(statement.declines for statement in self.statements)

    @cached_property
    def words(self) -> collections.Counter[str]:
        """In how many of the message's sentences each stem and each id comes."""
        return collections.Counter(
            word
            for statement in self.statements
            for word in {*nouns_in(statement.text), *(value.text for value in statement.values)}
        )

    @cached_property
    def chosen(self) -> dict[Action, list[tuple[Record, str]]]:
        """The records that each action's arguments pick out, and by which field."""
        return {
            action: [
                holder
                for name, value in leaves(action.args)
                if not is_prose(name) and not isinstance(key_of(value), tuple)
                if is_money(value) or (isinstance(value, str) and _CODE.search(value))
                for holder in self.shown.holders(key_of(value))
            ]
            for action in self.actions
        }
