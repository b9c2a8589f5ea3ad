"""A name server on loopback, where resolvers ask when a container has no hosts file."""

from __future__ import annotations

import _socket  # `socket` is slow to import
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from .loop import Loop
    from .traffic import RequestLog

_HEADER = struct.Struct(">2sHHHHH")
_A, _PTR = 1, 12
_REPLY, _AUTHORITATIVE, _RECURSION = 0x8000, 0x0400, 0x0180
_NO_SUCH_NAME = 3
# Beside services, resolv.conf names this. Under gVisor, only we can answer there.
_ENGINES_RESOLVER = "127.0.0.11"
_LOOPBACK_REVERSED = "1.0.0.127.in-addr.arpa"


def answer(
    packet: bytes,
    names: Collection[str],
    address_of: Callable[[str], bytes] | None = None,
    allowed: Callable[[str], bytes | None] | None = None,
) -> tuple[bytes | None, str | None]:
    """The reply, if the packet is a query, and what it asked for, if nothing serves that.

    `address_of` gives such a name an address all the same. `allowed` gives that of an allowed host.
    """
    labels, at = [], _HEADER.size
    while at < len(packet) and 0 < packet[at] < 64:
        labels.append(packet[at + 1 : at + 1 + packet[at]])
        at += 1 + packet[at]
    if at + 5 > len(packet) or packet[at] or packet[2] & 0xF8 or packet[4:6] != b"\0\1":
        return None, packet.decode(errors="backslashreplace")
    dotted = b".".join(label.replace(b".", b"\\.") for label in labels)
    name, lower = (text.decode(errors="backslashreplace") for text in (dotted, dotted.lower()))
    kind = int.from_bytes(packet[at + 1 : at + 3], "big")
    data = b""
    if lower == _LOOPBACK_REVERSED:
        known = True
        if kind == _PTR:
            data = b"\x09localhost\0"
    else:
        address = bytes([127, 0, 0, 1]) if lower in names else allowed and allowed(lower)
        known = bool(address)
        if address and kind == _A:
            data = address
    flags = _REPLY | _AUTHORITATIVE | _RECURSION
    refused = None
    if not known:
        refused = name
        if not address_of or kind == _PTR:
            flags |= _NO_SUCH_NAME
        elif kind == _A:
            data = address_of(lower)
    reply = _HEADER.pack(packet[:2], flags, 1, bool(data), 0, 0) + packet[_HEADER.size : at + 5]
    if data:
        # The record's name points back at the question's.
        reply += struct.pack(">HHHIH", 0xC000 | _HEADER.size, kind, 1, 60, len(data)) + data
    return reply, refused


class NameServer:
    """Resolves the served and the allowed names, and traces a lookup of any other."""

    def __init__(self, loop: Loop, port: int = 53, address: str = "127.0.0.1") -> None:
        self.names = {"localhost", _socket.gethostname().lower()}
        self.traffic: RequestLog | None = None
        self.address_of: Callable[[str], bytes] | None = None
        self.allowed: Callable[[str], bytes | None] | None = None
        self.on_refusal: Callable[[str], None] = lambda _: None
        self._loop = loop
        self._refused: set[str] = set()
        self._sockets: list[_socket.socket] = []
        self._listen(address, port)
        if address == "127.0.0.1":
            try:
                self._listen(_ENGINES_RESOLVER, port)
            except OSError:
                return

    def close(self) -> None:
        for socket in self._sockets:
            self._serve(socket, answering=False)
            self._loop.unwatch(socket.fileno())
            socket.close()

    def _listen(self, address: str, port: int) -> None:
        socket = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
        socket.setblocking(False)
        socket.bind((address, port))
        self._sockets.append(socket)
        self._loop.watch(socket.fileno(), lambda: self._serve(socket))

    def _serve(self, socket: _socket.socket, answering: bool = True) -> None:
        for _ in range(256):
            try:
                packet, client = socket.recvfrom(4096)
                reply, refused = answer(packet, self.names, self.address_of, self.allowed)
                if refused is not None:
                    self._trace(refused)
                    self.on_refusal(refused)
                if reply and answering:
                    socket.sendto(reply, client)
            except OSError:
                return

    def _trace(self, name: str) -> None:
        """Once a name, since one lookup is several queries."""
        if self.traffic and name not in self._refused:
            if not self.traffic.spent:
                self._refused.add(name)
            outcome = {"error": "There is no such host.", "error_kind": "refused"}
            self.traffic.trace("dns", "dns", {"name": name}, outcome)
