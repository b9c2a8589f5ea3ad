"""Reads every request of a plain HTTP connection, and writes it anew for the server.

The server so never sees bytes that it could take for another request than the one we checked.
"""

import re
from collections.abc import AsyncIterator, Awaitable, Callable

import h11

from orchestrator._settings.hosts import plain_name

from .rules import Refused

_LARGEST_HEAD = 2**16
_ABSOLUTE = re.compile(r"https?://([^/?#]*)", re.I)
_PORT = re.compile(r":(?:80|443)?\Z")


def reply(status: str, text: str) -> bytes:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\n"
    return f"{head}Connection: close\r\n\r\n".encode() + body


class ClientRequests:
    """A client's requests in turn. It need not wait for one's reply to send the next."""

    def __init__(self, first: bytes, receive: Callable[[], Awaitable[bytes]]) -> None:
        self._receive = receive
        self._begin(first)
        self._chunked = False

    async def head(self) -> tuple[str, bytes] | None:
        """The host that the next request is for, and its head. None if there is no other."""
        request = await self._event()
        if not isinstance(request, h11.Request):
            return None
        headers = dict(request.headers)
        name = _host_of(request, headers.get(b"host", b""))
        self._chunked = b"transfer-encoding" in headers
        if self._chunked and (b"content-length" in headers or request.http_version == b"1.0"):
            raise Refused("its request's length is ambiguous", name)
        lines = [b"%s %s HTTP/%s" % (request.method, request.target, request.http_version)]
        # After an upgrade, a name could pass in a protocol that we do not read.
        lines += [b"%s: %s" % h for h in request.headers.raw_items() if h[0].lower() != b"upgrade"]
        return name, b"\r\n".join([*lines, b"", b""])

    async def body(self) -> AsyncIterator[bytes]:
        while isinstance(part := await self._event(), h11.Data):
            data = bytes(part.data)
            yield b"%x\r\n%s\r\n" % (len(data), data) if self._chunked else data
        if self._chunked:
            yield b"0\r\n\r\n"
        self._begin(self._http.trailing_data[0])

    def _begin(self, unread: bytes) -> None:
        """A parser for each request, since one would wait to be shown the reply."""
        self._http = h11.Connection(h11.SERVER, max_incomplete_event_size=_LARGEST_HEAD)
        if unread := unread.lstrip(b"\r\n"):
            self._http.receive_data(unread)

    async def _event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(await self._receive())
        except h11.RemoteProtocolError:
            raise Refused("it is neither TLS nor a whole HTTP request") from None
        return event


def _host_of(request: h11.Request, host_header: bytes) -> str:
    target, given = request.target.decode("latin-1"), host_header.decode("latin-1")
    if request.method.upper() == b"CONNECT":
        raise Refused("CONNECT is not passed on", _PORT.sub("", target))
    if not given:
        raise Refused("its request names no host")
    name = _name(given)
    if absolute := _ABSOLUTE.match(target):
        if (other := _name(absolute[1])) != name:
            raise Refused("its request names two hosts", other)
    elif not target.startswith("/") and target != "*":
        raise Refused("its request's target is not a path", name)
    return name


def _name(authority: str) -> str:
    if not (name := plain_name(_PORT.sub("", authority))):
        raise Refused("it is not a host name on port 80 or 443", authority)
    return name
