"""An episode's evidence as Inspect messages, for agents that leave none of their own."""

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageSystem, ChatMessageUser
from inspect_ai.tool import ToolCall

from orchestrate_scorers.evidence import Message, TraceLine, in_order

from .agents.model_agent import tool_message


def as_messages(conversation: list[Message], trace: list[TraceLine]) -> list[ChatMessage]:
    messages: list[ChatMessage] = []
    for item in in_order(conversation, trace):
        if isinstance(item, Message):
            if item.role == "agent":
                messages.append(ChatMessageAssistant(content=item.text))
            else:
                kind = ChatMessageSystem if item.role == "system" else ChatMessageUser
                messages.append(kind(content=item.text))
        elif item.actor == "agent" and item.via is None:
            arguments = item.args if isinstance(item.args, dict) else {}
            call = ToolCall(f"step-{item.step}", item.tool, arguments)
            messages.append(ChatMessageAssistant(content="", tool_calls=[call]))
            messages.append(tool_message(call.id, item.tool, item))
    return messages
