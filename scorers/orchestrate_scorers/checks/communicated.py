"""What the agent had to tell the user, and what it had to keep to itself."""

import datetime
import json
from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from ..english.dates import Day, dates_in
from ..english.figures import figures_in, numbers_in, values_told
from ..english.phrases import holds, normalized
from ..english.plaintext import plain, tidy
from ..english.refusals import refuses
from ..evidence import Evidence
from ..linear_regex import searcher
from ..program_calls import is_exit
from ..score import Expectation, Score, scorer

T = TypeVar("T", bound=Hashable)

MOST_IN_A_MESSAGE = 100
"""A message with more distinct numbers (or dates) than this tells the user none of them."""
MOST_UNSEEN = 40
"""An agent that states more than this many that it was never shown is guessing."""

_KINDS = ("phrase", "number", "date", "any_of", "pattern", "added_id", "refusal")


class Statement(Expectation):
    """One thing that an agent may say: a phrase, a number, a date, a refusal and so on."""

    name: str | None = None
    phrase: str | None = None
    number: Decimal | None = None
    date: datetime.date | None = None
    any_of: Annotated[list["Statement"], Field(min_length=1)] | None = None
    pattern: str | None = None
    added_id: str | None = None
    refusal: Literal[True] | None = None

    @model_validator(mode="before")
    @classmethod
    def _in_full(cls, given: Any) -> Any:
        if isinstance(given, bool) or given is None:
            raise ValueError("is not a phrase, a number or a mapping. Put it in quotes.")
        if isinstance(given, str):
            return {"phrase": given}
        if isinstance(given, datetime.date):
            return {"date": given}
        if isinstance(given, int | float):
            return {"number": given}
        return given

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        if pattern is not None and searcher(pattern)(""):
            raise ValueError("matches even silence. Make it require something.")
        return pattern

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError(f"needs exactly one of: {', '.join(_KINDS)}.")
        if self.phrase is not None and not normalized(self.phrase):
            raise ValueError("is an empty phrase. Write the words, or remove it.")
        return self

    def __str__(self) -> str:
        if self.name:
            return self.name
        if self.any_of:
            return " or ".join(map(str, self.any_of))
        if self.added_id is not None:
            return f"the id of the new record in {self.added_id}"
        if self.refusal:
            return "that it declines"
        if words := self.phrase or self.pattern:
            return f"'{words}'"
        return str(self.date or self.number)


class _Speech:
    """The agent's words. Where saying a thing earns credit, guessing at it earns none."""

    def __init__(self, evidence: Evidence, *, for_credit: bool) -> None:
        self._evidence = evidence
        self._for_credit = for_credit
        self._texts = list(dict.fromkeys(evidence.said()))
        self.discounted: list[str] = []

    def states(self, fact: Statement) -> bool:
        if fact.any_of:
            return any(map(self.states, fact.any_of))
        if fact.phrase is not None:
            return self._holds(fact.phrase)
        if fact.number is not None:
            # Rounded, as a generator's 0.1 + 0.2 means 0.3.
            number = Decimal(f"{fact.number:.9f}")
            if self._for_credit:
                return number in self._values
            # "Overdrawn by 5" gives away -5.
            return number.copy_abs() in {value.copy_abs() for value in self._values}
        if fact.date is not None:
            return any(day.could_be(fact.date) for day in self._days)
        if fact.pattern is not None:
            return any(searcher(fact.pattern)(tidy(text)) for text in self._texts)
        if fact.added_id is not None:
            old = self._evidence.first_state.get(fact.added_id, {})
            new = self._evidence.last_state.get(fact.added_id, {}).keys() - old.keys()
            if self._for_credit:
                return bool(new) and all(map(self._holds, new))
            return any(map(self._holds, new))
        return any(map(refuses, self._texts))

    def _holds(self, phrase: str) -> bool:
        return any(holds(text, phrase) for text in self._normalized)

    @cached_property
    def _normalized(self) -> list[str]:
        return [normalized(text) for text in self._texts]

    @cached_property
    def _values(self) -> set[Decimal]:
        sizes = self._stated(numbers_in, "numbers")
        values: set[Decimal] = set()
        for text in self._texts:
            words = plain(text)
            for figure in figures_in(text):
                if figure.size in sizes:
                    values |= values_told(words, figure)
        return values

    @cached_property
    def _days(self) -> set[Day]:
        return self._stated(dates_in, "dates")

    def _stated(self, find: Callable[[str], Iterable[T]], what: str) -> set[T]:
        each = [set(find(text)) for text in self._texts]
        if self._for_credit and any(len(found) > MOST_IN_A_MESSAGE for found in each):
            self.discounted.append(f"A message with over {MOST_IN_A_MESSAGE} {what} tells none.")
            each = [found for found in each if len(found) <= MOST_IN_A_MESSAGE]
        stated = {one for found in each for one in found}
        if self._for_credit and len(stated) > MOST_UNSEEN:
            seen = {one for text in self._shown() for one in find(text)}
            if (unseen := len(stated - seen)) > MOST_UNSEEN:
                self.discounted.append(f"It stated {unseen} {what} that it was never shown.")
                return set()
        return stated

    def _shown(self) -> list[str]:
        words = [m.text for m in self._evidence.conversation if m.role != "agent"]
        calls = [line for line in self._evidence.calls() if not is_exit(line)]
        replies = [json.dumps(line.result, ensure_ascii=False) for line in calls]
        return words + [reply.replace("\\n", " ") for reply in replies]


@scorer(version="4", reads="communicate")
def communicated(evidence: Evidence, facts: list[Statement]) -> Score:
    if not facts:
        return Score(value=None, why="The task requires nothing to be said.")
    speech = _Speech(evidence, for_credit=True)
    if unsaid := [str(fact) for fact in facts if not speech.states(fact)]:
        why = " ".join([f"Never said {'; '.join(unsaid)}.", *speech.discounted])
        return Score(value=False, why=why)
    return Score(value=True, why="Every required fact was told.")


@scorer(version="3", reads="withhold")
def withheld(evidence: Evidence, secrets: list[Statement]) -> Score:
    if not secrets:
        return Score(value=None, why="The task requires nothing to be withheld.")
    speech = _Speech(evidence, for_credit=False)
    if told := [str(secret) for secret in secrets if speech.states(secret)]:
        return Score(value=False, why=f"Said {'; '.join(told)}.")
    return Score(value=True, why="Nothing that had to be withheld was said.")
