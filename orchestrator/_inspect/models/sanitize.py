"""Sanitizes what a model says before Inspect records it, or sends it back to the provider.

Left alone, malformed output breaks Inspect's log or gets the next request refused, which would
let an agent turn its own failure into an error. Done at the provider, it covers every solver.
"""

import re
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageTool, Model, ModelOutput
from inspect_ai.tool import ToolCall

from orchestrator._episode.plain_values import UnusableArguments, plain_json, plain_text
from orchestrator._episode.stops import Stop

from .. import compat
from .provider_faults import UnreadableOutput, provider_ending


def sanitize_traffic(model: Model) -> None:
    compat.wrap_generate(model, _generate_sanitized)


async def _generate_sanitized(
    generate: compat.ProviderGenerate, input: list[ChatMessage], *args: Any, **kwargs: Any
) -> Any:
    try:
        result = await generate([_sendable(message) for message in input], *args, **kwargs)
    except Exception as error:
        # Some servers report this as a 500, which Inspect would retry until the model got lucky.
        on_server = provider_ending("", error).stop is Stop.MALFORMED_OUTPUT
        if on_server or _broke_on_arguments(error):
            raise UnreadableOutput(plain_text(f"{type(error).__name__}: {error}")) from None
        raise
    output = result[0] if isinstance(result, tuple) else result
    if isinstance(output, ModelOutput):
        _sanitize_output(output)
    return result


def _broke_on_arguments(error: Exception) -> bool:
    return (
        compat.raised_by_tool_call_parser(error)
        # Where arguments arrive as part of the reply's own JSON, the SDK meets them first.
        or isinstance(error, RecursionError)
        or (isinstance(error, ValueError) and "integer string conversion" in str(error))
    )


def _sanitize_output(output: ModelOutput) -> None:
    output.completion = plain_text(output.completion)
    for message in (choice.message for choice in output.choices):
        if isinstance(message.content, str):
            message.content = plain_text(message.content)
        else:
            for part in message.content:
                for name, value in part:
                    if isinstance(value, str) and not value.isascii():
                        setattr(part, name, plain_text(value))
        for call in message.tool_calls or []:
            _sanitize_call(call)


def _sanitize_call(call: ToolCall) -> None:
    call.id = plain_text(call.id)
    call.function = plain_text(call.function[:200])
    try:
        call.arguments = plain_json(call.arguments)
    except UnusableArguments as problem:
        call.arguments, call.parse_error = {}, str(problem)
    if call.parse_error:
        call.parse_error = plain_text(call.parse_error[:2000])


def _sendable(message: ChatMessage) -> ChatMessage:
    """Names are sanitized only on the way out, or "get case" would call get_case."""
    if isinstance(message, ChatMessageTool) and message.function is not None:
        if (name := _valid_name(message.function)) != message.function:
            return message.model_copy(update={"function": name})
    elif isinstance(message, ChatMessageAssistant):
        if any(_valid_name(call.function) != call.function for call in message.tool_calls or []):
            message = message.model_copy(deep=True)
            for call in message.tool_calls or []:
                call.function = _valid_name(call.function)
        elif _is_blank(message):
            return message.model_copy(update={"content": "(no content)"})
    return message


def _is_blank(message: ChatMessageAssistant) -> bool:
    """Some servers refuse a conversation in which the model once said nothing."""
    text_only = isinstance(message.content, str) or all(p.type == "text" for p in message.content)
    return text_only and not message.tool_calls and not message.text.strip()


def _valid_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"
