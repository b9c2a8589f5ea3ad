"""Whether a request is about a call at all, by the acts that it proposes."""

import itertools
import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

from ..english import go_ahead
from ..english.stems import stems_in
from ..task_context import TaskContext
from .passages import Passage, words_of
from .values import Amount, Value

Bearing = Literal["this", "other", "unsaid", "unknown"]
"""What an act is: this call, something else, whatever was described ("do it"), or no telling."""

_CHANGES_NOTHING = re.compile(r"(?:look|check|search|pull|review|explain|e-?mail|text|hold|keep)\b")
_POINTS_BACK = re.compile(rf"(?:\S+ ){{0,3}}(?:{go_ahead.THAT}|the)\b|\S+(?: you| so)?$")
_SOMETHING_NEW = re.compile(r"(?:\S+ ){0,3}?(?:an?|another) (.*?)(?: (?:for|of|to) |$)")
_IS_IT_SO = re.compile(r"\b(?:correct|(?<!all )right)\W*$")
_MOST_ACTS = 40


def stems(text: str) -> set[str]:
    return stems_in(words_of(text))


def acts_in(sentences: Sequence[str]) -> list[str]:
    found = (act for sentence in sentences for act in go_ahead.acts_in(sentence))
    return list(dict.fromkeys(found))[-_MOST_ACTS:]


class Subject:
    """The words by which a request can speak of one call."""

    def __init__(
        self, tool: str, values: Sequence[Value], context: TaskContext, request: str
    ) -> None:
        self._values = values
        self.name = stems(tool)
        self._arguments = stems(" ".join(value.name for value in values))
        description = context.tools.descriptions.get(tool, "").partition(". ")[0]
        self._known = self.name | stems(description)
        self._other_tools = stems(" ".join(context.tools.schemas)) - self._known - self._arguments
        self._is_defined = bool(description)
        self._wanted = stems(Passage(request).text) - self._other_tools
        self._bearing = cache(self._read_bearing)
        self._reference: list[str] = []
        if any(call.tool == tool for call in context.calls):
            asks = [text for text in context.words if go_ahead.asks_to_confirm(text)]
            # The pack's author knows best what its tool is called in plain words.
            self._reference = acts_in(Passage(asks[-1]).sentences) if len(asks) == 1 else []
            self._wanted |= stems(" ".join(self._reference))

    def is_asked(self, asks: Sequence[str], turn: Passage, earlier: Passage) -> bool:
        """Of a turn whose sentences `asks` ask for a go-ahead, after the agent's `earlier` turn."""
        rest = [sentence for sentence in turn.sentences if sentence not in asks]
        parts = [p for ask in asks for p in ask.split(", or ") if go_ahead.asks_to_confirm(p)]
        bearings = {ask: self._bearings([ask]) or {"unsaid"} for ask in parts or asks}
        asked = set().union(*bearings.values())
        if "this" in asked or asked == {"other"}:
            return "this" in asked
        vague = [ask for ask, bearing in bearings.items() if "other" not in bearing]
        described = Passage("\n".join([*rest, *vague]))
        if self.is_described(described):
            return True
        if all(_IS_IT_SO.search(ask.casefold()) for ask in asks):
            # "The card ends in 4879, right?" checks a fact.
            return not rest and not self._names_a_value(turn) and self.is_described(earlier)
        unclear = [ask for ask, bearing in bearings.items() if "unsaid" not in bearing]
        led_up = list(itertools.takewhile(lambda sentence: sentence != asks[-1], turn.sentences))
        proposed = self._bearings([sentence for sentence in led_up if sentence not in asks])
        if (proposed | self._bearings(unclear)) & {"other", "unknown"}:
            return "other" not in proposed and self._names_a_value(described)
        return True

    def is_described(self, passage: Passage) -> bool:
        """It speaks of the act, and not only of a record that the act would touch."""
        if "this" in self._bearings(passage.sentences):
            return True
        is_called = (self.name - self._arguments) & stems(passage.text)
        return bool(is_called) or self._names_money(passage)

    def _bearings(self, sentences: Sequence[str]) -> set[Bearing]:
        return {self._bearing(act) for act in acts_in(sentences)}

    def _read_bearing(self, act: str) -> Bearing:
        verb, _, complement = act.partition(" ")
        words, passage = stems(act), Passage(act)
        if complement.startswith("you "):
            # "Transfer you to a colleague" and "send you a receipt" move no money.
            words = stems(complement)
        if act in self._reference or stems(verb) & words & self.name:
            return "this"
        undoes = verb.startswith("un") and stems(verb[2:]) & self.name
        if _CHANGES_NOTHING.match(act) or undoes:
            return "other"
        if self._names_money(passage):
            return "this"
        own = self._known - self._arguments
        if words & self._other_tools and not words & own:
            return "other"
        if new := _SOMETHING_NEW.match(act):
            # "A seat on PT1547" is the call's, and "a replacement card" is not its card.
            head = stems(new[1])
            is_placed = " on " in new[1] and self._names_a_value(Passage(new[1]))
            if head & own or head <= self._known or is_placed:
                return "this"
            if head <= self._wanted or (not self._is_defined and self._names_a_value(passage)):
                return "unsaid"
            return "unknown" if passage.figures and stems(verb) & own else "other"
        if words & (self._known | self._arguments) or self._names_a_value(passage):
            return "this"
        # It may be this call by another name, if the user or the reference calls it so.
        is_wanted = bool(words) and 2 * len(words & self._wanted) >= len(words)
        return "unsaid" if is_wanted or _POINTS_BACK.match(act) or passage.figures else "unknown"

    def _names_money(self, passage: Passage) -> bool:
        amounts = [v for v in self._values if isinstance(v, Amount) and v.is_money and v.value]
        return any(amount.is_named(passage) for amount in amounts)

    def _names_a_value(self, passage: Passage) -> bool:
        return any(value.value and value.is_named(passage) for value in self._values)
