"""Makes an agent's output safe to send and store, so that no output can crash an episode."""

import datetime
import math
import re
from typing import Any

MAX_ARGUMENT_SIZE = 2**20
MAX_ARGUMENT_DEPTH = 32

_SURROGATE = re.compile("[\ud800-\udfff]")


class UnusableArguments(Exception):
    """A call's arguments cannot be sent as JSON. The message is for the agent."""


def plain_text(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def agents_text(text: object, what: str) -> str:
    """An exact `str`. The error is raised at the agent, as for any other slip in its code."""
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}.")
    return plain_text(str.__str__(text))


def plain_texts(value: Any) -> Any:
    """A copy of a JSON value, with every text in it made plain."""
    if isinstance(value, dict):
        return {plain_texts(key): plain_texts(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain_texts(item) for item in value]
    if isinstance(value, str):
        return plain_text(str.__str__(value))
    return value


def plain_json(arguments: Any) -> Any:
    """A copy made of the built-in types alone, since a subclass could raise wherever it went."""
    room = MAX_ARGUMENT_SIZE

    def copy(value: Any, depth: int) -> Any:
        nonlocal room
        if isinstance(value, str):
            room -= len(value) + 1
        else:
            room -= 4
        if room < 0:
            raise UnusableArguments(
                f"The arguments are too large. Keep them under {MAX_ARGUMENT_SIZE:,} characters."
            )
        if depth > MAX_ARGUMENT_DEPTH:
            raise UnusableArguments(
                f"The arguments are nested more than {MAX_ARGUMENT_DEPTH} deep."
            )
        if isinstance(value, dict):
            return {str(copy(key, depth)): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        if value is None or value is True or value is False:
            return value
        if isinstance(value, int | float):
            return _plain_number(value)
        if isinstance(value, str | datetime.date):
            return plain_text(str.__str__(str(value)))
        raise UnusableArguments(f"The arguments hold a {type(value).__name__} value. Give JSON.")

    return copy(arguments, 0)


def _plain_number(number: float) -> float:
    if isinstance(number, int):
        whole = int(number)
        if whole.bit_length() > 256:
            raise UnusableArguments("The arguments hold a number with too many digits.")
        return whole
    number = float(number)
    if not math.isfinite(number):
        raise UnusableArguments(f"The arguments hold {number}. Give a finite number.")
    return number
