"""Reads the name in a TLS client's hello. All else passes unread, so TLS runs end to end."""

import hashlib
from collections.abc import Awaitable, Callable

from orchestrator._settings.hosts import plain_name

from .rules import Refused

HANDSHAKE = b"\x16"
ACCESS_DENIED = b"\x15\x03\x03\x00\x02\x02\x31"
SERVER_HEAD_BYTES = 43
"""A server's first record, up to the end of its hello's random number."""

_CLIENT_HELLO = 1
_SERVER_NAME = 0
_RECORD_TYPES = range(20, 24)
_LARGEST_RECORD = 2**14 + 2048
_LARGEST_HELLO = 2**16
_RETRY_RANDOM = hashlib.sha256(b"HelloRetryRequest").digest()
_MALFORMED = "its TLS hello is malformed"


def asks_for_another_hello(server_head: bytes) -> bool:
    return server_head[11:SERVER_HEAD_BYTES] == _RETRY_RANDOM


class ClientRecords:
    """A client's TLS records, however they are split."""

    def __init__(self, first: bytes, receive: Callable[[], Awaitable[bytes]]) -> None:
        self.unread = bytearray(first)
        self._receive = receive

    async def hello(self) -> tuple[str, bytes]:
        """The name in the next hello, and all the records up to its end."""
        records, message = bytearray(), bytearray()
        while len(message) < 4 or len(message) < 4 + int.from_bytes(message[1:4]):
            record = await self._record()
            records += record
            # Early data and a change of cipher may come before a second hello.
            if record.startswith(HANDSHAKE):
                message += record[5:]
            elif message:
                raise Refused(_MALFORMED)
            if len(records) > _LARGEST_HELLO:
                raise Refused("its TLS hello is too long")
        return _server_name(bytes(message)), bytes(records)

    async def _record(self) -> bytes:
        await self._fill(5)
        length = int.from_bytes(self.unread[3:5])
        if self.unread[0] not in _RECORD_TYPES or not 0 < length <= _LARGEST_RECORD:
            raise Refused(_MALFORMED)
        await self._fill(5 + length)
        record = bytes(self.unread[: 5 + length])
        del self.unread[: 5 + length]
        return record

    async def _fill(self, size: int) -> None:
        while len(self.unread) < size:
            if not (more := await self._receive()):
                raise Refused("it ended within its TLS hello")
            self.unread += more


class _Fields:
    """The bytes of a message, taken from the front."""

    def __init__(self, data: bytes) -> None:
        self.left = data

    def take(self, size: int) -> bytes:
        if size > len(self.left):
            raise Refused(_MALFORMED)
        taken, self.left = self.left[:size], self.left[size:]
        return taken

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def vector(self, length_size: int) -> "_Fields":
        return _Fields(self.take(self.number(length_size)))

    def last_vector(self, length_size: int) -> "_Fields":
        """Nothing may follow it, since a server might read that where we did not."""
        vector = self.vector(length_size)
        if self.left:
            raise Refused(_MALFORMED)
        return vector


def _server_name(message: bytes) -> str:
    whole = _Fields(message)
    if whole.number(1) != _CLIENT_HELLO:
        raise Refused(_MALFORMED)
    hello = whole.last_vector(3)
    hello.take(2 + 32)  # The version and the random number.
    for length_size in (1, 2, 1):  # The session, the ciphers and the compression.
        hello.vector(length_size)
    extensions = hello.last_vector(2) if hello.left else hello
    names = []
    while extensions.left:
        kind, content = extensions.number(2), extensions.vector(2)
        if kind == _SERVER_NAME:
            entry = content.last_vector(2)
            if entry.number(1) != 0:
                raise Refused(_MALFORMED)
            names.append(entry.last_vector(2).left.decode("ascii", "backslashreplace"))
    if not names:
        raise Refused("its TLS hello names no host")
    if len(names) > 1:
        raise Refused("its TLS hello names two hosts", names[1])
    if not (name := plain_name(names[0])):
        raise Refused("it is not a host name", names[0])
    return name
