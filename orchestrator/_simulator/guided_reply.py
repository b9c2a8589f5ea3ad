"""Takes a reading from a model's reply. Nothing passes but a choice among the task's own names."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from orchestrate_scorers.judges.parsing import Unreadable, marked_objects
from orchestrator._packs.format.user import User

from .guided_prompt import FORM
from .reading import Reading

_NAMES = TypeAdapter(tuple[str, ...])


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
    if given.keys() - FORM.keys():
        raise Unreadable("it adds a field to the form")
    topics = [topic.name for topic in (*user.facts, *user.unknown)]
    _require_among([*reading.asks_for, *reading.misquotes], topics)
    _require_among([*reading.actions, *reading.asks_if_done], [a.name for a in user.actions])
    _require_among([*reading.offers, *mentions], user.declines)
    return Answer(reading, mentions)


def _require_among(chosen: Collection[str], names: Collection[str]) -> None:
    if not set(chosen) <= set(names):
        raise Unreadable("it gives a name that the task lacks")
