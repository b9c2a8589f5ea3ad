"""Plays a guided user again from its stored readings, with no model."""

import dataclasses
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from orchestrate_scorers.evidence import Evidence, Message, TraceLine
from orchestrator._episode.plain_values import plain_text
from orchestrator._episode.results import Result
from orchestrator._simulator.reading import Reading, Situation
from orchestrator._simulator.scripted import ScriptedUser
from orchestrator._simulator.simulator import UserContext
from orchestrator._simulator.versions import version_of


@dataclass(frozen=True)
class ReplayedTurn:
    """All that the user did and said in one turn: as recorded, and as the script plays it now."""

    after_step: int
    recorded: str
    replayed: str | None
    """None where the script cannot take the turn at all."""


class _OffTheRecord(Exception):
    """The script makes a call for which the trace has no reply."""


def turns_to_replay(result: Result, evidence: Evidence) -> list[Message]:
    """The opening and each reply. None where another version of the script spoke them."""
    said = [message for message in evidence.conversation if message.role == "user"]
    replies = [message for message in said if message.reading is not None]
    if not replies or result.simulator_version != version_of(result.simulator or ""):
        return []
    return [said[0], *replies]


class ReplayedUser:
    """Gives the script the stored readings, and the replies that its calls got."""

    def __init__(self, part: UserContext, trace: list[TraceLine]) -> None:
        self._script = ScriptedUser(dataclasses.replace(part, act=self._act), self)
        self._trace = trace
        self._reading = Reading()
        self._recorded_calls: list[TraceLine] = []
        self._calls: list[tuple[str, Any]] = []

    async def turns(self, said: list[Message]) -> AsyncIterator[ReplayedTurn]:
        since = 0
        for message in said:
            lines = self._trace[since : message.after_step]
            self._recorded_calls = [line for line in lines if line.actor == "user"]
            since = message.after_step
            calls = [(line.tool, line.args) for line in self._recorded_calls]
            recorded = _whole(calls, message.text, message.leaves)
            yield ReplayedTurn(message.after_step, recorded, await self._again(message))

    async def read(self, heard: str, situation: Situation) -> Reading:
        return self._reading

    async def _again(self, message: Message) -> str | None:
        self._calls = []
        try:
            if message.reading is None:
                turn = await self._script.open()
            else:
                self._reading = Reading.of(message.reading)
                turn = await self._script.reply("")
        except (ValidationError, _OffTheRecord):
            return None
        return _whole(self._calls, plain_text(turn.text), turn.leaves)

    async def _act(self, tool: str, args: Any) -> TraceLine:
        self._calls.append((tool, args))
        if len(self._calls) > len(self._recorded_calls):
            raise _OffTheRecord
        return self._recorded_calls[len(self._calls) - 1]


def _whole(calls: list[tuple[str, Any]], text: str, leaves: bool) -> str:
    return json.dumps([calls, text, leaves], sort_keys=True)
