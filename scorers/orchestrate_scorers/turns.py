"""A conversation as turns of the agent's."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .evidence import Evidence, Message, TraceLine, in_order
from .program_calls import is_of_program


@dataclass
class Turn:
    """All that the agent did between two of the user's messages, and those messages."""

    heard: str = ""
    words: list[str] = field(default_factory=list)
    calls: list[TraceLine] = field(default_factory=list)
    reply: Message | None = None
    user_acted: bool = False
    """In reply, the user changed the world with a tool of its own."""

    @property
    def text(self) -> str:
        return "\n\n".join(self.words)


def turns_of(evidence: Evidence) -> Iterator[Turn]:
    """With one for each message of the user's that the agent did nothing before."""
    turn = Turn()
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
            yield turn
            turn = Turn(heard=item.text)
    yield turn
