"""Carries a program's request to a model that speaks another API, and the reply back.

Nothing here keeps state, opens a file or fetches an address.
"""

from dataclasses import dataclass
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo

from ..apis import Api
from . import (
    chat,
    chat_replies,
    google,
    google_replies,
    messages,
    messages_replies,
    responses,
    responses_replies,
)
from .answers import answer_of
from .draft import Draft
from .errors import error_body
from .toolbox import Toolbox
from .values import Json, Unreadable, plain_copy

__all__ = ["Translation", "Unreadable", "error_body", "events", "translate"]

_READERS = {
    Api.MESSAGES: messages.read,
    Api.RESPONSES: responses.read,
    Api.CHAT: chat.read,
    Api.GOOGLE: google.read,
}
_WRITERS = {
    Api.MESSAGES: messages_replies.reply,
    Api.RESPONSES: responses_replies.reply,
    Api.CHAT: chat_replies.reply,
    Api.GOOGLE: google_replies.reply,
}
_STREAMERS = {
    Api.MESSAGES: messages_replies.events,
    Api.RESPONSES: responses_replies.events,
    Api.CHAT: chat_replies.events,
    Api.GOOGLE: google_replies.events,
}


@dataclass(frozen=True)
class Translation:
    """A request as arguments for Inspect's `Model.generate`."""

    messages: list[ChatMessage]
    tools: list[ToolInfo]
    tool_choice: ToolChoice | None
    config: GenerateConfig
    """The program's own settings."""
    removed: list[str]
    """A phrase for each thing that could not be carried over."""
    unworkable: str | None
    """Why the program cannot work with what is left."""
    _api: Api
    _body: Json
    _toolbox: Toolbox

    def reply(self, output: ModelOutput) -> dict[str, Any]:
        """The body of the reply, in the program's API."""
        answer = answer_of(output, self._toolbox, place=len(self.messages))
        return _WRITERS[self._api](answer, self._body)


def translate(api: Api, body: dict[str, Any]) -> Translation:
    """Raises `Unreadable` for a malformed request."""
    body = plain_copy(body)
    draft = Draft()
    _READERS[api](body, draft)
    tools, choice = draft.toolbox.offer()
    return Translation(
        messages=draft.conversation.messages(),
        tools=tools,
        tool_choice=choice,
        config=draft.config(),
        removed=list(dict.fromkeys(draft.removed)),
        unworkable=draft.unworkable,
        _api=api,
        _body=body,
        _toolbox=draft.toolbox,
    )


def events(api: Api, reply: dict[str, Any], request: dict[str, Any]) -> bytes:
    """What `Translation.reply` returned, as server-sent events."""
    return "".join(_STREAMERS[api](reply, request)).encode()
