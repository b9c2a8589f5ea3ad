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
from orchestrator._episode.fork.history import arguments_of, call_id, utterances
from orchestrator._episode.handover import Item
from orchestrator._episode.seat import reply_text
from orchestrator._packs.toolspec import ToolSpec


def as_messages(conversation: list[Message], trace: list[TraceLine]) -> list[ChatMessage]:
    """For agents that leave no messages of their own."""
    messages: list[ChatMessage] = []
    for item in in_order(conversation, trace):
        if isinstance(item, Message):
            messages.append(_as_message(item))
        elif item.actor == "agent" and item.via is None:
            call = ToolCall(f"step-{item.step}", item.tool, arguments_of(item))
            messages.append(ChatMessageAssistant(content="", tool_calls=[call]))
            messages.append(tool_message(call.id, item.tool, item))
    return messages


def as_history(past: Sequence[Item], offered: Sequence[ToolSpec]) -> list[ChatMessage]:
    """For a model that takes over a fork."""
    messages: list[ChatMessage] = []
    for said in utterances(past):
        if said.role == "user":
            messages.append(ChatMessageUser(content=said.text))
        else:
            messages += calls_and_replies(said.text, said.calls, offered)
    return messages


def calls_and_replies(
    text: str, lines: Sequence[TraceLine], offered: Sequence[ToolSpec]
) -> list[ChatMessage]:
    calls = [ToolCall(call_id(line), line.tool, arguments_of(line)) for line in lines]
    replies = [tool_message(call_id(line), line.tool, line, offered) for line in lines]
    return [ChatMessageAssistant(content=text, tool_calls=calls or None), *replies]


def tool_message(
    tool_call_id: str, function: str, line: TraceLine, offered: Sequence[ToolSpec] = ()
) -> ChatMessageTool:
    error = None
    # Inspect would put "Error: " before the text of a flagged one, on some APIs.
    if line.error is not None and not any(t.verbatim and t.name == function for t in offered):
        error = ToolCallError("unknown", line.error)
    return ChatMessageTool(
        content=reply_text(line),
        tool_call_id=tool_call_id,
        function=function,
        error=error,
    )


def _as_message(message: Message) -> ChatMessage:
    if message.role == "agent":
        return ChatMessageAssistant(content=message.text)
    if message.role == "system":
        return ChatMessageSystem(content=message.text)
    return ChatMessageUser(content=message.text)
