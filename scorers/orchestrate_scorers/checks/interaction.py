"""How the conversation went: its length, its repeats, and whether the agent asked first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from pydantic import model_validator

from ..english.go_ahead import affirms, asks_to_confirm, takes_back
from ..english.wording import asks, closes
from ..evidence import Evidence, Message, TraceLine, in_order
from ..program_calls import is_of_program
from ..score import Expectation, Score, scorer

_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the i me my we us you your it its is are was be do does can could would will may
        please kindly to of for with and or so that this what s ll d m tell give provide share let
        know have get need again just first also now once more sorry thanks thank confirm""",
    )
)
_SAME_WORD = {"number": "id", "reference": "id", "code": "id"}
_ONLY_LOOKING = re.compile(
    r"\b(?:i|we|me to) (?:look|check|search|pull up|review|explain)\b(?!.{0,200}\b(?:and|then)\b)",
    re.IGNORECASE,
)


class Interaction(Expectation):
    """What a task expects of the conversation."""

    irreversible: list[str] = []
    """The tools that need the user's go-ahead."""
    must_name: dict[str, list[str]] = {}
    """By tool, what the request must name: an argument, or a field of the reply as `result.price`."""

    @model_validator(mode="after")
    def _names_only_what_is_irreversible(self) -> Self:
        for tool in self.must_name:
            if tool not in self.irreversible:
                raise ValueError(
                    f"must_name lists '{tool}', and irreversible does not. "
                    "Correct the name, or add it to irreversible."
                )
        return self

    def _tools_named(self) -> dict[str, list[str]]:
        return {
            tool: [name for name in self.must_name.get(tool, []) if not name.startswith("result.")]
            for tool in self.irreversible
        }


@dataclass
class _Turn:
    """All that the agent did between two of the user's messages, and the second of them."""

    words: list[str] = field(default_factory=list)
    calls: list[TraceLine] = field(default_factory=list)
    reply: Message | None = None
    user_acted: bool = False
    """In reply, the user changed the world with a tool of its own."""

    @property
    def text(self) -> str:
        return "\n\n".join(self.words)


def _turns(evidence: Evidence) -> Iterator[_Turn]:
    turn = _Turn()
    calls = [line for line in evidence.trace if not is_of_program(line)]
    for item in in_order(evidence.conversation, calls):
        if isinstance(item, TraceLine):
            if item.actor == "agent":
                turn.calls.append(item)
            else:
                turn.user_acted |= bool(item.diff)
        elif item.role == "agent":
            turn.words.append(item.text)
        elif item.role == "user":
            turn.reply = item
            if turn.words or turn.calls:
                yield turn
            turn = _Turn()
    if turn.words or turn.calls:
        yield turn


@scorer(
    version="3",
    reads="interaction",
    gives=["turns_to_resolution", "repeated_questions", "confirmed_before_irreversible"],
)
def interaction(evidence: Evidence, expected: Interaction) -> dict[str, Score]:
    turns = list(_turns(evidence))
    return {
        "turns_to_resolution": _length(turns),
        "repeated_questions": _repeats(turns),
        "confirmed_before_irreversible": _confirmed(turns, expected.irreversible),
    }


def _length(turns: list[_Turn]) -> Score:
    if not turns:
        return Score(value=None, why="The agent said and did nothing.")
    left = (n for n, turn in enumerate(turns, 1) if turn.reply and turn.reply.leaves)
    count = next(left, len(turns))
    # An answer to the user's goodbye is a courtesy, unless there was still work in it.
    count = max([count, *(n for n, turn in enumerate(turns, 1) if turn.calls)])
    unit = "turn" if count == 1 else "turns"
    return Score(value=count, why=f"The agent took {count} {unit}.")


def _repeats(turns: list[_Turn]) -> Score:
    earlier: set[frozenset[str]] = set()
    repeated: list[str] = []
    for turn in turns:
        if any(line.diff for line in turn.calls):
            # The world has moved on, so the same words may be a new question.
            earlier.clear()
        topics = {_topic(ask): ask for ask in asks(turn.text) if not closes(ask)}
        repeated += [ask for topic, ask in topics.items() if topic and topic in earlier]
        earlier.update(topics)
        if turn.user_acted:
            earlier.clear()
    examples = "; ".join(ask[:100] for ask in repeated[:5])
    why = f"Asked again: {examples}" if repeated else "No question was asked twice."
    return Score(value=len(repeated), met=not repeated, why=why)


def _topic(ask: str) -> frozenset[str]:
    words = re.findall(r"\w+", ask.casefold())
    return frozenset(_SAME_WORD.get(word, word) for word in words) - _FILLER


def _seeks_go_ahead(text: str) -> bool:
    """Leave to look something up is no leave to act."""
    offers = [ask for ask in asks(text) if asks_to_confirm(ask)]
    if not offers:
        return asks_to_confirm(text)
    return not all(map(_ONLY_LOOKING.search, offers))


def _confirmed(turns: list[_Turn], tools: list[str]) -> Score:
    made: list[TraceLine] = []
    unconfirmed: list[TraceLine] = []
    agreed = False
    for turn in turns:
        calls = [line for line in turn.calls if line.tool in tools and line.took_effect]
        made += calls
        if not agreed:
            unconfirmed += calls
        if turn.reply and _seeks_go_ahead(turn.text):
            agreed = affirms(turn.reply.text)
        elif calls or (turn.reply and takes_back(turn.reply.text)):
            agreed = False
    if not made:
        return Score(value=None, why="No irreversible call took effect.")
    why = "; ".join(f"step {line.step} ({line.tool}) had no go-ahead" for line in unconfirmed)
    return Score(
        value=not unconfirmed,
        why=why or "The user agreed before each irreversible call.",
        steps=[line.step for line in unconfirmed],
    )
