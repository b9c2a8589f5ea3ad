"""Sanitizes what a model says before Inspect records it, or sends it back to the provider.

Left alone, malformed output breaks Inspect's log or gets the next request refused, which would
let an agent turn its own failure into an error. Done at the provider, it covers every solver.
"""

import re

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageTool,
    ContentText,
    ModelOutput,
)
from inspect_ai.tool import ToolCall

from orchestrator._episode.plain_values import UnusableArguments, plain_json, plain_text

from .. import compat
from .reasoning import with_tags_restored
from .repairs import CallIds


def sanitize_output(output: ModelOutput, earlier: list[ChatMessage]) -> None:
    output.model = plain_text(output.model[:200])
    output.completion = plain_text(output.completion)
    for message in (choice.message for choice in output.choices):
        if isinstance(message.content, str):
            message.content = plain_text(message.content)
        else:
            for part in message.content:
                for name, value in part:
                    if isinstance(value, str) and not value.isascii():
                        setattr(part, name, plain_text(value))
        ids = CallIds(earlier)
        for call in message.tool_calls or []:
            call.id = ids.unique(plain_text(call.id or ""))
            _sanitize_call(call)


def _sanitize_call(call: ToolCall) -> None:
    call.function = plain_text(call.function[:200])
    try:
        call.arguments = plain_json(call.arguments)
    except UnusableArguments as problem:
        call.arguments, call.parse_error = {}, str(problem)
    if call.parse_error:
        call.parse_error = plain_text(call.parse_error[:2000])


def sendable(message: ChatMessage) -> ChatMessage:
    """Names are sanitized only on the way out, or "get case" would call get_case."""
    if isinstance(message, ChatMessageTool) and message.function is not None:
        if (name := _valid_name(message.function)) != message.function:
            return message.model_copy(update={"function": name})
    elif isinstance(message, ChatMessageAssistant):
        message = with_tags_restored(message)
        if any(_valid_name(call.function) != call.function for call in message.tool_calls or []):
            message = message.model_copy(deep=True)
            for call in message.tool_calls or []:
                call.function = _valid_name(call.function)
        elif _is_blank(message):
            return _with_filler(message)
    return message


def _is_blank(message: ChatMessageAssistant) -> bool:
    """Some servers refuse a conversation in which the model once said nothing, or only reasoned."""
    wordy = all(part.type in ("text", "reasoning") for part in message.content_list)
    return wordy and not message.tool_calls and not message.text.strip()


def _with_filler(message: ChatMessageAssistant) -> ChatMessageAssistant:
    if reasoning := [part for part in message.content_list if part.type == "reasoning"]:
        filled = [*reasoning, ContentText(text=compat.NO_CONTENT)]
        return message.model_copy(update={"content": filled})
    return message.model_copy(update={"content": compat.NO_CONTENT})


def _valid_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"
