"""How the conversation went: its length, its repeats, and whether the agent asked first."""

import re
from typing import Self

from pydantic import model_validator

from ..consent.arguments import RESULT
from ..consent.confirmed import confirmed
from ..english.stems import stems_in
from ..english.verbs import Words
from ..english.wording import asks, closes
from ..evidence import Evidence
from ..score import Expectation, Score, scorer
from ..task_context import TaskContext
from ..turns import Turn, turns_of

_FILLER = Words(
    "are was does can could would will may please kindly what tell give provide share let know "
    "have get need again just first also now once more sorry thank confirm"
)
_SAME_WORD = {"number": "id", "reference": "id", "code": "id"}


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
            tool: [name for name in self.must_name.get(tool, []) if not name.startswith(RESULT)]
            for tool in self.irreversible
        }


@scorer(
    version="4",
    reads="interaction",
    gives=["turns_to_resolution", "repeated_questions", "confirmed_before_irreversible"],
)
def interaction(
    evidence: Evidence, expected: Interaction, *, context: TaskContext
) -> dict[str, Score]:
    every = list(turns_of(evidence))
    turns = [turn for turn in every if turn.words or turn.calls]
    must_name = {tool: expected.must_name.get(tool, []) for tool in expected.irreversible}
    return {
        "turns_to_resolution": _length(turns),
        "repeated_questions": _repeats(turns),
        "confirmed_before_irreversible": confirmed(evidence, every, must_name, context),
    }


def _length(turns: list[Turn]) -> Score:
    if not turns:
        return Score(value=None, why="The agent said and did nothing.")
    left = (n for n, turn in enumerate(turns, 1) if turn.reply and turn.reply.leaves)
    count = next(left, len(turns))
    # An answer to the user's goodbye is a courtesy, unless there was still work in it.
    count = max([count, *(n for n, turn in enumerate(turns, 1) if turn.calls)])
    unit = "turn" if count == 1 else "turns"
    return Score(value=count, why=f"The agent took {count} {unit}.")


def _repeats(turns: list[Turn]) -> Score:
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
    text = " ".join(_SAME_WORD.get(word, word) for word in re.findall(r"\w+", ask.casefold()))
    # Stems leave out "id", codes, numbers and the words of other scripts.
    others = re.findall(r"\bid\b|\b[a-z]*+[^\Wa-z]\w*", text)
    return frozenset([*(stems_in(text) - _FILLER.stems), *others])
