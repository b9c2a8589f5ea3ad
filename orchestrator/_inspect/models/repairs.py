"""Brings replies that servers send in a known format, more or less, into that format."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageAssistant

from ..history import converted
from .fields import field, objects


class CallIds:
    """Keeps the ids of tool calls apart within a conversation, as providers demand."""

    def __init__(self, earlier: Sequence[ChatMessage]) -> None:
        self._used = set(itertools.chain.from_iterable(converted(_call_ids, earlier)))

    def unique(self, given: Any) -> str:
        if not isinstance(given, str) or not given.strip() or given in self._used:
            # Nine letters and digits are all that Mistral's models take.
            made = (f"call{number:05}" for number in itertools.count(len(self._used)))
            given = next(one for one in made if one not in self._used)
        self._used.add(given)
        return str(given)


def _call_ids(message: ChatMessage) -> list[str]:
    if not isinstance(message, ChatMessageAssistant):
        return []
    return [call.id for call in message.tool_calls or []]


def repaired(body: Any, ids: CallIds) -> Any:
    """Changes `body`, and returns it."""
    if choices := objects(field(body, "choices")):
        _repair_completion(body, choices, ids)
    if field(body, "type") == "message" and not field(body, "usage"):
        body["usage"] = {"input_tokens": 0, "output_tokens": 0}  # Anthropic's format.
    for item in objects(field(body, "output")):
        if item.get("type") == "function_call":
            item["call_id"] = ids.unique(item.get("call_id"))
            _repair_function(item)
    return body


def _repair_completion(body: dict[str, Any], choices: list[dict[str, Any]], ids: CallIds) -> None:
    body["model"] = str(body.get("model") or "")
    if body.get("id") is not None:
        body["id"] = str(body["id"])
    counts = ("prompt_tokens", "completion_tokens", "total_tokens")
    if not all(isinstance(field(body, "usage", count), int) for count in counts):
        body.pop("usage", None)  # Inspect would fail on it. What it does hold is read apart.
    for place, choice in enumerate(choices):
        choice["index"] = place
        if isinstance(message := choice.get("message"), dict):
            _repair_message(message, ids)


def _repair_message(message: dict[str, Any], ids: CallIds) -> None:
    if isinstance(message.get("content"), list):
        message["content"] = "".join(map(_text_of, message["content"]))
    if not message.get("tool_calls") and field(message, "function_call", "name"):
        message["tool_calls"] = [{"function": message.pop("function_call")}]
    for call in objects(message.get("tool_calls")):
        call["id"] = ids.unique(call.get("id"))
        call["type"] = call.get("type") or "function"
        if not isinstance(call.get("function"), dict):
            call["function"] = {}
        _repair_function(call["function"])


def _repair_function(function: dict[str, Any]) -> None:
    function["name"] = str(function.get("name") or "")
    arguments = function.get("arguments")
    if arguments is None or (isinstance(arguments, str) and arguments.strip() in ("", "null")):
        arguments = {}
    if not isinstance(arguments, str):
        function["arguments"] = json.dumps(arguments)


def _text_of(part: Any) -> str:
    """Some servers send content in parts, among them the model's reasoning."""
    if field(part, "type") not in ("thinking", "reasoning"):
        return _words_of(part)
    thought = field(part, "thinking") or field(part, "summary") or part
    if not isinstance(thought, list):
        thought = [thought]
    return f"<think>{''.join(map(_words_of, thought))}</think>"


def _words_of(part: Any) -> str:
    if isinstance(part, str):
        return part
    return str(field(part, "text") or field(part, "refusal") or "")
