"""The places near a fork's step at which an agent can take over."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrate_scorers.evidence import Message, TraceLine, in_order

from ..fork_point import Recording
from ..handover import Item


def items_of(recording: Recording) -> list[Item]:
    """A request from the container is left out, since its command makes it again."""
    calls = [line for line in recording.trace if not line.via]
    return in_order(recording.conversation, calls)


def is_words(item: Item, role: str) -> bool:
    return isinstance(item, Message) and item.role == role


def is_call(item: Item, actor: str) -> bool:
    return isinstance(item, TraceLine) and item.actor == actor


def has_opening(items: Sequence[Item]) -> bool:
    return _after_users_turn(items, 0) > 0


@dataclass(frozen=True)
class Places:
    """Each is a count of the recording's items, and they come in this order."""

    before_words: int
    """Before the agent's words that led to the step. Past the last step, those are all the rest."""
    before_step: int
    after_user: int
    """After the user's turn, if the step is part of one. Otherwise before the step."""
    is_past_end: bool

    @classmethod
    def near(cls, step: int, items: Sequence[Item]) -> "Places":
        calls = [place for place, item in enumerate(items) if isinstance(item, TraceLine)]
        later = (
            p for p, item in enumerate(items) if isinstance(item, TraceLine) and item.step >= step
        )
        if (before_step := next(later, None)) is None:
            start = calls[-1] + 1 if calls else 0
            if not calls or is_call(items[calls[-1]], "user"):
                start = _after_users_turn(items, start)
            return cls(start, len(items), len(items), is_past_end=True)
        start = before_step
        while start and is_words(items[start - 1], "agent"):
            start -= 1
        return cls(start, before_step, _after_users_turn(items, before_step), is_past_end=False)

    @property
    def agents_turn(self) -> int:
        """The first of them at which the user is not in the middle of a turn."""
        return self.after_user if self.before_words == self.before_step else self.before_words


def _after_users_turn(items: Sequence[Item], start: int) -> int:
    """`start` itself, unless the user's calls from there, if any, end in words of the user's."""
    for place in range(start, len(items)):
        if is_words(items[place], "user"):
            return place + 1
        if not is_call(items[place], "user"):
            break
    return start
