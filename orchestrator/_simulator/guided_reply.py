"""Takes a reading from a model's reply. Nothing passes but a choice among the task's own names."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from orchestrate_scorers.judges.parsing import Unreadable, marked_objects
from orchestrator._packs.format.user import User

from .reading import Reading

_NAMES = TypeAdapter(tuple[str, ...])
_NOT_THE_MODELS = {"guesses", "silent"}
_FIELDS = {field.name for field in dataclasses.fields(Reading)} - _NOT_THE_MODELS


@dataclass(frozen=True)
class Answer:
    """A model's form, checked."""

    reading: Reading
    only_mentions: tuple[str, ...]
    """Those of the user's `declines` that it saw in the turn, and holds not to be offered."""


def read_answer(reply: str, nonce: str, user: User) -> Answer:
    """Raises Unreadable."""
    answer, *repeats = (_checked(form, user) for form in marked_objects(reply, nonce))
    if any(other != answer for other in repeats):
        raise Unreadable("it holds readings that differ")
    return answer


def _checked(form: dict[str, Any], user: User) -> Answer:
    given = {key: value for key, value in form.items() if value is not None}
    try:
        mentions = _NAMES.validate_python(given.pop("only_mentions", ()))
        reading = Reading.of(given)
    except ValidationError:
        raise Unreadable("a field of its form is of the wrong kind") from None
    if given.keys() - _FIELDS:
        raise Unreadable("it adds a field to the form")
    facts = [fact.name for fact in user.facts]
    _require_among(reading.asks_for, [*facts, *(topic.name for topic in user.unknown)])
    _require_among(reading.misquotes, facts)
    _require_among([*reading.actions, *reading.asks_if_done], [a.name for a in user.actions])
    _require_among([*reading.offers, *mentions], user.declines)
    return Answer(reading, mentions)


def _require_among(chosen: Collection[str], names: Collection[str]) -> None:
    if not set(chosen) <= set(names):
        raise Unreadable("it gives a name that the task lacks")
