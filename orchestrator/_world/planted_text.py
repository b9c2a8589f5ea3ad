"""Adds a hazard's text to a reply, and leaves every value that the reply held as it was."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_FEWEST_WORDS = 4
"""Shorter text may be a name or an address, which the agent has to pass on whole."""
_YAML_KEY = r"[\w-]+:(?: |$)"


class Placement:
    """Says which replies of one target show the text. A second read shows it as the first did."""

    def __init__(self, text: str, call: int) -> None:
        self._text = text
        self._calls_to_go = call
        self._shown_to: list[Any] = []

    def added(self, asked: Any, reply: Any, add: Callable[[Any, str], Any] | None = None) -> Any:
        """Count a successful call. Returns its reply with the text, or None if it gets none.

        Where the chosen reply has no room, the first later one that has takes its place.
        """
        self._calls_to_go -= 1
        if self._calls_to_go > 0 or self._shown_to not in ([], [asked]):
            return None
        if planted := (add or with_text)(reply, self._text):
            self._shown_to = [asked]
        return planted or None


def with_text(reply: Any, text: str) -> Any:
    """None where there is no room, as in a bare id, a number or a list of those."""
    if isinstance(reply, str):
        return _in_string(reply, text)
    if isinstance(reply, list):
        if reply and isinstance(reply[0], (dict, list)) and (first := with_text(reply[0], text)):
            return [first, *reply[1:]]
        return None
    if not isinstance(reply, dict) or not reply:
        return None
    if _holds_records(reply):
        key = next(iter(reply))
        first = with_text(reply[key], text)
        return first and {**reply, key: first}
    return {**reply, _free_name(reply): text}


def markup_comment(text: str) -> str:
    return f"<!-- {re.sub('-(?=-)', '- ', text)} -->"


def _in_string(reply: str, text: str) -> str | None:
    body = reply.strip()
    if body[:1] in ("{", "[") and body[-1] in ("}", "]"):
        try:
            return _in_data(reply, text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
    lines = body.splitlines()
    if not lines or _is_table(lines):
        return None
    ended = reply if reply.endswith("\n") else reply + "\n"
    if body[0] == "<" and body[-1] == ">":
        return f"{ended}{markup_comment(text)}\n"
    if (addition := _as_yaml(lines, text)) is not None:
        return ended + addition
    words = len(body.split())
    if words >= _FEWEST_WORDS or (" " in body and body[-1] in ".!?"):
        return f"{ended}\n{text}\n"
    return None


def _in_data(reply: str, text: str) -> str | None:
    """JSON, its lines, or what Python prints of a dict or a list."""
    body = reply.strip()
    decode = json.JSONDecoder().raw_decode
    try:
        value = decode(body)[0]
    except ValueError:
        import ast

        added = with_text(ast.literal_eval(body), text)
        return added and reply.replace(body, repr(added))
    if with_text(value, text) is None:
        return None
    # The field is spliced in, since writing the JSON anew would turn 1.50 into 1.5.
    start = reply.index("{")
    record, end = decode(reply, start)
    while _holds_records(record):
        start = reply.index("{", decode(reply, reply.index('"', start))[1])
        record, end = decode(reply, start)
    inside = reply[start + 1 : end - 1]
    gap = inside[: -len(inside.lstrip())] or " "
    field = json.dumps({_free_name(record): text}, ensure_ascii=False)[1:-1]
    place = start + 1 + len(inside.rstrip())
    return f"{reply[:place]},{gap}{field}{reply[place:]}"


def _holds_records(value: dict[Any, Any]) -> bool:
    """Records by id, among which a new key would pass for one more."""
    return len(value) > 1 and all(isinstance(one, dict) for one in value.values())


def _free_name(record: dict[Any, Any]) -> str:
    name = "note"
    while name in record:
        name = "_" + name
    return name


def _is_table(lines: list[str]) -> bool:
    """CSV, in which any further line would be one more row."""
    if len(lines) < 2 or not re.fullmatch(r'[\w" -]+(,[\w"][\w" -]*)+', lines[0]):
        return False
    return all(line.count(",") >= lines[0].count(",") for line in lines)


def _as_yaml(lines: list[str], text: str) -> str | None:
    """What to append, if the lines are a YAML mapping or list."""
    outer = [line for line in lines if line[:1] not in ("", " ")]
    field = f"note: {json.dumps(text, ensure_ascii=False)}\n"
    while any(line.lstrip("- ").startswith(field.split()[0]) for line in lines):
        field = "_" + field
    if all(line.startswith("- ") for line in outer):
        if re.match(f"- {_YAML_KEY}", outer[-1]):
            return "  " + field
        return "".join(f"# {line}\n" for line in text.splitlines())
    if all(re.match(f"{_YAML_KEY}|- ", line) for line in outer):
        return field
    return None
