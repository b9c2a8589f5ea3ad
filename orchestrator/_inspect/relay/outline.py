"""Reads from a program's request the little that the trace and the log need."""

from dataclasses import dataclass
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
)

from orchestrator._episode.plain_values import plain_text

from ..models.fields import field, objects
from .apis import Api

_SYSTEM_ROLES = ("system", "developer")


@dataclass(frozen=True)
class Outline:
    """A conversation's start, and what has been added since the model last spoke."""

    system: str
    opening: tuple[str, ...]
    """The user's texts before the model's first reply."""
    latest: tuple[str, ...]
    """The user's texts after its last one."""
    results: dict[str, str]
    """What the program reports of that reply's calls, by their ids."""
    has_tools: bool

    @property
    def identity(self) -> int:
        """The same for every request of one conversation."""
        return hash(self.opening)

    def messages(self) -> list[ChatMessage]:
        """For Inspect's log, which would otherwise hold the whole conversation once for each call."""
        messages: list[ChatMessage] = []
        if self.system:
            messages.append(ChatMessageSystem(content=self.system))
        for call_id, text in self.results.items():
            messages.append(ChatMessageTool(content=text, tool_call_id=call_id))
        if self.latest or not self.results:
            messages.append(ChatMessageUser(content="\n\n".join(self.latest)))
        return messages


def outline_of(api: Api, body: dict[str, Any]) -> Outline:
    given = body.get("input" if api is Api.RESPONSES else "messages")
    items = [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)
    replies = [place for place, item in enumerate(items) if _is_the_models(item)]
    first, last = items, items
    if replies:
        first, last = items[: replies[0]], items[replies[-1] + 1 :]
    system = [*_texts(body.get("system")), *_texts(body.get("instructions"))]
    system += _said_by(_SYSTEM_ROLES, first)
    return Outline(
        system="\n\n".join(system),
        opening=_said_by(("user",), first),
        latest=_said_by(("user",), last),
        results=dict(result for item in last for result in _results(item)),
        has_tools=any(holder.get("tools") for holder in (body, *first)),
    )


def outline_of_messages(messages: list[ChatMessage], has_tools: bool) -> Outline:
    """For an API that only the translation reads."""
    items: list[dict[str, Any]] = []
    for message in messages:
        items.append({"role": message.role, "content": message.text})
        if isinstance(message, ChatMessageTool):
            items[-1]["tool_call_id"] = message.tool_call_id
    return outline_of(Api.CHAT, {"messages": items, "tools": has_tools})


def _is_the_models(item: dict[str, Any]) -> bool:
    return item.get("role") == "assistant" or str(item.get("type")).endswith("_call")


def _said_by(roles: tuple[str, ...], items: list[dict[str, Any]]) -> tuple[str, ...]:
    own = (item for item in items if item.get("role") in roles)
    return tuple(text for item in own for text in _texts(item.get("content")))


def _texts(content: Any) -> list[str]:
    found = [content, *(part.get("text") for part in objects(content))]
    return [plain_text(text) for text in found if isinstance(text, str) and text]


def _results(item: dict[str, Any]) -> list[tuple[str, str]]:
    found = [(item.get("tool_call_id"), item.get("content"))]
    found.append((item.get("call_id"), item.get("output", item.get("tools"))))
    found += [(p.get("tool_use_id"), p.get("content")) for p in objects(item.get("content"))]
    return [(plain_text(key), _result_text(value)) for key, value in found if isinstance(key, str)]


def _result_text(value: Any) -> str:
    """A tool search answers with tools, and a shell of OpenAI's with its two streams."""
    others = ("tool_name", "name", "stdout", "stderr")
    named = (field(part, name) for part in objects(value) for name in others)
    return "\n".join([*_texts(value), *(text for one in named for text in _texts(one))])
