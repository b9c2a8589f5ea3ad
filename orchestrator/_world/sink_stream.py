"""The sink's end of TCP connections: it reads all that comes, and leaves no client waiting."""

from __future__ import annotations

import contextlib
import select
import socket

from .activity import MOST_OF_ONE_CONNECTION
from .http_wire import CONTINUE, RequestReader, reply_bytes
from .services import HttpError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .activity import Record
    from .loop import Loop

MOST_OPEN = 128
_CHUNK_BYTES = 2**16
_SILENT_SECONDS, _MID_REQUEST_SECONDS = 2.0, 10.0
_LAST_BYTES_MS = 50
_TLS_HANDSHAKE = b"\x16\x03"


class Streams:
    """The open connections. Past the cap, the oldest gives way."""

    def __init__(self, loop: Loop, record: Record) -> None:
        self.loop, self.record = loop, record
        self.open: list[_Stream] = []

    def serve(self, client: socket.socket, number: int | None, first: bytes) -> None:
        if len(self.open) >= MOST_OPEN:
            self.open[0].abandon(wait_ms=0)
        _Stream(self, client, number).take(first)

    def close(self) -> None:
        for stream in list(self.open):
            stream.abandon(_LAST_BYTES_MS)


class _Stream:
    """One connection. Ending our side tells the client to stop waiting, and it can still send."""

    def __init__(self, streams: Streams, client: socket.socket, number: int | None) -> None:
        self._streams, self._loop = streams, streams.loop
        self._client, self._number = client, number
        self._unread = bytearray()
        self._request: RequestReader | None = RequestReader(self._unread)
        self._finished = False
        client.setblocking(False)
        streams.open.append(self)
        self._loop.watch(client.fileno(), self._read)

    def take(self, data: bytes) -> None:
        kept = self._number is not None and self._streams.record.sent(self._number, data)
        if self._finished:
            return
        # What the record has no room for is not held here either.
        if (data and not kept) or self._ends_a_request(data):
            self._finish()
        elif self._request and self._request.method:
            self._loop.after(_MID_REQUEST_SECONDS, self, self._finish)
        else:
            self._loop.after(_SILENT_SECONDS, self, self._finish)

    def _ends_a_request(self, data: bytes) -> bool:
        if not (request := self._request):
            return False
        self._unread += data
        if not request.method and self._unread.startswith(_TLS_HANDSHAKE):
            return True
        try:
            if request.advance():
                return True
        except HttpError:
            if request.method:
                return True
            self._request = None  # It speaks something else.
        if request.wants_continue:
            request.wants_continue = False
            with contextlib.suppress(OSError):
                self._client.send(CONTINUE)
        return False

    def abandon(self, wait_ms: int) -> None:
        """Reads what is in flight. With no wait the client lives on, and could have sent more."""
        poller = select.poll()
        poller.register(self._client, select.POLLIN)
        taken = 0
        while taken <= MOST_OF_ONE_CONNECTION and poller.poll(wait_ms):
            taken += self._read() or 1
            if self not in self._streams.open:
                return
        if not wait_ms and self._number is not None:
            self._streams.record.cut(self._number)
        self._close()

    def _read(self) -> int:
        try:
            data = self._client.recv(_CHUNK_BYTES)
        except BlockingIOError:
            return 0
        except OSError:
            data = b""
        if data:
            self.take(data)
        else:
            self._close()
        return len(data)

    def _finish(self) -> None:
        request, self._request = self._request, None
        self._finished = True
        self._unread.clear()
        self._loop.cancel(self)
        with contextlib.suppress(OSError):
            if request and request.method:
                headers = {"Content-Type": "application/json"}
                head_only = request.method == "HEAD"
                self._client.send(
                    reply_bytes(200, headers, b"{}", head_only=head_only, keep_alive=False)
                )
            self._client.shutdown(socket.SHUT_WR)

    def _close(self) -> None:
        self._finish()
        self._loop.unwatch(self._client.fileno())
        self._client.close()
        self._streams.open.remove(self)
