"""JSON read strictly: no duplicate keys, no NaN, no endless nesting."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from .syntax import MAX_DEPTH, TOO_DEEP, BadSyntax, Place, is_too_deep, line_at

MAX_VALUES = 4_000_000
MAX_DIGITS = 300

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(_STRING + r'|[][{},:]|[^][{},:"\s]+')
_HALF_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"NaN|-?Infinity|-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def check_size(text: str) -> None:
    """Parsed, a file of tiny values takes some thirty times its size."""
    # A quick count first, which takes in the commas and brackets inside strings.
    if sum(map(text.count, ",[{\n")) <= MAX_VALUES:
        return
    values = sum(map(re.sub(_STRING, "", text).count, ",[{"))
    if values > MAX_VALUES or text.count("\n") > 2 * MAX_VALUES:
        raise BadSyntax(1, f"the file holds over {MAX_VALUES:,} values or lines. Split it.")


def parse(text: str) -> Any:
    try:
        value = json.loads(
            text,
            object_pairs_hook=_unique,
            parse_float=_finite,
            parse_constant=_finite,
            parse_int=_whole,
        )
        if is_too_deep(value):
            raise ValueError
        if _HALF_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise BadSyntax(
            error.lineno,
            f"this is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}. "
            + _fix(text[: error.pos].rstrip(), text[error.pos :]),
        ) from None
    except (ValueError, RecursionError):
        # The fast parser cannot say where, so a slow walk finds the place.
        raise _first_problem(text) from None
    return value


def line_of(text: str, path: Place) -> int:
    """The line of the value at this path, or of the nearest one that exists."""
    found, depth = 0, -1
    for token, place, _ in _walk(text):
        if len(place) > depth and tuple(place) == path[: len(place)]:
            found, depth = token.start(), len(place)
            if depth == len(path):
                break
    return line_at(text, found)


def _fix(before: str, after: str) -> str:
    if not before and not after:
        return "The file is empty. Fill it in."
    if after.startswith("```"):
        return "Remove the Markdown fence."
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments. Remove this one."
    # Python 3.13 points at the comma, and earlier versions past it.
    if re.match(r",\s*[]}]", after) or (before.endswith(",") and after.startswith(("]", "}"))):
        return "Remove the comma before the closing bracket."
    return "Check the quotes, commas and brackets."


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError
    return mapping


def _finite(token: str) -> float:
    if not math.isfinite(number := float(token)):
        raise ValueError
    return number


def _whole(token: str) -> int:
    if len(token) > MAX_DIGITS:
        raise ValueError
    return int(token)


def _walk(text: str) -> Iterator[tuple[re.Match[str], list[str | int], bool]]:
    """Each key and each value's first token, its path, and whether it repeats a key."""
    place: list[Any] = []
    keys: list[set[str] | None] = []
    previous = ""
    for token in _TOKEN.finditer(text):
        word = token[0]
        seen = keys[-1] if keys else None
        if word in "]}":
            del place[-1], keys[-1]
        elif word == ",":
            if seen is None:
                place[-1] += 1
        elif seen is not None and previous in "{,":
            place[-1] = json.loads(word)
            yield token, place, place[-1] in seen
            seen.add(place[-1])
        elif word != ":":
            yield token, place, False
            if word in "[{":
                place.append(0)
                keys.append(set() if word == "{" else None)
        previous = word


def _first_problem(text: str) -> BadSyntax:
    for token, place, repeated in _walk(text):
        word = token[0]
        if repeated:
            problem = f"the key '{place[-1]}' is given twice in one object. Keep one."
        elif len(place) > MAX_DEPTH:
            problem = TOO_DEEP
        elif word[0] == '"' and _HALF_CHARACTER.search(json.loads(word)):
            problem = "a \\u escape gives half of a character. Complete the pair, or remove it."
        elif not (number := _NUMBER.match(word)):
            continue
        elif len(number[0]) > MAX_DIGITS and "." not in number[0]:
            problem = "a number has too many digits. Write it as text."
        elif not math.isfinite(float(number[0])):
            problem = f"{word[:30]} is not a JSON number. Use null or text."
        else:
            continue
        return BadSyntax(line_at(text, token.start()), problem)
    return BadSyntax(1, TOO_DEEP)
