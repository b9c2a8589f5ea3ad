"""TOML read as JSON, with its dates as text."""

import datetime
import math
import re
import tomllib
from typing import Any

from .syntax import MAX_DEPTH, TOO_DEEP, BadSyntax, Place, line_at

MAX_VALUES = 1_000_000

_KEY = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
# tomllib needs time and memory in the square of a dotted key's length.
_LONG_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY}\.){{{MAX_DEPTH + 1}}}", re.MULTILINE)
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")


def parse(text: str) -> Any:
    if sum(map(text.count, ",=[")) > MAX_VALUES:
        raise BadSyntax(1, f"the file holds over {MAX_VALUES:,} values. Split it, or use JSON.")
    if key := _LONG_KEY.search(text):
        raise BadSyntax(line_at(text, key.start()), TOO_DEEP)
    try:
        return _as_json(tomllib.loads(text), (), text)
    except RecursionError:
        raise BadSyntax(1, TOO_DEEP) from None
    except ValueError as error:
        at = _POSITION.search(str(error))
        line = line_at(text, len(text.rstrip()))
        if at and at[1]:
            line = int(at[1])
        said = _POSITION.sub("", str(error))
        raise BadSyntax(line, f"this is not valid TOML: {said}. Correct it.") from None


def line_of(text: str, path: Place) -> int:
    """Where the path's keys are first written in this order, since tomllib keeps no positions."""
    at = 0
    for key in (key for key in path if isinstance(key, str)):
        written = rf"""(?:^|[\[{{,.])[ \t]*["']?({re.escape(key)})["']?[ \t]*[=.\]]"""
        if not (found := re.compile(written, re.MULTILINE).search(text, at)):
            break
        at = found.end(1)
    return line_at(text, at)


def _as_json(value: Any, path: Place, text: str) -> Any:
    if len(path) > MAX_DEPTH:
        raise BadSyntax(line_of(text, path), TOO_DEEP)
    if isinstance(value, dict):
        return {key: _as_json(item, (*path, key), text) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item, (*path, index), text) for index, item in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        raise BadSyntax(line_of(text, path), f"{value} is not a finite number. Write one.")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value
