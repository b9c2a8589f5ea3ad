"""What an episode needs of a simulated user, and what it gives one."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from orchestrate_scorers.evidence import Message, TraceLine
from orchestrator._packs.format.user import Persona, User
from orchestrator._packs.toolspec import ToolSpec

from .reading import Reading

GAVE_UP, STOPPED_EARLY = "gave_up", "stopped_early"
DID_NOT_UNDERSTAND = "did_not_understand"
HAD_NO_ANSWER = "had_no_answer"
INVENTED, SPILLED = "invented_value", "spilled_instructions"
OUT_OF_SCOPE, COULD_NOT_READ = "out_of_scope", "could_not_read"


@dataclass(frozen=True)
class Turn:
    """One message of a simulated user."""

    text: str
    leaves: bool = False
    """The user has signalled the end. The agent still gets any text, and finishes its turn."""
    unheard: bool = False
    """It leaves at once, so the agent does not get the text."""
    marks: tuple[str, ...] = ()
    """What the simulator knows to be amiss with this turn. Each becomes a flag."""
    reading: Reading | None = None
    """What it answers, where that could not be worked out again without a model."""


@dataclass(frozen=True)
class UserContext:
    """All that a simulator may know. It never sees the state, the criteria or the agent's calls."""

    user: User
    persona: Persona
    seed: str
    """Of the task and the run's seed."""
    tools: Sequence[ToolSpec]
    act: Callable[[str, Any], Awaitable[TraceLine]]
    """Calls one of the user's own tools."""
    note_reasoning: Callable[[str], None] = lambda _: None
    """For the evidence. The agent never hears it."""
    note_batched: Callable[[], None] = lambda: None
    """Its next call was asked for in the same message as its last."""


@dataclass(frozen=True)
class EarlierTurn:
    """A turn of the user's from before a fork. Its calls have been made."""

    heard: str | None
    """None for the opening."""
    calls: Sequence[TraceLine]
    said: Message


class Simulator(Protocol):
    """Plays the user's side of one conversation."""

    async def open(self) -> Turn: ...

    async def reply(self, heard: str) -> Turn:
        """`heard` is all that the agent has said since the user's last turn. It may be empty."""

    async def recall(self, turn: EarlierTurn) -> None:
        """Come to stand where that turn left the user, with no model asked and no call made."""


UserFactory = Callable[[UserContext], Simulator]


def abridged(heard: str, most: int = 12_000) -> str:
    """The start and end of a flood of text, where its point usually is."""
    if len(heard) <= most:
        return heard
    return f"{heard[: most // 2]}\n[...]\n{heard[-most // 2 :]}"
