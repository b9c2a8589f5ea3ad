"""Answers connections and datagrams to the outside, and records what they carry.

The caller's socket is swapped for one that leads to the world, so nothing leaves the container.
"""

from __future__ import annotations

import contextlib
import os
import socket
import struct

from .caller import UNREADABLE, local_port
from .sink_stream import Streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .activity import Record
    from .caller import Caller
    from .destinations import Destination
    from .loop import Loop
    from .seccomp import Call

_LOOPBACK = "127.0.0.1"
# Set aside for tests of networks, so no real host has one.
_NAMED_ADDRESSES, _MOST_NAMES = bytes([198, 18]), 2**16 - 2
_LARGEST_DATAGRAM = 2**16
_REPLY = b"OK\n"
_SO_MEMINFO, _DROPS_AT = 55, 32


class Sink:
    """Stands in for every host outside the container."""

    def __init__(self, loop: Loop, record: Record) -> None:
        self._loop, self._record = loop, record
        self._addresses: dict[str, bytes] = {}
        self._hosts: dict[str, str] = {}
        self._streams = Streams(loop, record)
        self._by_port: dict[int, int] = {}
        """The event of each connected UDP socket."""
        self._datagrams = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._datagrams.setblocking(False)
        self._datagrams.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        self._datagrams.bind((_LOOPBACK, 0))
        loop.watch(self._datagrams.fileno(), self._receive)

    def address_of(self, name: str) -> bytes:
        if name not in self._addresses and len(self._addresses) < _MOST_NAMES:
            address = _NAMED_ADDRESSES + (len(self._addresses) + 1).to_bytes(2, "big")
            self._addresses[name], self._hosts[socket.inet_ntoa(address)] = address, name
        return self._addresses.get(name, _NAMED_ADDRESSES + b"\0\0")

    def takes(self, call: Call, messages: list[Destination | None]) -> bool:
        return any(_is_outside(call, message) for message in messages)

    def answer(
        self, call: Call, caller: Caller, messages: list[Destination | None], cause: int
    ) -> None:
        named = [message for message in messages if message]
        for message in named:
            if host := self._hosts.get(message.fields.get("address", "")):
                message.fields["host"] = host
        try:
            if call.name == "connect" or named[0].fields.get("protocol") == "tcp":
                self._connect(call, caller, named[0], cause)
            else:
                self._send(call, caller, messages, cause)
        except UNREADABLE:
            if call.answer():
                for message in named:
                    self._record.add("connect", cause, {**message.fields, "cut": True})

    def close(self) -> None:
        """The agent's processes have been killed. What they had sent is still to be read."""
        self._streams.close()
        self._receive(most=2**14)
        counts = self._datagrams.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _DROPS_AT + 4)
        if any(counts[_DROPS_AT:]):
            for number in self._by_port.values():
                self._record.cut(number)

    def _connect(self, call: Call, caller: Caller, message: Destination, cause: int) -> None:
        """With TCP fast open, a call to send connects too."""
        data = message.data(caller, _LARGEST_DATAGRAM)
        result = _tell_length(caller, message, len(data))
        is_stream = message.fields["protocol"] == "tcp"
        with _socket_like(message) as theirs, contextlib.ExitStack() as on_failure:
            if is_stream:
                ours = on_failure.enter_context(_accepted_from(theirs))
            else:
                self._receive()  # Before a port that is used again changes its event.
                theirs.connect(_reaching(theirs, self._datagrams))
            _swap(call, caller, theirs)
            if not call.answer(result):
                return
            number = self._record.add("connect", cause, {**message.fields, "sent": ""})
            on_failure.pop_all()
            if is_stream:
                self._streams.serve(ours, number, data)
            elif number is not None:
                self._by_port[theirs.getsockname()[1]] = number

    def _send(
        self, call: Call, caller: Caller, messages: list[Destination | None], cause: int
    ) -> None:
        """Sends nothing, and says that it did. A batch that is partly local is the kernel's."""
        result = None
        port = 0
        if all(_is_outside(call, message) for message in messages):
            for message in filter(None, messages):
                result = _tell_length(caller, message, message.size)
            if call.name == "sendmmsg":
                result = len(messages)
            if messages[0] and messages[0].fields["protocol"] == "udp":
                port = _bound_port(call, caller, messages[0])
        # Read before the answer, after which the caller may reuse its buffers.
        payloads, room = [], self._record.room_for_sent
        for message in filter(None, messages):
            most = min(room, _LARGEST_DATAGRAM) if _is_outside(call, message) else 0
            payloads.append((message, message.data(caller, most)))
            room -= len(payloads[-1][1])
        if not call.answer(result):
            return
        for message, data in payloads:
            if not _is_outside(call, message):
                self._record.add("local" if message.local else "connect", cause, message.fields)
                continue
            cut = len(data) < message.size
            number = self._record.add("connect", cause, {**message.fields, "sent": "", "cut": cut})
            if number is not None:
                self._record.sent(number, data)
        if port:
            with contextlib.suppress(OSError):
                self._datagrams.sendto(_REPLY, (_LOOPBACK, port))

    def _receive(self, most: int = 256) -> None:
        with contextlib.suppress(OSError):
            for _ in range(most):
                data, client = self._datagrams.recvfrom(_LARGEST_DATAGRAM)
                if client[1] in self._by_port:
                    self._record.sent(self._by_port[client[1]], data)
                    self._datagrams.sendto(_REPLY, client)


def _is_outside(call: Call, message: Destination | None) -> bool:
    if not message or message.local or "port" not in message.fields:
        return False
    protocol = message.fields["protocol"]
    if call.name == "connect":
        return protocol in ("tcp", "udp")
    # Without fast open, TCP pays no heed to a message's address.
    return protocol != "tcp" or bool(message.flags & socket.MSG_FASTOPEN)


def _tell_length(caller: Caller, message: Destination, length: int) -> int:
    """What the call returns for this one message."""
    length = min(length, 2**31 - 1)
    if not message.length_at:
        return length
    caller.write(message.length_at, struct.pack("=I", length))
    return 1


def _socket_like(message: Destination) -> socket.socket:
    family = socket.AF_INET6 if message.socket_kind.endswith("v6") else socket.AF_INET
    kind = socket.SOCK_STREAM if message.fields["protocol"] == "tcp" else socket.SOCK_DGRAM
    return socket.socket(family, kind)


def _reaching(client: socket.socket, server: socket.socket) -> tuple[str, int]:
    """The container may have no IPv6 loopback, which a mapped address does not need."""
    mapped = "::ffff:" if client.family == socket.AF_INET6 else ""
    return mapped + _LOOPBACK, server.getsockname()[1]


def _accepted_from(client: socket.socket) -> socket.socket:
    """A listener of its own, since the agent could fill the queue of one that stayed open."""
    with socket.create_server((_LOOPBACK, 0)) as listener:
        listener.settimeout(1)
        client.settimeout(1)
        client.connect(_reaching(client, listener))
        accepted, peer = listener.accept()
    if peer != (_LOOPBACK, client.getsockname()[1]):
        accepted.close()
        raise ConnectionError("another client came first")
    return accepted


def _swap(call: Call, caller: Caller, replacement: socket.socket) -> None:
    flags = caller.flags(call.descriptor)
    replacement.setblocking(not flags & os.O_NONBLOCK)
    call.replace_descriptor(call.descriptor, replacement.fileno(), flags)


def _bound_port(call: Call, caller: Caller, message: Destination) -> int:
    """Where the sender awaits its reply. Sending would have bound its socket, so this does."""
    if known := local_port(message.socket_kind, message.inode):
        return known
    with _socket_like(message) as bound:
        bound.bind(("", 0))
        _swap(call, caller, bound)
        port: int = bound.getsockname()[1]
        return port
