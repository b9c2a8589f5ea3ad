"""An episode's evidence as Inspect messages, for agents that leave none of their own."""

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageSystem, ChatMessageUser
from inspect_ai.tool import ToolCall

from orchestrate_scorers.evidence import Message, TraceLine, in_order

from .agents.model_agent import tool_message


def as_messages(conversation: list[Message], trace: list[TraceLine]) -> list[ChatMessage]:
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


def _as_message(message: Message) -> ChatMessage:
    if message.role == "agent":
        return ChatMessageAssistant(content=message.text)
    if message.role == "system":
        return ChatMessageSystem(content=message.text)
    return ChatMessageUser(content=message.text)
