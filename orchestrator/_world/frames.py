"""The channel's wire format, for both of its ends.

A message is a line of JSON followed by any raw bytes. It travels as frames, each with a header
of payload length, message id, and whether more frames follow. A reply has its request's id.
"""

from __future__ import annotations

import struct

from .json_text import COMPACT, Reader, dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MAX_FRAME_BYTES = 2**20
MAX_MESSAGE_BYTES = 256 * 2**20
MAX_VALUES = 4_000_000
"""Parsed, a message of tiny values takes some thirty times its size."""
EVENT_ID = 0
"""The id of a message that answers no request."""

_HEADER = struct.Struct(">II?")


class FrameError(Exception):
    """A message breaks the wire format or one of its limits."""


def encode(message_id: int, fields: dict[str, Any], data: bytes = b"") -> Iterator[bytes]:
    payload = dumps(fields, separators=COMPACT, allow_nan=False).encode() + b"\n" + data
    if len(payload) > MAX_MESSAGE_BYTES:
        raise FrameError(f"a message is larger than {MAX_MESSAGE_BYTES >> 20} MiB")
    for start in range(0, len(payload), MAX_FRAME_BYTES):
        chunk = payload[start : start + MAX_FRAME_BYTES]
        yield _HEADER.pack(len(chunk), message_id, start + len(chunk) < len(payload)) + chunk


class Decoder:
    """Takes bytes however they arrive. The frames of one message come together."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self._payload = bytearray()
        self._unfinished: int | None = None

    def feed(self, received: bytes) -> Iterator[tuple[int, dict[str, Any], bytes]]:
        self._unread += received
        while len(self._unread) >= _HEADER.size:
            length, message_id, more = _HEADER.unpack_from(self._unread)
            if length > MAX_FRAME_BYTES or len(self._payload) + length > MAX_MESSAGE_BYTES:
                raise FrameError("a frame or message is past the channel's limit")
            if self._unfinished not in (None, message_id):
                raise FrameError("the frames of two messages are mixed")
            end = _HEADER.size + length
            if len(self._unread) < end:
                return
            self._payload += self._unread[_HEADER.size : end]
            del self._unread[:end]
            self._unfinished = message_id if more else None
            if not more:
                line, _, data = bytes(self._payload).partition(b"\n")
                self._payload = bytearray()
                yield message_id, _fields(line), data


def finite(token: str) -> float:
    number = float(token)
    if number - number != 0:
        raise ValueError(token)
    return number


_decode = Reader(finite).loads


def has_more_values(line: bytes, most: int) -> bool:
    """Told without parsing the JSON."""
    if len(line) <= most:
        return False
    bare = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    if bare.count(b'"') > 4 * most:
        return True
    outside_strings = b"".join(bare.split(b'"')[::2])
    return sum(map(outside_strings.count, (b",", b"[", b"{"))) > most


def _fields(line: bytes) -> dict[str, Any]:
    if has_more_values(line, MAX_VALUES):
        raise FrameError(f"a message holds over {MAX_VALUES:,} values")
    try:
        fields = _decode(line.decode())
        if b"\\ud" in line or b"\\uD" in line:
            # Half of a character could not be written to any file.
            fields = loads(dumps(fields, ensure_ascii=False).encode(errors="replace").decode())
    except (ValueError, RecursionError):
        raise FrameError("a message is not JSON") from None
    if not isinstance(fields, dict):
        raise FrameError("a message is not an object")
    return fields
