"""Swaps personal values for numbered stand-ins. Unlike a hash, a number cannot be guessed back."""

import collections
from collections.abc import Iterable
from typing import Any

from orchestrator._redaction.fields import is_value
from orchestrator._redaction.known_values import PersonalValues
from orchestrator._redaction.names import Kind, PersonalFields
from orchestrator._redaction.personal_data import PersonalData

from .logs import Call, Conversation

_STAND_INS: dict[Kind, str] = {
    "key": "redacted-key-{:04}",
    "email": "person{}@example.com",
    "card": "redacted-card-{:04}",
    "phone": "555-{:04}",
    "secret": "redacted-{:04}",
}


class Redactor:
    """Takes personal values out of conversations.

    A value found anywhere in a conversation is replaced all through it, and has one stand-in in
    all conversations, so that what the user says still matches what the agent passes on.
    """

    def __init__(self, fields: Iterable[str]) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self._fields = PersonalFields(fields)
        self._finder = PersonalData(self._fields)
        self._stand_ins: dict[str, str] = {}
        self._known = PersonalValues(())

    def redact(self, talk: Conversation) -> None:
        self._learn(talk)
        talk.system = self._text(talk.system)
        for event in talk.events:
            if isinstance(event, Call):
                event.args, event.reply = self._value(event.args), self._value(event.reply)
            else:
                event.text = self._text(event.text)
        for tool in talk.declared:
            tool.description = self._text(tool.description or "")

    def _learn(self, talk: Conversation) -> None:
        events = [list(vars(event).values()) for event in talk.events]
        descriptions = [tool.description for tool in talk.declared]
        secrets = set()
        for secret, kind in self._finder.find([talk.system, events, descriptions]):
            self._stand_in(secret, kind)
            secrets.add(secret)
        self._known = PersonalValues(secrets)

    def _text(self, text: str) -> str:
        text = text.encode(errors="replace").decode()
        return self._known.replaced(text, lambda secret: self._stand_in(secret, "secret"))

    def _value(self, value: Any, kind: Kind | None = None) -> Any:
        if isinstance(value, dict):
            return {
                self._text(key): self._value(item, kind or self._fields.kind_of(key))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._value(item, kind) for item in value]
        if not is_value(value):
            return value
        text = str(value)
        redacted = self._stand_in(text, kind) if kind else self._text(text)
        # A number with nothing to hide stays a number.
        if redacted == text:
            return value
        return redacted

    def _stand_in(self, secret: str, kind: Kind) -> str:
        same = PersonalValues.normalized(secret)
        if same not in self._stand_ins:
            self.counts[kind] += 1
            self._stand_ins[same] = _STAND_INS[kind].format(self.counts[kind])
        return self._stand_ins[same]
