"""An agent may give its model another system prompt than the one that it was offered.

Readers are shown the one that the model got. Scorers and judges keep the one that was offered,
since an agent could write anything into its own.
"""

from collections.abc import Sequence

from orchestrate_scorers.evidence import Message, Reasoning


def system_prompt(conversation: Sequence[Message]) -> str:
    return next((message.text for message in conversation[:1] if message.role == "system"), "")


def with_system_prompt(
    text: str, conversation: Sequence[Message], reasoning: Sequence[Reasoning]
) -> tuple[list[Message], list[Reasoning]]:
    """The reasoning comes along, since its place is a count of messages."""
    messages = [message for message in conversation if message.role != "system"]
    if text.strip():
        messages.insert(0, Message(role="system", text=text, after_step=0))
    more = len(messages) - len(conversation)
    moved = [r.model_copy(update={"after_message": r.after_message + more}) for r in reasoning]
    return messages, moved
