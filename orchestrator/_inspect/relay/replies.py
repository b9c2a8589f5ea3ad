"""Reads a copy of a reply that is passed through. What it does not know, it skips."""

import json
from typing import Any

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessageAssistant,
    Content,
    ContentReasoning,
    ContentText,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.tool import ToolCall

from ..models.fields import field, objects
from .apis import Api

_Parts = list[Content | ToolCall]


def output_of(api: Api, body: Any) -> ModelOutput:
    """It has no choices where the body holds no reply."""
    output = ModelOutput(model=_text(field(body, "model")))
    read = {Api.MESSAGES: _message, Api.RESPONSES: _response, Api.CHAT: _completion}[api]
    if (parts := read(body)) is None:
        return output
    calls = [part for part in parts if isinstance(part, ToolCall)]
    content = [part for part in parts if not isinstance(part, ToolCall)]
    message = ChatMessageAssistant(content=content, tool_calls=calls or None, source="generate")
    output.choices = [ChatCompletionChoice(message=message)]
    if api is Api.RESPONSES:
        output.metadata = {"id": _text(field(body, "id"))}
    if api is Api.MESSAGES:
        output.usage = _anthropics_usage(field(body, "usage"))
    if api is Api.RESPONSES or field(body, "stop_reason") or field(body, "choices"):
        output.choices[0].stop_reason = "tool_calls" if calls else "stop"
    return output


def _message(body: Any) -> _Parts | None:
    if not isinstance(field(body, "content"), list):
        return None
    parts: _Parts = []
    for block in objects(body["content"]):
        if block.get("type") == "tool_use":
            parts.append(_call(block.get("id"), block.get("name"), block.get("input")))
        parts += _thought(block.get("thinking")) + _words(block.get("text"))
    return parts


def _response(body: Any) -> _Parts | None:
    if not isinstance(field(body, "output"), list):
        return None
    parts: _Parts = []
    for item in objects(body["output"]):
        kind = _text(item.get("type"))
        if kind.endswith("_call"):
            arguments = next(
                (item[key] for key in ("arguments", "action", "operation") if key in item), None
            )
            if kind == "custom_tool_call":
                arguments = {"input": item.get("input")}
            name = item.get("name") or kind.removesuffix("_call")
            parts.append(_call(item.get("call_id"), name, arguments))
            continue
        read = _thought if kind == "reasoning" else _words
        for piece in objects(item.get("summary")) + objects(item.get("content")):
            parts += read(piece.get("text") or piece.get("refusal"))
    return parts


def _completion(body: Any) -> _Parts | None:
    message = field(body, "choices", 0, "message")
    if not isinstance(message, dict):
        return None
    parts = _thought(message.get("reasoning_content") or message.get("reasoning"))
    parts += _words(message.get("content")) + _words(message.get("refusal"))
    for piece in objects(message.get("content")):
        parts += _words(piece.get("text"))
    for call in objects(message.get("tool_calls")):
        name, arguments = field(call, "function", "name"), field(call, "function", "arguments")
        if call.get("type") == "custom":
            name, arguments = (
                field(call, "custom", "name"),
                {"input": field(call, "custom", "input")},
            )
        parts.append(_call(call.get("id"), name, arguments))
    if name := field(message, "function_call", "name"):
        parts.append(_call(None, name, field(message, "function_call", "arguments")))
    return parts


def _call(call_id: Any, name: Any, arguments: Any) -> ToolCall:
    value = arguments or {}
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            value = None
    if not isinstance(value, dict):
        value = {"unreadable": arguments}
    return ToolCall(_text(call_id), _text(name), value)


def _anthropics_usage(usage: Any) -> ModelUsage:
    def count(name: str) -> int:
        value = field(usage, name)
        return value if isinstance(value, int) and 0 <= value < 10**12 else 0

    return ModelUsage(
        input_tokens=count("input_tokens"),
        output_tokens=count("output_tokens"),
        input_tokens_cache_read=count("cache_read_input_tokens") or None,
        input_tokens_cache_write=count("cache_creation_input_tokens") or None,
    )


def _words(value: Any) -> _Parts:
    return [ContentText(text=value)] if _text(value) else []


def _thought(value: Any) -> _Parts:
    return [ContentReasoning(reasoning=value)] if _text(value) else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
