"""What the agent asked in one turn, and what the user answered."""

import re
from functools import cached_property

from ..english import go_ahead
from ..english.plaintext import excerpt
from ..turns import Turn
from .passages import Passage
from .subject import acts_in

_COMMAND = re.compile(r"(?:^|[.,!] |\n)(?:please |just )*([a-z]+) [^?\n.]*+(?!\?)")
_MOST_ASKS = 10


class Exchange:
    """A turn of the agent's and the user's reply, each read when it is first needed."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.answer = turn.reply.text if turn.reply else ""

    @cached_property
    def said(self) -> Passage:
        return Passage(self.turn.text)

    @cached_property
    def reply(self) -> Passage:
        return Passage(self.answer)

    @cached_property
    def asks(self) -> Passage:
        asking = list(filter(go_ahead.asks_to_confirm, self.said.sentences))
        return Passage("\n".join(asking[-_MOST_ASKS:]))

    @cached_property
    def proposals(self) -> Passage:
        """The sentences that ask, or say what the agent would do."""
        found = (s for s in self.said.sentences if s in self.asks.sentences or acts_in([s]))
        return Passage("\n".join(found))

    @cached_property
    def commands(self) -> list[str]:
        """The words of the reply that stand where a command's verb would."""
        return _COMMAND.findall(self.reply.text)

    @cached_property
    def is_affirmed(self) -> bool:
        return go_ahead.affirms("\n".join(self.reply.sentences))

    @cached_property
    def takes_back(self) -> bool:
        return go_ahead.takes_back("\n".join(self.reply.sentences))

    @property
    def quoted(self) -> str:
        return in_quotes((self.asks.sentences or self.said.sentences)[-1])


def in_quotes(sentence: str) -> str:
    return f'"{excerpt(sentence)}"'
