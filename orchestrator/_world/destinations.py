"""Reads where a call connects or sends to, and what it sends."""

from __future__ import annotations

import _socket  # `socket` is slow to import
import struct

from .caller import UNREADABLE
from .text import as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .caller import Caller
    from .seccomp import Call

_LONGEST_ADDRESS, _MOST_MESSAGES, _MOST_PARTS = 128, 1024, 1024
_PROTOCOLS = {"TCP": "tcp", "MPTCP": "tcp", "UDP": "udp"}
# 32-bit x86 also reaches these through one call, which points at their arguments.
_SOCKETCALLS = {3: ("connect", 3), 11: ("sendto", 6), 16: ("sendmsg", 3), 20: ("sendmmsg", 4)}
_MAPPED = bytes(10) + b"\xff\xff"
# The C library asks here before it looks up any user or host.
_NAME_CACHE = b"/var/run/nscd/socket"


class Destination:
    """One address that a call names. Left empty, it is one that could not be read."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {"kind": "connect", "cut": True}
        self.local = False
        self.socket_kind = ""
        """As the kernel names it, such as TCP, UDPv6 or NETLINK."""
        self.inode = self.flags = 0
        self.size = 0
        self.buffer = self.vector = self.count = 0
        """The data is in one buffer, or in those that a vector lists."""
        self.length_at = 0
        """Where `sendmmsg` is to be told how much was sent."""

    def data(self, caller: Caller, most: int) -> bytes:
        data = b""
        for address, length in self.parts(caller):
            data += caller.read(address, min(length, most - len(data)))
        return data

    def parts(self, caller: Caller) -> list[tuple[int, int]]:
        if not self.count:
            return [(self.buffer, self.size)]
        words = caller.words(self.vector, 2 * self.count)
        return list(zip(words[::2], words[1::2]))


def destinations(call: Call, caller: Caller) -> list[Destination | None]:
    """One for each message. None stands for one that goes nowhere new, or only to the kernel."""
    found: list[Destination | None] = []
    try:
        if call.name == "socketcall":
            if call.arguments[0] not in _SOCKETCALLS:
                return []
            call.name, count = _SOCKETCALLS[call.arguments[0]]
            call.arguments = list(caller.words(call.arguments[1], count))
        arguments = call.arguments
        if call.name == "connect":
            found.append(_named(call, caller, arguments[1], arguments[2]))
        elif call.name == "sendto":
            found.append(one := _named(call, caller, arguments[4], arguments[5]))
            if one:
                one.buffer, one.size, one.flags = arguments[1:4]
        elif call.name == "sendmsg":
            found.append(_message(call, caller, arguments[1], arguments[2]))
        else:
            for index in range(min(arguments[2] % 2**32, _MOST_MESSAGES)):
                header = arguments[1] + index * 8 * call.word
                found.append(one := _message(call, caller, header, arguments[3]))
                if one:
                    one.length_at = header + 7 * call.word
    except UNREADABLE:
        found.append(Destination())
    return found


def _message(call: Call, caller: Caller, header: int, flags: int) -> Destination | None:
    name, length, vector, count = caller.words(header, 4)
    if destination := _named(call, caller, name, length):
        destination.vector, destination.count = vector, min(count, _MOST_PARTS)
        destination.size = sum(length for _, length in destination.parts(caller))
        destination.flags = flags
    return destination


def _named(call: Call, caller: Caller, pointer: int, length: int) -> Destination | None:
    length = min(length % 2**32, _LONGEST_ADDRESS)
    if not pointer or length < 2:
        return None
    raw = caller.read(pointer, length)
    family = struct.unpack_from("=H", raw)[0]
    try:
        protocol, inode = caller.socket(call.descriptor)
    except OSError:
        protocol, inode = "", 0
    if family == _socket.AF_NETLINK == _family_of(protocol):
        return None
    if family == _socket.AF_UNSPEC:
        if call.name == "connect":
            return None  # This undoes a connection.
        family = _family_of(protocol)  # As the kernel takes it.
    found = Destination()
    found.socket_kind, found.inode = protocol, inode
    found.fields = {"kind": "connect", "protocol": "other"}
    if family == _socket.AF_UNIX:
        path = raw[2:].partition(b"\0")[0]
        if path == _NAME_CACHE and caller.lacks(path):
            return None
        found.fields.update(protocol="unix", address=as_text(path or b"@" + raw[3:]))
        found.local = True
    elif family in (_socket.AF_INET, _socket.AF_INET6):
        packed = raw.ljust(24, b"\0")[8:24].removeprefix(_MAPPED)
        if family == _socket.AF_INET:
            packed = raw.ljust(8, b"\0")[4:8]
        if len(packed) == 4:
            address = _socket.inet_ntop(_socket.AF_INET, packed)
        else:
            address = _socket.inet_ntop(_socket.AF_INET6, packed)
        found.fields.update(
            protocol=_PROTOCOLS.get(protocol.removesuffix("v6"), "other"),
            address=address,
            port=int.from_bytes(raw[2:4], "big"),
        )
        found.local = address.startswith("127.") or address in ("0.0.0.0", "::", "::1")
    return found


def _family_of(protocol: str) -> int:
    if protocol == "NETLINK":
        return _socket.AF_NETLINK
    return _socket.AF_INET6 if protocol.endswith("v6") else _socket.AF_INET
