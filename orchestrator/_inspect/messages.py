"""An episode's conversation and traced calls as Inspect messages."""

from collections.abc import Sequence

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
)
from inspect_ai.tool import ToolCall, ToolCallError

from orchestrate_scorers.evidence import Message, TraceLine, in_order
from orchestrator._episode.seat import reply_text
from orchestrator._packs.toolspec import ToolSpec


def as_messages(conversation: list[Message], trace: list[TraceLine]) -> list[ChatMessage]:
    """For agents that leave no messages of their own."""
    messages: list[ChatMessage] = []
    for item in in_order(conversation, trace):
        if isinstance(item, Message):
            messages.append(_as_message(item))
        elif item.actor == "agent" and item.via is None:
            arguments = item.args if isinstance(item.args, dict) else {}
            call = ToolCall(f"step-{item.step}", item.tool, arguments)
            messages.append(ChatMessageAssistant(content="", tool_calls=[call]))
            messages.append(tool_message(call.id, item.tool, item))
    return messages


def tool_message(
    call_id: str, function: str, line: TraceLine, offered: Sequence[ToolSpec] = ()
) -> ChatMessageTool:
    error = None
    # Inspect would put "Error: " before the text of a flagged one, on some APIs.
    if line.error is not None and not any(t.verbatim and t.name == function for t in offered):
        error = ToolCallError("unknown", line.error)
    return ChatMessageTool(
        content=reply_text(line),
        tool_call_id=call_id,
        function=function,
        error=error,
    )


def _as_message(message: Message) -> ChatMessage:
    if message.role == "agent":
        return ChatMessageAssistant(content=message.text)
    if message.role == "system":
        return ChatMessageSystem(content=message.text)
    return ChatMessageUser(content=message.text)
