"""Follows a provider's server-sent events, and puts together the reply that they spell out."""

import abc
import enum
import json
import re
from collections.abc import Iterator
from typing import Any

from ..models.fields import field, objects
from .apis import Api

_EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")


class Part(enum.Enum):
    """What an event means to the program that waits for it."""

    PREAMBLE = "nothing that the model wrote"
    PIECE = "some of what it wrote, which the program cannot act on yet"
    DECISIVE = "the end of a call or of the reply, or an error"


class Stream(abc.ABC):
    """One reply's events."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self._error: Any = None

    def feed(self, received: bytes) -> Iterator[tuple[bytes, Part]]:
        """Each whole event, as it was sent. No bytes stand for the stream's end."""
        searched = max(len(self._unread) - 3, 0)
        self._unread += received or b"\n\n"
        while end := _EVENT_END.search(self._unread, searched):
            event, searched = bytes(self._unread[: end.end()]), 0
            del self._unread[: end.end()]
            yield event, self._read(event)

    def body(self) -> Any:
        """As it would have come unstreamed. None if the stream stopped short."""
        return self._error or self._reply()

    def _read(self, event: bytes) -> Part:
        lines = (line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))
        data = b"\n".join(lines)
        if data == b"[DONE]":
            return self._done()
        try:
            value = json.loads(data)
        except (ValueError, RecursionError):
            return Part.PREAMBLE
        if not isinstance(value, dict):
            return Part.PREAMBLE
        if value.get("error") or value.get("type") == "error":
            self._error = {"error": value.get("error") or value}
            return Part.DECISIVE
        return self._add(value)

    def _done(self) -> Part:
        return Part.DECISIVE

    @abc.abstractmethod
    def _add(self, event: dict[str, Any]) -> Part: ...

    @abc.abstractmethod
    def _reply(self) -> Any: ...


class _Pieces:
    """An object whose texts arrive in pieces."""

    def __init__(self, start: Any = None) -> None:
        self._start = start if isinstance(start, dict) else {}
        self._pieces: dict[str, list[str]] = {}

    def add(self, piece: Any, *names: str) -> bool:
        given = [name for name in names if field(piece, name) and isinstance(piece[name], str)]
        for name in given:
            self._pieces.setdefault(name, []).append(piece[name])
        return bool(given)

    def whole(self) -> dict[str, Any]:
        texts = {name: "".join(pieces) for name, pieces in self._pieces.items()}
        begun = {name: f"{self._start.get(name) or ''}{text}" for name, text in texts.items()}
        return {**self._start, **begun}


class _MessagesStream(Stream):
    """Anthropic's events."""

    def __init__(self) -> None:
        super().__init__()
        self._message: dict[str, Any] = {"type": "message"}
        self._usage: dict[str, Any] = {}
        self._blocks: dict[str, _Pieces] = {}
        self._calls: set[str] = set()

    def _add(self, event: dict[str, Any]) -> Part:
        kind, index = event.get("type"), str(event.get("index"))
        if kind in ("message_start", "message_delta"):
            self._message.update(_given(event.get("message") or event.get("delta")))
            self._usage.update(_given(event.get("usage") or field(event, "message", "usage")))
        elif kind == "content_block_start":
            self._blocks[index] = _Pieces(event.get("content_block"))
            if field(event, "content_block", "type") == "tool_use":
                self._calls.add(index)
        elif kind == "content_block_delta" and index in self._blocks:
            self._blocks[index].add(event.get("delta"), "text", "thinking", "partial_json")
            return Part.PIECE
        ends_call = kind == "content_block_stop" and index in self._calls
        if ends_call or kind in ("message_delta", "message_stop"):
            return Part.DECISIVE
        return Part.PREAMBLE

    def _reply(self) -> Any:
        if not self._message.get("stop_reason"):
            return None
        blocks = [block.whole() for block in self._blocks.values()]
        for block in blocks:
            if "partial_json" in block:
                block["input"] = block.pop("partial_json")
        return {**self._message, "content": blocks, "usage": self._usage}


class _ResponsesStream(Stream):
    """The events of OpenAI's Responses."""

    def __init__(self) -> None:
        super().__init__()
        self._items: list[Any] = []
        self._response: dict[str, Any] | None = None

    def _add(self, event: dict[str, Any]) -> Part:
        kind = str(event.get("type")).removeprefix("response.")
        if kind in ("completed", "incomplete", "failed"):
            self._response = {"object": "response", "status": kind, **_given(event.get("response"))}
            return Part.DECISIVE
        if kind == "output_item.done":
            self._items.append(event.get("item"))
            is_call = str(field(event, "item", "type")).endswith("_call")
            return Part.DECISIVE if is_call else Part.PIECE
        if kind in ("function_call_arguments.done", "custom_tool_call_input.done"):
            return Part.DECISIVE
        return Part.PIECE if kind.endswith(".delta") else Part.PREAMBLE

    def _reply(self) -> Any:
        if self._response is None:
            return None
        return {**self._response, "output": self._response.get("output") or self._items}


class _ChatStream(Stream):
    """The chunks of Chat Completions. Only the first choice is read."""

    def __init__(self) -> None:
        super().__init__()
        self._completion: dict[str, Any] = {}
        self._choice: dict[str, Any] = {}
        self._message = _Pieces()
        self._calls: dict[str, tuple[dict[str, Any], _Pieces]] = {}

    def _add(self, event: dict[str, Any]) -> Part:
        self._completion.update(_given(event))
        part = Part.PREAMBLE
        for choice in objects(event.get("choices")):
            if choice.get("index"):
                continue
            self._choice.update(_given(choice))
            delta = choice.get("delta")
            if self._message.add(delta, "content", "refusal", "reasoning", "reasoning_content"):
                part = Part.PIECE
            for piece in objects(field(delta, "tool_calls")):
                key = str(piece.get("index", piece.get("id")))
                call, function = self._calls.setdefault(key, ({}, _Pieces()))
                call.update({name: piece[name] for name in ("id", "type") if piece.get(name)})
                function.add(
                    piece.get("function") or piece.get("custom"), "name", "arguments", "input"
                )
                part = Part.PIECE
        return Part.DECISIVE if self._choice.get("finish_reason") else part

    def _done(self) -> Part:
        """Some servers give no finish reason, but this shows that nothing was lost."""
        if self._choice and not self._choice.get("finish_reason"):
            self._choice["finish_reason"] = "stop"
        return Part.DECISIVE

    def _reply(self) -> Any:
        if not self._choice.get("finish_reason"):
            return None
        calls = [
            {**call, "custom" if call.get("type") == "custom" else "function": function.whole()}
            for call, function in self._calls.values()
        ]
        message = {**self._message.whole(), "tool_calls": calls}
        return {**self._completion, "choices": [{**self._choice, "message": message}]}


def stream_of(api: Api) -> Stream:
    if api is Api.MESSAGES:
        return _MessagesStream()
    return _ResponsesStream() if api is Api.RESPONSES else _ChatStream()


def _given(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {}
    return {name: item for name, item in value.items() if item is not None}
