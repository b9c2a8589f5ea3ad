"""What a reply used, counted as its provider bills it."""

import math
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ModelOutput, ModelUsage
from inspect_ai.tool import ToolInfo
from pydantic import BaseModel

from orchestrator._episode.job import Price

from .fields import field
from .reasoning import reasoning_of

_BYTES_A_TOKEN = 4
_TOKENS_A_MESSAGE = 4
_MOST = 10**12
"""A larger count or cost is nonsense, and is taken for none."""

# Where servers of OpenAI's formats put each count.
_PROMPT = ("prompt_tokens", "input_tokens")
_COMPLETION = ("completion_tokens", "output_tokens")
_REASONING = (
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",
    "reasoning_tokens",
)
_CACHE_READS = (
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    "prompt_cache_hit_tokens",
    "cache_read_input_tokens",
    "cached_tokens",
)
_CACHE_WRITES = (
    "prompt_tokens_details.cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
    "prompt_tokens_details.cache_creation_tokens",
    "cache_creation_input_tokens",
)


class Charge(BaseModel):
    """What one reply used, whether or not it was of any use."""

    usage: ModelUsage
    answered_as: str = ""
    estimated: bool = False
    hour_cache_writes: int = 0
    """Of the cache writes, those kept for an hour, which cost more."""
    reported_cost: float | None = None

    def cost(self, price: Price | None) -> float | None:
        """The user's price comes first, then the provider's own figure, then the price list's."""
        if self.reported_cost is not None and (price is None or price.source):
            return self.reported_cost
        usage = self.usage
        if price is None:
            return usage.total_cost
        reads, writes = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
        rates = price.for_prompt(usage.input_tokens + reads + writes)
        read_rate = _first_given(rates.input_cache_read, rates.input)
        write_rate = _first_given(rates.input_cache_write, rates.input)
        hour_writes = min(self.hour_cache_writes, writes)
        return (
            usage.input_tokens * rates.input
            + usage.output_tokens * rates.output
            + reads * read_rate
            + (writes - hour_writes) * write_rate
            + hour_writes * _first_given(rates.input_cache_write_1h, write_rate)
        ) / 1e6


def reported_charge(body: Any, output: ModelOutput | None) -> Charge | None:
    """None where the provider counted nothing."""
    reported = field(body, "usage")
    usage = output.usage if output else None
    if field(reported, "prompt_tokens") is not None or field(body, "object") == "response":
        usage = _in_openais_format(reported)
    if usage is None or not (usage.total_tokens or usage.input_tokens or usage.output_tokens):
        return None
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    usage.total_tokens = max(usage.total_tokens, usage.input_tokens + cached + usage.output_tokens)
    return Charge(
        usage=usage,
        answered_as=output.model if output else "",
        hour_cache_writes=int(_number(reported, "cache_creation.ephemeral_1h_input_tokens")),
        reported_cost=_reported_cost(reported),
    )


def estimated_charge(
    messages: list[ChatMessage], tools: list[ToolInfo], output: ModelOutput
) -> Charge:
    described = [tool.model_dump_json(exclude_none=True) for tool in tools]
    read = sum(tokens_in(text) + _TOKENS_A_MESSAGE for text in map(all_text_of, messages))
    read += sum(map(tokens_in, described))
    written = tokens_in(reasoning_of(output.message) + all_text_of(output.message))
    usage = ModelUsage(input_tokens=read, output_tokens=written, total_tokens=read + written)
    return Charge(usage=usage, answered_as=output.model, estimated=True)


def all_text_of(message: ChatMessage) -> str:
    calls = message.tool_calls if isinstance(message, ChatMessageAssistant) else None
    return message.text + "".join(f" {call.function} {call.arguments}" for call in calls or [])


def _in_openais_format(reported: Any) -> ModelUsage:
    """Most servers count reasoning and cached tokens inside the two main counts. Some do not."""
    prompt, completion, reasoning, reads, writes, total = (
        int(_number(reported, *places))
        for places in (
            *(_PROMPT, _COMPLETION, _REASONING, _CACHE_READS, _CACHE_WRITES),
            ("total_tokens",),
        )
    )
    cached, beside = reads + writes, total - prompt - completion
    if cached > prompt or (
        cached and beside in (cached, cached + reasoning) and beside != reasoning
    ):
        prompt += cached
    if total > prompt + completion:
        completion = total - prompt
    elif not total and reasoning > completion:
        completion += reasoning
    return ModelUsage(
        input_tokens=prompt - cached,
        output_tokens=completion,
        total_tokens=prompt + completion,
        input_tokens_cache_read=reads or None,
        input_tokens_cache_write=writes or None,
        reasoning_tokens=reasoning or None,
    )


def _reported_cost(reported: Any) -> float | None:
    """As OpenRouter gives it. With the user's own key there, its fee comes on top of the maker's."""
    if not _is_sane(field(reported, "cost")):
        return None
    cost = _number(reported, "cost")
    if field(reported, "is_byok"):
        cost += _number(reported, "cost_details.upstream_inference_cost")
    return cost


def _number(reported: Any, *places: str) -> float:
    found = (field(reported, *place.split(".")) for place in places)
    return next((value for value in found if _is_sane(value) and value), 0)


def _is_sane(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value < _MOST


def tokens_in(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_A_TOKEN)


def _first_given(rate: float | None, otherwise: float) -> float:
    return otherwise if rate is None else rate
