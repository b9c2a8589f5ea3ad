"""Gives back the signed reasoning in OpenAI's chat format that Inspect would drop or garble."""

from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageAssistant

from .fields import field, objects

_OF_A_CALL = "extra_content"
"""Where Gemini signs each call."""
_OF_A_MESSAGE = "reasoning_details"
"""Where gateways put their upstream's signed reasoning."""


def keep_signatures(message: ChatMessageAssistant, body: Any) -> None:
    sent = field(body, "choices", 0, "message")
    pairs = zip(message.tool_calls or [], objects(field(sent, "tool_calls")), strict=False)
    found = {
        _OF_A_CALL: {call.id: raw[_OF_A_CALL] for call, raw in pairs if raw.get(_OF_A_CALL)},
        _OF_A_MESSAGE: field(sent, _OF_A_MESSAGE),
    }
    if kept := {name: value for name, value in found.items() if value}:
        message.metadata = {**(message.metadata or {}), **kept}


def restore_signatures(messages: list[ChatMessage], written: list[dict[str, Any]]) -> None:
    replies = [message for message in messages if message.role == "assistant"]
    sent = [one for one in written if one["role"] == "assistant"]
    for reply, one in zip(replies, sent, strict=False):
        for call in one.get("tool_calls") or []:
            if signature := field(reply.metadata, _OF_A_CALL, call["id"]):
                call[_OF_A_CALL] = signature
        details = field(reply.metadata, _OF_A_MESSAGE)
        if details and "<think signature=" in str(one.get("content")):
            one.update({"content": reply.text, _OF_A_MESSAGE: details})
