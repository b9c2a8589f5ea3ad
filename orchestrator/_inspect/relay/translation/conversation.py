"""Arranges a conversation as the strictest provider demands it.

That is one system message first, no two turns of a kind in a row, and after each call its result.
"""

import itertools
import json
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Content,
    ContentText,
)
from inspect_ai.tool import ToolCall, ToolCallError

from .reasoning import Reasoning
from .values import Unreadable, plain_copy

INVALID = "INVALID_JSON"
"""The one argument of a call whose own could not be read. No tool takes it, so the program says so."""
_NO_RESULT = "(The call has no result.)"


@dataclass
class _Result:
    """What the program reports of a call."""

    turn: int
    content: list[Content] = field(default_factory=lambda: [ContentText(text=_NO_RESULT)])
    is_error: bool = False
    is_given: bool = False


@dataclass
class _Turn:
    """A reply of the model's, and all that it was told before its next."""

    texts: list[str] = field(default_factory=list)
    reasoning: Reasoning = field(default_factory=Reasoning)
    calls: list[tuple[ToolCall, _Result]] = field(default_factory=list)
    told: list[Content] = field(default_factory=list)
    is_over: bool = False


class Conversation:
    """Takes a request's content in the order in which it comes."""

    def __init__(self) -> None:
        self._has_stray_result = False
        self._system: list[str] = []
        self._opening: list[Content] = []
        self._turns: list[_Turn] = []
        self._results: dict[str, _Result] = {}

    @property
    def lacks_start(self) -> bool:
        """Whether it answers a call, and yet holds no reply of the model's."""
        return self._has_stray_result and not self._turns

    def system(self, content: list[Content]) -> None:
        """Once the model has spoken it stays in its place, where a provider's cache has it."""
        said = _text(content)
        media: list[Content] = [part for part in content if part.type != "text"]
        if said and self._turns:
            self.user([ContentText(text=f"<system-reminder>\n{said}\n</system-reminder>")])
        elif said:
            self._system.append(said)
        self.user(media)

    def user(self, content: list[Content]) -> None:
        content = [part for part in content if part.type != "text" or part.text.strip()]
        if not self._turns:
            self._opening += content
        elif content:
            self._turns[-1].told += content
            self._turns[-1].is_over = True

    def said(self, text: str) -> None:
        if text.strip():
            self._reply().texts.append(text)
        else:
            self._reply()

    def reasoned(self, more: Reasoning) -> None:
        kept = self._reply().reasoning
        kept.before_text += more.before_text
        kept.after_text += more.after_text
        kept.metadata |= more.metadata
        kept.model = more.model

    def called(self, call_id: str, name: str, arguments: Any) -> None:
        """`arguments` are an object, or its JSON."""
        made = (f"call{number:05}" for number in itertools.count(len(self._results)))
        unique = next(i for i in itertools.chain([call_id], made) if i and i not in self._results)
        reply = self._reply()
        result = self._results[unique] = self._results[call_id] = _Result(len(self._turns))
        reply.calls.append((ToolCall(unique, name, _as_object(arguments)), result))

    def result(self, call_id: str, content: list[Content], *, is_error: bool = False) -> None:
        result = self._results.get(call_id)
        if result and result.is_given and result.turn == len(self._turns):
            result.content += content  # A call that is still running reports more than once.
        elif result is None or result.is_given:
            self._has_stray_result |= bool(call_id)
            self.user([ContentText(text="The result of an earlier call:"), *content])
        else:
            result.content, result.is_error, result.is_given = content, is_error, True
            self._turns[-1].is_over = True

    def messages(self) -> list[ChatMessage]:
        messages: list[ChatMessage] = []
        if self._system:
            messages.append(ChatMessageSystem(content="\n\n".join(self._system)))
        if self._opening:
            messages.append(ChatMessageUser(content=_joined(self._opening)))
        for turn in self._turns:
            messages += [_assistant(turn), *_after(turn)]
        if not messages:
            raise Unreadable("The request has no messages.")
        return messages

    def _reply(self) -> _Turn:
        if not self._turns or self._turns[-1].is_over:
            self._turns.append(_Turn())
        return self._turns[-1]


def _assistant(turn: _Turn) -> ChatMessageAssistant:
    said, kept = "\n\n".join(turn.texts), turn.reasoning
    words = [ContentText(text=said)] if said else []
    content: list[Content] = [*kept.before_text, *words, *kept.after_text]
    # For an empty string, Inspect would put words of its own into the model's mouth.
    is_plain = content == words and (bool(said) or not turn.calls)
    return ChatMessageAssistant(
        content=said if is_plain else content,
        tool_calls=[call for call, _ in turn.calls] or None,
        metadata=kept.metadata or None,
        model=kept.model,
    )


def _after(turn: _Turn) -> list[ChatMessage]:
    messages: list[ChatMessage] = []
    moved: list[Content] = []
    for place, (call, result) in enumerate(turn.calls, 1):
        content = result.content
        media = [part for part in content if part.type != "text"]
        # Where results can hold only text, Inspect moves media to a user's message straight
        # after their own result, which would part the later results from their calls.
        if media and (place < len(turn.calls) or moved or result.is_error):
            moved += [ContentText(text=f"From the result of {call.function} ({call.id}):"), *media]
            content = [ContentText(text=_text(content) or "(It follows the results.)")]
        message = ChatMessageTool(
            content=_joined(content), tool_call_id=call.id, function=call.function
        )
        if result.is_error:
            message.error = ToolCallError("unknown", _text(content))
        messages.append(message)
    if told := moved + turn.told:
        messages.append(ChatMessageUser(content=_joined(told)))
    return messages


def _text(content: list[Content]) -> str:
    return "\n\n".join(part.text for part in content if part.type == "text" and part.text)


def _joined(content: list[Content]) -> str | list[Content]:
    """The templates of some local models take only a string."""
    return _text(content) if all(part.type == "text" for part in content) else content


def _as_object(arguments: Any) -> dict[str, Any]:
    value = arguments or {}
    if isinstance(value, str):
        try:
            value = plain_copy(json.loads(value))
        except (ValueError, RecursionError):
            value = None
    return value if isinstance(value, dict) else {INVALID: arguments}
