"""Sends a provider's reasoning to the program and back, in a field that the program keeps unread.

Only what we packed is unpacked, so one provider's signatures never go to another.
"""

import base64
from typing import Any

from inspect_ai.model import ChatMessageAssistant, ContentReasoning
from pydantic import BaseModel

from .values import plain_copy

_MARK = "b3JjaGVzdHJhdGUx"
"""Itself whole base64, since Google's clients decode the field."""
_SIGNED_METADATA = ("extra_content", "reasoning_details")
"""Where `models.signatures` keeps what Inspect would drop."""


class Reasoning(BaseModel):
    """All of one reply that its provider wants back, besides its text and its calls."""

    before_text: list[ContentReasoning] = []
    after_text: list[ContentReasoning] = []
    metadata: dict[str, Any] = {}
    model: str | None = None


def packed(message: ChatMessageAssistant) -> str:
    """Empty if there is nothing to keep."""
    kept = Reasoning(metadata=_signed(message.metadata or {}), model=message.model)
    side = kept.before_text
    for part in message.content_list:
        if isinstance(part, ContentReasoning):
            side.append(part)
        elif part.type == "text" and part.text:
            side = kept.after_text
    parts = kept.before_text + kept.after_text
    if not (kept.metadata or any(p.reasoning or p.summary or p.signature for p in parts)):
        return ""
    return _MARK + base64.b64encode(kept.model_dump_json(exclude_defaults=True).encode()).decode()


def unpacked(given: Any) -> Reasoning | None:
    if not isinstance(given, str) or not given.startswith(_MARK):
        return None
    try:
        found = Reasoning.model_validate_json(base64.urlsafe_b64decode(given[len(_MARK) :]))
        found.metadata = plain_copy(_signed(found.metadata))
    except ValueError:
        return None
    return found


def _signed(metadata: dict[str, Any]) -> dict[str, Any]:
    return {name: metadata[name] for name in _SIGNED_METADATA if name in metadata}
