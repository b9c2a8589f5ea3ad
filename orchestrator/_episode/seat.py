"""An episode as its agent sees it: what a model would see, and no more."""

import copy
import functools
import json
from dataclasses import dataclass
from typing import Any

from orchestrate_scorers.evidence import TraceLine
from orchestrator._packs.toolspec import ToolSpec

from .dialogue import Dialogue
from .plain_values import agents_text
from .reported_usage import ReportedUsage, ReportsUsage
from .stops import Stop


@dataclass(frozen=True, kw_only=True)
class Reply:
    """What an agent gets back from a call to a tool."""

    result: Any
    error: str | None
    """None on success."""

    @property
    def text(self) -> str:
        """What a model should read back: the error, or else the result."""
        return reply_text(self)


class Seat(ReportsUsage):
    """Acting after the episode has ended raises an exception; let it pass."""

    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self._episode = episode = dialogue.episode
        self._tokens = 0
        self.instructions = episode.instructions
        self.goal = dialogue.opening
        self.tools: list[dict[str, Any]] = [described(tool) for tool in episode.tools]

    @functools.cached_property
    def history(self) -> list[dict[str, Any]]:
        """What was said and done before a fork, as OpenAI's chat messages. Otherwise empty."""
        self._dialogue.handover.note_informed()
        return self._dialogue.handover.chat()

    async def call(self, tool: str, /, **args: Any) -> Reply:
        line = await self._dialogue.call(tool, args)
        with self._episode.guard.our_code():
            return Reply(result=copy.deepcopy(line.result), error=line.error)

    async def say(self, text: str) -> str | None:
        """Speak, and get the user's reply. None where there is no user, or it has left."""
        text = agents_text(text, "What an agent says")
        if earlier := await self._dialogue.handover.repeated_turn(text):
            return earlier.reply
        self._episode.say(text)
        with self._episode.guard.our_code():
            return await self._dialogue.answer()

    def report_prompt(self, text: str) -> None:
        """Have the evidence show this as your model's system prompt, if it is not `instructions`."""
        self._episode.recorder.prompted(agents_text(text, "A prompt"))

    def _report(self, used: ReportedUsage) -> None:
        with self._episode.guard.our_code():
            self._dialogue.on_usage(used)
        self._tokens += used.tokens
        if self._tokens > (limit := self._episode.task.limits.tokens):
            detail = f"The agent reported {self._tokens:,} tokens, and the limit is {limit:,}."
            self._episode.stop(Stop.TOKEN_LIMIT, detail)


def described(tool: ToolSpec) -> dict[str, Any]:
    parameters = copy.deepcopy(tool.parameters)
    return {"name": tool.name, "description": tool.description, "parameters": parameters}


def reply_text(line: TraceLine | Reply) -> str:
    """What a model reads back from a call."""
    if line.error is not None:
        return line.error
    if isinstance(line.result, str):
        return line.result
    return json.dumps(line.result, ensure_ascii=False)
