"""Follows what a host sends, which passes unchanged, to tell whether it served and finished."""

import collections

import h11

from . import tls

UNAVAILABLE = (502, 503, 504)
_FULL_RECORD = 2**14


class HttpReplies:
    """The replies of a plain HTTP connection. Of one that is not HTTP it claims nothing."""

    def __init__(self) -> None:
        self.served = False
        """A router refuses even a name that it has never heard of, so only a success counts."""
        self.unavailable = 0
        """How many replies had such a status."""
        self._methods: collections.deque[bytes] = collections.deque()
        self._http: h11.Connection | None = None
        self._readable = True

    @property
    def is_unfinished(self) -> bool:
        return self._readable and bool(self._methods)

    @property
    def is_finished(self) -> bool:
        return self._readable and not self._methods

    def expect(self, head: bytes) -> None:
        self._methods.append(head.partition(b" ")[0])

    def feed(self, data: bytes) -> None:
        """No bytes mean that the host has ended its side."""
        try:
            while self.is_unfinished and (data := self._read(data)):
                pass
        except h11.RemoteProtocolError:
            self._readable = not data

    def _read(self, data: bytes) -> bytes:
        """What is left after the next reply's end."""
        if not self._http:
            # A parser for each reply, since one would not be told of requests sent ahead.
            self._http = h11.Connection(h11.CLIENT)
            self._http.send(
                h11.Request(method=self._methods[0], target="/", headers=[("Host", "")])
            )
        self._http.receive_data(data)
        while (event := self._http.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Response):
                self.served |= event.status_code < 400
                self.unavailable += event.status_code in UNAVAILABLE
            elif isinstance(event, h11.EndOfMessage):
                left, self._http = self._http.trailing_data[0], None
                self._methods.popleft()
                return left
        return b""


class TlsReplies:
    """The records of a TLS connection, of which only the kinds and sizes can be seen."""

    unavailable = 0
    is_finished = False

    def __init__(self) -> None:
        self.head = b""
        self._header = b""
        self._size = self._left = 0

    @property
    def served(self) -> bool:
        return self.head.startswith(tls.HANDSHAKE)

    @property
    def is_unfinished(self) -> bool:
        """A download comes in full records, and ends in a shorter one or in a goodbye."""
        return self.served and bool(self._header or self._left or self._size >= _FULL_RECORD)

    def feed(self, data: bytes) -> None:
        self.head += data[: tls.SERVER_HEAD_BYTES - len(self.head)]
        at = self._left
        while at < len(data):
            more = data[at : at + 5 - len(self._header)]
            self._header += more
            at += len(more)
            if len(self._header) == 5:
                self._size, self._header = int.from_bytes(self._header[3:]), b""
                at += self._size
        self._left = at - len(data)
