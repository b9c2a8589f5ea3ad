"""Keeps a model's reasoning apart from its speech."""

import re
from typing import Any

from inspect_ai.model import (
    ChatMessageAssistant,
    Content,
    ContentReasoning,
    ContentText,
    ModelOutput,
)

from .fields import field, objects

_INLINE = "think"
"""Inspect's mark for reasoning that came in tags."""

_TAG = re.compile(r"<(/?)(?:think|thinking|thought)\s*>", re.I)
# A fence counts only with no bare tag at the start of a line in it, since reasoning may leave one open.
_CODE = re.compile(r"```(?:(?!```|\n</think).)*```|`(?! )[^`\n]*(?<! )`", re.S)
_IN_A_SENTENCE = re.compile(r"(?<=\w )<\w+>(?= \w)")
_JSON_TEXT = re.compile(r'"\w+"\s*:\s*"(?:[^"\\]|\\.)*+"(?=\s*[,}])')


def reasoning_of(message: ChatMessageAssistant) -> str:
    """As far as it can be read: of encrypted reasoning, only its summary."""
    texts = []
    for part in message.content_list:
        if isinstance(part, ContentReasoning):
            texts.append((not part.redacted and part.reasoning) or part.summary or "")
    return "\n\n".join(filter(str.strip, texts))


def restore_text(output: ModelOutput, body: Any) -> None:
    """Inspect takes out the first pair of tags that it finds, even one that is only spoken of."""
    for choice, sent in zip(output.choices, objects(field(body, "choices")), strict=False):
        text = field(sent, "message", "content")
        if isinstance(text, str) and _inline_parts(choice.message):
            choice.message.content = text


def ends_unopened_reasoning(message: ChatMessageAssistant) -> bool:
    """Whether the opening tag must have been in the server's prompt template."""
    first = next(iter(_tags(message.text)), None)
    return first is not None and bool(first[1])


def set_reasoning_apart(
    message: ChatMessageAssistant, *, begins_open: bool, may_quote_tags: bool
) -> None:
    """With `begins_open`, a text without any tag is reasoning that never ended.

    `may_quote_tags` is for a judge, whose verdict an agent could else hide by getting it to name a tag.
    """
    if not begins_open and not _TAG.search(message.text):
        return
    parts: list[Content] = []
    for part in message.content_list:
        if isinstance(part, ContentText):
            tags = _unquoted_tags(part.text) if may_quote_tags else _tags(part.text)
            reasoning, speech = _split(part.text, tags, begins_open)
            if reasoning:
                parts.append(ContentReasoning(reasoning=reasoning, internal=_INLINE))
            part = part.model_copy(update={"text": speech})
        parts.append(part)
    message.content = parts


def with_tags_restored(message: ChatMessageAssistant) -> ChatMessageAssistant:
    """Such reasoning goes back as it came. No provider takes it as a block of its own, unsigned."""
    inline = _inline_parts(message)
    if not inline:
        return message
    tagged = "<think>\n" + "\n\n".join(part.reasoning for part in inline) + "\n</think>\n\n"
    others = [part for part in message.content_list if part not in inline and part.type != "text"]
    content: str | list[Content] = tagged + message.text
    if others:
        content = [*others, ContentText(text=tagged + message.text)]
    return message.model_copy(update={"content": content})


def _inline_parts(message: ChatMessageAssistant) -> list[ContentReasoning]:
    reasoning = [part for part in message.content_list if isinstance(part, ContentReasoning)]
    return [part for part in reasoning if part.internal == _INLINE]


def _split(text: str, tags: list[re.Match[str]], begins_open: bool) -> tuple[str, str]:
    """The reasoning and the speech."""
    if not tags and not begins_open:
        return "", text
    reasoning: list[str] = []
    speech: list[str] = []
    inside, start = begins_open, 0
    for tag in tags:
        (reasoning if inside else speech).append(text[start : tag.start()])
        if tag[1] and not inside:
            reasoning, speech = [*reasoning, *speech], []
        inside, start = not tag[1], tag.end()
    (reasoning if inside else speech).append(text[start:])
    return "\n\n".join(filter(None, map(str.strip, reasoning))), "".join(speech).strip()


def _tags(text: str) -> list[re.Match[str]]:
    """Without those that are spoken of and not used: in code, or opening in mid-sentence."""
    return list(_TAG.finditer(_blanked(_IN_A_SENTENCE, _blanked(_CODE, text))))


def _unquoted_tags(text: str) -> list[re.Match[str]]:
    """Without those in a JSON text, nor an opening tag that comes after any words."""
    start = len(text) - len(text.lstrip())
    return [tag for tag in _tags(_blanked(_JSON_TEXT, text)) if tag[1] or tag.start() == start]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found[0]), text)
