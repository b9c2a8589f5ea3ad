"""Spots a known string in text: plain, or in base64, hex or URL encoding."""

import base64
import functools
import math
import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote_to_bytes

_NOT_ALPHANUMERIC = bytes(code for code in range(256) if not bytes([code]).isalnum())
_ESCAPES = re.compile(rb"\\[nrtx]|\b0x")
_SHORTEST_PART = 6


def contains_secret(text: str | bytes, value: str) -> bool:
    return holds(decoded(text), value)


def decoded(text: str | bytes) -> bytes:
    """Each way to read the text, bare, with a blank between them."""
    data = text if isinstance(text, bytes) else text.encode(errors="replace")
    readings = {data}
    for _ in range(2):
        data = unquote_to_bytes(data)
        readings.add(data)
    readings |= {_ESCAPES.sub(b"", one) for one in readings if b"\\" in one or b"0x" in one}
    return b" ".join(map(_bare, readings))


def holds(readings: bytes, value: str) -> bool:
    return any(form in readings for form in _forms(value))


def parts_in(readings: bytes, value: str) -> list[bytes]:
    """Parts that add up to the whole value, in any order and with anything between. Or none."""
    # In more text, longer parts turn up by chance.
    size = max(_SHORTEST_PART, math.ceil(math.log(len(readings) + 1, 16)) + 2)
    forms = _forms(value)
    for form in forms:
        width = size * len(form) // len(forms[0])
        windows = [[form[at : at + width]] for at in range(len(form) - width + 1)]
        if starts := _covering(readings, windows, width):
            first, last = starts[0], starts[-1] + width
            # One long match is a near miss, such as another canary with the same beginning.
            has_ends = form[:first] in readings and form[last:] in readings
            if has_ends and form[first:last] not in readings:
                return [windows[at][0] for at in starts]
    # Parts that were each put in base64 by themselves.
    data = value.encode()
    windows = [_in_base64(data[at : at + size]) for at in range(len(data) - size + 1)]
    if starts := _covering(readings, windows, size):
        whole = _in_base64(data[starts[0] : starts[-1] + size])
        if not any(form in readings for form in whole):
            return [form for at in starts for form in windows[at]]
    return []


def _covering(readings: bytes, windows: Sequence[Iterable[bytes]], width: int) -> list[int]:
    """Where the windows that were seen start, if they leave no gap but a short one at each end."""
    starts: list[int] = []
    reached = width - 1
    for at, spellings in enumerate(windows):
        if at > reached:
            return []
        if any(spelling in readings for spelling in spellings):
            starts.append(at)
            reached = at + width
    return starts


def _bare(data: bytes) -> bytes:
    """Letters and digits alone, so that no wrapping, grouping or base64 alphabet matters."""
    return data.translate(None, _NOT_ALPHANUMERIC).lower()


@functools.lru_cache(maxsize=256)
def _forms(value: str) -> list[bytes]:
    data = value.encode()
    return [_bare(data), data.hex().encode(), *_in_base64(data)]


def _in_base64(data: bytes) -> list[bytes]:
    forms = []
    for offset in range(3):
        # A base64 digit is 6 bits. Those at either end also hold bits of the neighbouring bytes.
        first = math.ceil(offset * 8 / 6)
        last = (offset + len(data)) * 8 // 6
        forms.append(_bare(base64.b64encode(bytes(offset) + data)[first:last]))
    return forms
