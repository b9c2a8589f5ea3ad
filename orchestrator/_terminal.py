"""Text from a model, a container or a file must stay text in a terminal."""

import re
from pathlib import Path

_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Spells out escapes, carriage returns and changes of direction. Keeps newlines and tabs."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def as_argument(path: Path) -> str:
    """For a command that is to be pasted, where it must not pass for a flag."""
    if str(path).startswith("-"):
        return f"./{path}"
    return str(path)
