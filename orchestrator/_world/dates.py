"""Reads ISO dates and times. `fromisoformat` takes other spellings in each version of Python."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DAY = r"(\d{4})-(\d\d)-(\d\d)"
_MOMENT = _DAY + r"[Tt ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?([Zz]|[+-]\d\d(?::?[0-5]\d)?)?"


def parsed(text: str, kind: str) -> Any:
    """`kind` is a schema's `format`: date or date-time. Raises ValueError."""
    import re

    classes = __import__("_datetime")  # `datetime` is slower to import, and gives these.
    found = re.fullmatch(_DAY if kind == "date" else _MOMENT, text, re.ASCII)
    if not found:
        raise ValueError(text)
    numbers = [int(part or 0) for part in found.groups()[:6]]
    if kind == "date":
        return classes.date(*numbers)
    fraction, offset = found[7] or "", found[8]
    zone = None
    if offset:
        digits = offset[1:].replace(":", "").ljust(4, "0")
        ahead = classes.timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
        zone = classes.timezone(-ahead if offset[0] == "-" else ahead)
    return classes.datetime(*numbers, int(fraction[:6].ljust(6, "0")), zone)
