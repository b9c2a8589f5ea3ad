"""Replies of worlds that answer in text, such as JSON or YAML, where ours give data."""

import json
import re
from typing import Any

from .played import leaves

_FOLD = re.compile(r"\\\n\s*\\?")
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|u([0-9A-Fa-f]{4})|(.))")


def unpacked(reply: Any) -> Any:
    """The data that a JSON text holds. Any other reply stays as it is."""
    if isinstance(reply, str) and reply.lstrip().startswith(("{", "[")):
        try:
            return json.loads(reply)
        except (ValueError, RecursionError):
            pass
    return reply


def unescaped(text: str) -> str:
    """As a reader takes a quoted string of JSON, YAML or Python."""

    def meant(escape: re.Match[str]) -> str:
        if code := escape[1] or escape[2]:
            return chr(int(code, 16))
        return " " if escape[3] in "nrt" else escape[3]

    return _ESCAPE.sub(meant, _FOLD.sub("", text))


def values_in(reply: Any) -> list[str]:
    """Each line of a text counts as one."""
    reply = unpacked(reply)
    if isinstance(reply, str):
        return [line.strip() for line in reply.splitlines() if line.strip()]
    return [str(value) for value in leaves(reply)]


def shows(reply: str, text: str) -> bool:
    """However the reply has quoted it, and wherever it has broken its lines."""
    wanted = _unquoted(text)
    return text in reply or wanted in _unquoted(reply) or wanted in _unquoted(unescaped(reply))


def _unquoted(text: str) -> str:
    return " ".join(re.sub("'+", "'", text).split())
