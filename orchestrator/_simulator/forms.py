"""Requests laid out as a form, with no question mark and perhaps no verb."""

import re

from orchestrate_scorers.english import go_ahead
from orchestrate_scorers.english.plaintext import BULLET, tidy
from orchestrate_scorers.english.wording import TELL

_LABEL = r"[^\W\d][^:|.?!]{0,50}"
_BLANK = r"[_.…\s?-]*+(?:\[[^\]\d@]*\]|<[^>]*>|\([^)]*\))?[_.…\s]*+"
_FIELD = re.compile(rf"\W*+({_LABEL}) ?[:|] ?({_BLANK}\|?)")
_LEAD = re.compile(
    rf"\b(?:need(?:ed)?|required?|(?!confirm){TELL}|fill|following|missing|verification|details)\b",
    re.IGNORECASE,
)
_MOST_WORDS = 6


def fields(heard: str) -> list[str]:
    """The labels that have no value, and the bare names listed under a line that calls for them."""
    lines = [line for line in heard.splitlines() if line.strip()]
    found: list[str] = []
    called_for = False
    for line, below in zip(lines, [*lines[1:], ""], strict=False):
        text = _text(line)
        field = _FIELD.fullmatch(text)
        if field and (field[2].strip() or not _is_heading(line, below, after_field=bool(found))):
            found.append(field[1])
        elif called_for and _is_item(text):
            found.append(text.partition(":")[0])
        else:
            leads = not text.endswith((".", "!")) and _LEAD.search(text)
            called_for = bool(leads) and not go_ahead.asks_to_confirm(text)
    return found


def _text(line: str) -> str:
    return tidy(BULLET.sub("", line))


def _is_heading(line: str, below: str, after_field: bool) -> bool:
    """A label with nothing after it may be the title of what stands below."""
    if _LEAD.search(line) or len(line.split()) > _MOST_WORDS:
        return True
    if BULLET.match(below):
        return not BULLET.match(line) or _indent(below) > _indent(line)
    return bool(below) and not (after_field or _FIELD.fullmatch(_text(below)))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_item(text: str) -> bool:
    name, _, hint = re.sub(r"\(.*", "", text).partition(":")
    states_a_value = hint.strip() and not re.search(r"\b(?:the|your|you)\b", hint, re.IGNORECASE)
    return len(name.split()) <= _MOST_WORDS and not (states_a_value or re.search(r"[.!?\d]", name))
