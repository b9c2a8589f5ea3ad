"""The guided user: a model reads the agent, and the script answers."""

import dataclasses
from collections.abc import Callable

from orchestrate_scorers.judges.request import Ask

from .guided_reader import ModelReader
from .scripted import ScriptedUser
from .simulator import COULD_NOT_READ, EarlierTurn, Turn, UserContext


class GuidedUser:
    """The scripted user with a model for its reader. Each turn carries the reading behind it."""

    def __init__(self, part: UserContext, ask: Ask, mask: Callable[[str], str]) -> None:
        self._reader = ModelReader(part, ask, mask)
        self._script = ScriptedUser(part, self._reader)

    async def open(self) -> Turn:
        turn = await self._script.open()
        self._reader.remember("customer", turn.text)
        return turn

    async def reply(self, heard: str) -> Turn:
        turn = await self._script.reply(heard)
        self._reader.remember("agent", heard)
        self._reader.remember("customer", turn.text)
        marks = turn.marks
        if self._reader.fell_short and COULD_NOT_READ not in marks:
            marks += (COULD_NOT_READ,)
        return dataclasses.replace(turn, marks=marks, reading=self._reader.latest)

    async def recall(self, turn: EarlierTurn) -> None:
        await self._script.recall(turn)
        if turn.heard is not None:
            self._reader.remember("agent", turn.heard)
        self._reader.remember("customer", turn.said.text)
