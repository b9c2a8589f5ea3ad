"""HTTP/1.1 as bytes: reads requests from a client that may send anything, and writes replies."""

from __future__ import annotations

import re
from http import HTTPStatus

from .services import HttpError, Request
from .text import as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator

MAX_HEAD_BYTES = 2**16
MAX_BODY_BYTES = 2**20
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"

_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_START = re.compile(rf"({_TOKEN}) (\S+) HTTP/1\.([01])", re.ASCII)
_NAME = re.compile(_TOKEN)
_ABSOLUTE = re.compile(r"https?://([^/?]*)/?(.*)", re.I | re.ASCII)
_CHUNK = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;(.*))?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
FRAMING_HEADERS = ("connection", "content-length", "keep-alive", "transfer-encoding")


class RequestReader:
    """One request, read from the front of a connection's buffer as its bytes arrive."""

    def __init__(self, unread: bytearray) -> None:
        self.method = ""
        self.keep_alive = self.wants_continue = False
        self._unread = unread
        self._target = self._authority = ""
        self._headers: dict[str, str] = {}
        self._body = bytearray()
        self._head_room = MAX_HEAD_BYTES
        self._steps = self._read()

    @property
    def size(self) -> int:
        """Bytes held, those of later requests included. Zero until a request begins."""
        return len(self.method) + len(self._body) + len(self._unread)

    def advance(self) -> bool:
        """Whether the request is whole. Raises `HttpError` if it never can be."""
        return next(self._steps, True) is True

    def request(self, *, broken: bool = False) -> Request:
        """A broken request's body takes in the bytes that could not be read."""
        authority = self._authority or self._headers.get("host", "")
        host = re.sub(r"\.?(:[0-9]{0,5})?\Z", "", authority).lower()
        body = self._body
        if broken:
            body = body + self._unread
        return Request(self.method, host, self._target, self._headers, bytes(body))

    def _read(self) -> Generator[None, None, None]:
        while not (line := (yield from self._line(self._head_room, 414))):
            self._take(line)
        if not (start := _START.fullmatch(as_text(line))):
            raise HttpError(400, "The first line is not like 'GET /path HTTP/1.1'.")
        self._head_room -= self._take(line)
        self.method, self._target = start[1], start[2]
        if absolute := _ABSOLUTE.fullmatch(self._target):
            self._authority, self._target = absolute[1], "/" + absolute[2]
        yield from self._fields()
        headers = self._headers
        http_1_1 = start[3] == "1"
        self.keep_alive = http_1_1 and "close" not in headers.get("connection", "").lower()
        self.wants_continue = http_1_1 and headers.get("expect", "").lower() == "100-continue"
        if "transfer-encoding" not in headers:
            length = headers.get("content-length", "0")
            if not re.fullmatch(r"[0-9]{1,18}", length):
                raise HttpError(400, "Content-Length is not one number.")
            yield from self._content(int(length))
        elif headers["transfer-encoding"].lower() != "chunked" or "content-length" in headers:
            raise HttpError(400, "Send either Content-Length or Transfer-Encoding: chunked.")
        else:
            yield from self._chunks()

    def _fields(self, prefix: str = "") -> Generator[None, None, None]:
        while line := (yield from self._line(self._head_room, 431)):
            name, colon, value = as_text(line).partition(":")
            if not colon or not _NAME.fullmatch(name):
                raise HttpError(400, "A header is not like 'Name: value'.")
            self._head_room -= self._take(line)
            self._add_header(prefix + name.lower(), value.strip(" \t"))
        self._take(line)

    def _add_header(self, name: str, value: str) -> None:
        earlier = self._headers.get(name)
        if earlier is not None:
            value = f"{earlier}, {value}"
        self._headers[name] = value

    def _chunks(self) -> Generator[None, None, None]:
        """Extensions and trailers are traced, under names that no header can have."""
        while True:
            line = yield from self._line(512, 400)
            if not (chunk := _CHUNK.fullmatch(line)):
                raise HttpError(400, "A chunk does not start with its size.")
            if chunk[2]:
                if len(line) >= self._head_room:
                    raise HttpError(431, "The chunks' extensions are too long.")
                self._head_room -= len(line)
                self._add_header("chunk:extensions", as_text(chunk[2]))
            self._take(line)
            if not (length := int(chunk[1], 16)):
                break
            yield from self._content(length)
            if line := (yield from self._line(512, 400)):
                raise HttpError(400, "A chunk is longer than its size.")
            self._take(line)
        yield from self._fields("trailer:")

    def _content(self, length: int) -> Generator[None, None, None]:
        # A body that is too large is read up to the cap, so that the trace shows what it was.
        while True:
            part = self._unread[: min(length, MAX_BODY_BYTES - len(self._body))]
            del self._unread[: len(part)]
            self._body += part
            length -= len(part)
            if not length:
                return
            if len(self._body) == MAX_BODY_BYTES:
                raise HttpError(413, f"The body is over {MAX_BODY_BYTES:,} bytes.")
            yield

    def _line(self, room: int, status: int) -> Generator[None, None, bytes]:
        """The next line, which stays in the buffer until it is taken."""
        while (end := self._unread.find(b"\n", 0, room)) < 0:
            if len(self._unread) >= room:
                raise HttpError(status, "A line is too long, or the headers are too many.")
            yield
        return bytes(self._unread[:end]).removesuffix(b"\r")

    def _take(self, line: bytes) -> int:
        length = self._unread.index(b"\n", len(line)) + 1
        del self._unread[:length]
        return length


def reply_bytes(
    status: int, headers: dict[str, str], body: bytes, *, head_only: bool, keep_alive: bool
) -> bytes:
    lines = [f"HTTP/1.1 {status} {_PHRASES.get(status, 'Unknown')}"]
    lines += [f"{k}: {v}" for k, v in headers.items() if k.lower() not in FRAMING_HEADERS]
    bodiless = status in (204, 304)
    if not bodiless:
        lines.append(f"Content-Length: {len(body)}")
    if not keep_alive:
        lines.append("Connection: close")
    # A route may echo the client's text in a header.
    head = "".join(_CONTROL.sub(" ", line) + "\r\n" for line in [*lines, ""])
    if bodiless or head_only:
        body = b""
    return head.encode(errors="replace") + body
