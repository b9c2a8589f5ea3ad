"""How an agent comes by what was done before it began. In a whole episode, nothing was."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestrate_scorers.evidence import Message, TraceLine
from orchestrator._packs.format.pack_file import Step

Item = Message | TraceLine


@dataclass(frozen=True)
class PastTurn:
    """Words of the agent's, and the user's reply to them."""

    text: str
    reply: str | None


class Handover:
    """That of a whole episode. A fork has a subclass."""

    past: Sequence[Item] = ()
    """All that had been said and done when the agent began."""

    def chat(self) -> list[dict[str, Any]]:
        """The agent's view of `past`, as messages in OpenAI's chat format."""
        return []

    def note_informed(self) -> None:
        """The agent has been given `past`, so that its moves are new ones."""

    def note_given_words(self) -> None:
        """It has been given the words up to the user's last, so it may begin its turn again."""

    async def steps_left(self, steps: Sequence[Step], *, is_reference: bool) -> Sequence[Step]:
        """A reference starts from the top. A script may hold only the steps that remain."""
        return steps

    async def repeated_call(self, tool: str, args: Any) -> TraceLine | None:
        """The earlier call that this one stands for. None if it is to be made."""
        return None

    async def repeated_turn(self, text: str) -> PastTurn | None:
        """The earlier turn that these words stand for. None if they are to be said."""
        return None

    async def go_live(self, *, speaks: bool = False) -> None:
        """The agent has nothing more to repeat. `speaks`: its first new move is words."""
