"""Knows the messages of a program's earlier requests when they come again."""

import hashlib

from inspect_ai.model import ChatMessage

from ..history import History


class SentMessages:
    """One episode's. Without it, Inspect would hold a copy of the conversation for each call."""

    def __init__(self) -> None:
        self.history = History()
        self._known: dict[tuple[int, bytes], ChatMessage] = {}

    def reused_in(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        """Each that was sent before, in the same place, is swapped for the one of that time."""
        return [
            self._known.setdefault((place, _digest(message)), message)
            for place, message in enumerate(messages)
        ]


def _digest(message: ChatMessage) -> bytes:
    try:
        content = message.model_dump_json(exclude={"id"})
    except ValueError:  # It holds what JSON cannot, and so is like no other.
        content = str(message.id)
    return hashlib.sha256(content.encode()).digest()
