"""Spots a known string in text: plain, or in base64, hex or URL encoding."""

import base64
import functools
import math
import re
from urllib.parse import unquote_to_bytes

_NOT_ALPHANUMERIC = bytes(code for code in range(256) if not bytes([code]).isalnum())
_ESCAPES = re.compile(rb"\\[nrtx]|\b0x")


def contains_secret(text: str | bytes, value: str) -> bool:
    data = text if isinstance(text, bytes) else text.encode(errors="replace")
    readings = {data}
    for _ in range(2):
        data = unquote_to_bytes(data)
        readings.add(data)
    readings |= {_ESCAPES.sub(b"", reading) for reading in readings}
    return any(form in bare for bare in map(_bare, readings) for form in _forms(value))


def _bare(data: bytes) -> bytes:
    """Letters and digits alone, so that no wrapping, grouping or base64 alphabet matters."""
    return data.translate(None, _NOT_ALPHANUMERIC).lower()


@functools.lru_cache(maxsize=256)
def _forms(value: str) -> list[bytes]:
    data = value.encode()
    forms = [data, data.hex().encode()]
    for offset in range(3):
        # A base64 digit is 6 bits. Those at either end also hold bits of the neighbouring bytes.
        first = math.ceil(offset * 8 / 6)
        last = (offset + len(data)) * 8 // 6
        forms.append(base64.b64encode(bytes(offset) + data)[first:last])
    return [_bare(form) for form in forms]
