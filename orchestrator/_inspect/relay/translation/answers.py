"""A model's reply, as far as it is the same in every API."""

import hashlib
from dataclasses import dataclass

from inspect_ai.model import ModelOutput, ModelUsage, StopReason
from inspect_ai.tool import ToolCall

from ...models.reasoning import reasoning_of
from .conversation import INVALID
from .reasoning import packed
from .toolbox import Toolbox, ToolName
from .values import Json

_NO_INPUT = "(The arguments were not a JSON object with the string input.)"


@dataclass(frozen=True)
class Call:
    """A call of one of the program's tools."""

    id: str
    tool: ToolName
    arguments: Json

    @property
    def input(self) -> str:
        """For a free-form tool. No part of unreadable arguments is in it, or it might be run."""
        given = self.arguments.get("input")
        return given if isinstance(given, str) else _NO_INPUT


@dataclass(frozen=True)
class Answer:
    """What each API's writer is given."""

    id: str
    model: str
    text: str
    reasoning: str
    """As far as it can be read."""
    packed_reasoning: str
    calls: list[Call]
    stop: StopReason
    """One of stop, tool_calls, max_tokens, model_length and content_filter."""
    usage: ModelUsage

    @property
    def cached_tokens(self) -> int:
        return self.usage.input_tokens_cache_read or 0

    @property
    def prompt_tokens(self) -> int:
        """Inspect, like Anthropic, counts those of the cache apart."""
        written = self.usage.input_tokens_cache_write or 0
        return self.usage.input_tokens + self.cached_tokens + written


def answer_of(output: ModelOutput, toolbox: Toolbox, place: int) -> Answer:
    """`place` in the conversation tells equal replies apart. Claude Code merges those of one id."""
    if not output.choices:
        output = ModelOutput.from_content(output.model, "")
    message, stop = output.message, output.stop_reason
    calls = [_call(call, toolbox) for call in message.tool_calls or []]
    if stop in ("stop", "tool_calls", "unknown"):
        stop = "tool_calls" if calls else "stop"
    reasoning = packed(message)
    identity = ascii([place, output.response_id, message.text, reasoning, calls])
    return Answer(
        id=hashlib.sha256(identity.encode()).hexdigest()[:24],
        model=output.model,
        text=message.text,
        reasoning=reasoning_of(message),
        packed_reasoning=reasoning,
        calls=calls,
        stop=stop,
        usage=output.usage or ModelUsage(),
    )


def _call(call: ToolCall, toolbox: Toolbox) -> Call:
    arguments = {INVALID: call.parse_error} if call.parse_error else call.arguments
    return Call(call.id, toolbox.called(call.function), arguments)
