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


def plain_json(arguments: Any) -> Any:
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
        if isinstance(value, float) and not math.isfinite(value):
            raise UnusableArguments(f"The arguments hold {value}. Give a finite number.")
        if isinstance(value, int) and value.bit_length() > 256:
            raise UnusableArguments("The arguments hold a number with too many digits.")
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, str | datetime.date):
            return plain_text(str(value))
        raise UnusableArguments(f"The arguments hold a {type(value).__name__} value. Give JSON.")

    return copy(arguments, 0)
