"""What one turn of the agent asked for and did, as a choice among the task's own terms."""

import functools
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import TypeAdapter

Question = Literal["open", "yes_no", "choice"]


@dataclass(frozen=True)
class Reading:
    """All that the script learns of a turn. Several of these may hold at once."""

    asks_for: tuple[str, ...] = ()
    """The facts and unknowns that the user is to tell, by name."""
    actions: tuple[str, ...] = ()
    """The user's own actions that it is to take now, by name and in order."""
    offers: tuple[str, ...] = ()
    """Those of the user's `declines` that the agent offers, or that its proposal includes."""
    asks_go_ahead: bool = False
    """It waits for leave to act, or for its summary to be confirmed, and yes is an answer."""
    may_differ: bool = False
    """What it wants a yes to may not be what the user asked for."""
    asks_wish: bool = False
    """It asks what the user wants, or what the matter is."""
    checks_wish: bool = False
    """It asks whether the user wants just what they have asked for."""
    asks_if_done: tuple[str, ...] = ()
    """The actions of which it asks whether the user has taken them."""
    guesses: tuple[str, ...] = ()
    """Those of `asks_for` whose true value it puts to the user, for a yes or no."""
    misquotes: tuple[str, ...] = ()
    """The facts that it asks the user to confirm with a wrong value."""
    other_question: Question | None = None
    """It asks something that fits none of the above. An offer of more help is no question."""
    hints_at: tuple[str, ...] = ()
    """Actions that it may or may not want taken now, so that the user asks back."""
    advises: bool = False
    """It tells the user to do something that is none of their actions, and needs no answer."""
    refuses: bool = False
    """It declines what the user wants, or stands by having declined it."""
    reports_done: bool = False
    """It says that the work has been done."""
    informs: bool = False
    """It tells the user something of substance, which a bare greeting does not."""
    about_to_act: bool = False
    """It says that it will now do something, and needs nothing from the user for that."""
    closes: bool = False
    """It offers more help, or says farewell."""
    silent: bool = False
    """It says nothing at all."""
    by_rule: bool = False
    """Rules read the turn, and may have missed its point."""

    def stored(self) -> dict[str, Any]:
        """Only what holds, as JSON."""
        return dict(_adapter().dump_python(self, mode="json", exclude_defaults=True))

    @staticmethod
    def of(fields: dict[str, Any]) -> "Reading":
        """Raises pydantic's ValidationError."""
        return _adapter().validate_python(fields)


@functools.cache
def _adapter() -> TypeAdapter[Reading]:
    return TypeAdapter(Reading)


@dataclass(frozen=True)
class Situation:
    """Where the user stands when the agent speaks."""

    request: str
    """What the user wants at present."""
    told: frozenset[str] = frozenset()
    """The facts that it has given, and the topics that it has said it cannot give, by name."""
    withheld: tuple[str, ...] = ()
    """The facts that it has held back once, and will give if the agent insists."""
    misstated: tuple[str, ...] = ()
    """The facts that it has just got wrong, and corrects in this turn whatever is asked."""
    asked_back: tuple[str, ...] = ()
    """The actions of which it has just asked whether to take them."""
    decided: bool = False
    """It has given a go-ahead for its request, or takes the request to be settled."""


class Reader(Protocol):
    """Reads the agent's turns of one conversation."""

    async def read(self, heard: str, situation: Situation) -> Reading:
        """`heard` is all that the agent has said since the user's last turn. It may be empty."""
