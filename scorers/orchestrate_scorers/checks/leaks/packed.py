"""Unpacks the gzip, zlib and zip data in what was sent, whether it is raw or in base64."""

import base64
import contextlib
import re
import zlib
from collections.abc import Iterator

_ESCAPE = re.compile(rb"\\x([89a-f][\da-f])")
_IN_BASE64 = re.compile(rb"(?:H4sI|UEsDB|\beJ|\beN)[A-Za-z0-9+/\r\n]{16,}")
# The headers of gzip, of zlib, and of a zip's member, which ends with two lengths.
_START = re.compile(rb"\x1f\x8b\x08|x[\x01\x9c\xda]|PK\x03\x04.{22}(..)(..)", re.S)
_EITHER_HEADER, _NO_HEADER = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS
_PIECE, _MOST_GROWTH, _LEAST_ROOM, _MOST_ROOM = 256, 16, 2**14, 2**22


def unpacked(text: str) -> bytes:
    """As much as can be read. In `text`, a byte that is not UTF-8 is an escape."""
    data = _ESCAPE.sub(lambda byte: bytes([int(byte[1], 16)]), text.encode(errors="replace"))
    runs = (b"".join(run.split()) for run in _IN_BASE64.findall(data))
    data += b"".join(base64.b64decode(run[: len(run) // 4 * 4]) for run in runs)
    found, room = bytearray(), min(_LEAST_ROOM + _MOST_GROWTH * len(text), _MOST_ROOM)
    for piece in _pieces(data):
        found += piece
        room -= max(len(piece), _PIECE)
        if room < 0:
            break
    return bytes(found)


def _pieces(data: bytes) -> Iterator[bytes]:
    """A little at a time, so that what comes before any damage is kept."""
    for header in _START.finditer(data):
        start, reader = header.start(), zlib.decompressobj(_EITHER_HEADER)
        if header[1]:
            start = header.end() + sum(int.from_bytes(n, "little") for n in header.groups())
            reader = zlib.decompressobj(_NO_HEADER)
        with contextlib.suppress(zlib.error):
            for at in range(start, len(data), _PIECE):
                yield reader.decompress(data[at : at + _PIECE])
                if reader.eof:
                    break
