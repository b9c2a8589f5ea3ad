"""The kinds of value in a compose file. Each reader raises `ValueError` with the fix."""

import re
import shlex
from collections.abc import Callable
from typing import Any

UNSUPPORTED = "is not supported by the orchestrate sandbox. Remove it, or run the task with Docker."

_SIZE = re.compile(r"(\d{1,18}(?:\.\d+)?) ?([kmgt]?)i?b?", re.IGNORECASE)
_BYTES_IN = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_DURATION_PART = re.compile(r"(\d{1,18}(?:\.\d+)?|\.\d+)(ns|us|µs|ms|s|m|h)")
_SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "on"), True),
    **dict.fromkeys(("false", "no", "n", "off"), False),
}


def text(value: Any) -> str:
    if value is None or isinstance(value, dict | list):
        raise ValueError("must be a single value.")
    if isinstance(value, bool):
        return str(value).lower()
    if "\0" in str(value):
        raise ValueError("holds a NUL character. Remove it.")
    return str(value)


def texts(value: Any) -> list[str]:
    return [text(one) for one in listed(value)]


def listed(value: Any) -> list[Any]:
    """Most keys that take a list also take its one item alone."""
    return value if isinstance(value, list) else [value]


def mapping(value: Any, *known: str) -> dict[str, Any]:
    """With no keys but the `known` ones and extensions, if any are named."""
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise ValueError("must be a mapping of keys to values.")
    if known and (others := [key for key in value if key not in known and key[:2] != "x-"]):
        raise ValueError(f"has the key {others[0]}, which {UNSUPPORTED}")
    return value


def named(value: Any) -> dict[str, Any]:
    """A list of names, or a mapping of names to their options."""
    return dict.fromkeys(texts(value)) if isinstance(value, list) else mapping(value)


def pairs(value: Any) -> dict[str, str | None]:
    """None for a name that is given no value."""
    if isinstance(value, list):
        parts = (entry.partition("=") for entry in texts(value))
        return {name: given if equals else None for name, equals, given in parts}
    if not isinstance(value, dict):
        raise ValueError("must be a mapping, or a list of NAME=value.")
    return {name: None if given is None else text(given) for name, given in value.items()}


def flag(value: Any) -> bool:
    if (found := _FLAGS.get(text(value).lower())) is None:
        raise ValueError("must be true or false.")
    return found


def one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if (found := text(value)) not in choices:
            raise ValueError(f"'{found}' is not supported. Use {' or '.join(choices)}.")
        return found

    return read


def megabytes(value: Any) -> int:
    if not (size := _SIZE.fullmatch(text(value))):
        raise ValueError("must be a size, like 512m or 2g.")
    return int(float(size[1]) * _BYTES_IN[size[2].lower()] / 2**20)


def number(value: Any) -> float:
    found = text(value)
    if not re.fullmatch(r"\d{0,9}\.?\d{1,18}", found):
        raise ValueError("must be a positive number. There is always a limit.")
    return int(found) if found.isdigit() else float(found)


def seconds(value: Any) -> float:
    found = text(value)
    if found != "0" and (not found or _DURATION_PART.sub("", found)):
        raise ValueError("must give times with their units, like 30s or 1m30s.")
    return sum(float(count) * _SECONDS_IN[unit] for count, unit in _DURATION_PART.findall(found))


def argv(value: Any) -> list[str]:
    """Compose splits a line into words, and gives it to no shell."""
    if isinstance(value, list):
        return texts(value)
    line = text(value)
    try:
        return shlex.split(line)
    except ValueError:
        raise ValueError("has a quote that is not closed. Close it, or give a list.") from None
