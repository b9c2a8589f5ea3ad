"""Finds the addresses of an allowed name, and connects to none but those."""

import contextlib
import ipaddress
import os
import re
import socket
import ssl

import anyio
import anyio.to_thread
from anyio.abc import SocketStream

from orchestrator._settings.hosts import Address
from orchestrator._stalls.deadlines import patient_timeout

from .replies import UNAVAILABLE
from .rules import Route

ANSWER_SECONDS = 10.0
BROKEN = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError)

_MOST_ADDRESSES = 3
_LOOKUPS_AT_ONCE = 4
_STATUS = re.compile(rb"HTTP/1\.[01] (\d{3})")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
# Protocols' own addresses, which older Pythons take for public, and Azure's to its guests.
_NOT_PUBLIC = [ipaddress.ip_network(one) for one in ("192.0.0.0/24", "168.63.129.16/32")]


class Unreachable(Exception):
    """No connection could be made. The message says why."""


class NoAnswerFromResolver(Unreachable):
    """The lookup failed, without saying that there is no such name."""


class NotPublic(Unreachable):
    """The name leads only to addresses that the user would have to give."""


class Unavailable(Unreachable):
    """What answers is only a front, which says that the host behind it cannot be had."""


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if address in _NAT64:
            return is_public(str(ipaddress.IPv4Address(address.packed[12:])))
        # Mapped, 6to4 and Teredo addresses all stand for an IPv4 one.
        if address not in _GLOBAL_UNICAST or address.sixtofour or address.teredo:
            return False
    special = address.is_multicast or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not special


class Dialler:
    """Looks each name up once, so that it cannot lead elsewhere after it has been checked."""

    def __init__(self) -> None:
        self._found: dict[str, list[str]] = {}
        # Its own threads, so that a flood of slow lookups holds up nobody else's.
        self._lookups = anyio.CapacityLimiter(_LOOKUPS_AT_ONCE)

    async def connect(self, route: Route, port: int) -> tuple[SocketStream, Address]:
        addresses = await self.look_up(route.address.host if route.address else route.name)
        if route.address:
            port = route.address.port
        else:
            addresses = _only_public(route.name, addresses)
        for address in addresses[:_MOST_ADDRESSES]:
            try:
                async with patient_timeout(ANSWER_SECONDS):
                    stream = await anyio.connect_tcp(address, port)
            except OSError as error:
                why = _reason(error)
            else:
                addresses.sort(key=lambda one: one != address)
                return stream, Address(address, port)
        raise Unreachable(why)

    async def look_up(self, name: str) -> list[str]:
        if name not in self._found:
            try:
                found = await anyio.to_thread.run_sync(
                    lambda: socket.getaddrinfo(name, None, type=socket.SOCK_STREAM),
                    abandon_on_cancel=True,
                    limiter=self._lookups,
                )
            except OSError as error:
                kind = NoAnswerFromResolver if error.errno == socket.EAI_AGAIN else Unreachable
                raise kind(f"its lookup failed: {error.strerror}") from None
            # IPv4 first, as a machine more often has a broken route for IPv6.
            addresses = dict.fromkeys(str(entry[4][0]) for entry in found)
            self._found.setdefault(name, sorted(addresses, key=lambda address: ":" in address))
        return self._found[name]

    async def greet(self, route: Route, port: int, *, for_status: bool) -> None:
        """Raises `Unreachable` unless it answers words of our own, which no client has shaped."""
        # A server that knows no HEAD would give that a status of its own.
        method = "GET" if for_status else "HEAD"
        stream, _ = await self.connect(route, port)
        async with stream:
            try:
                async with patient_timeout(ANSWER_SECONDS):
                    await stream.send(_greeting(route.name, port, method))
                    answer = await stream.receive()
            except (*BROKEN, anyio.EndOfStream):
                raise Unreachable("it takes connections, and gives no answer") from None
        if for_status and (status := _STATUS.match(answer)) and int(status[1]) in UNAVAILABLE:
            raise Unavailable(f"it answers with the status {int(status[1])}")


def _only_public(name: str, addresses: list[str]) -> list[str]:
    first = addresses[0]
    if not (public := list(filter(is_public, addresses))):
        raise NotPublic(
            f"it resolves to {first}, which is not a public address. "
            f"If that is meant, allow it as {name}=HOST:PORT"
        )
    addresses[:] = public
    return addresses


def _reason(error: OSError) -> str:
    if isinstance(error, TimeoutError):
        return f"no connection was made within {ANSWER_SECONDS:g} s"
    code = getattr(error.__cause__, "errno", None) or error.errno
    return os.strerror(code).lower() if code else "no connection was made"


def _greeting(name: str, port: int, method: str) -> bytes:
    if port == 80:
        return f"{method} / HTTP/1.1\r\nHost: {name}\r\nConnection: close\r\n\r\n".encode()
    hello = ssl.MemoryBIO()
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
        ssl.MemoryBIO(), hello, server_hostname=name
    )
    with contextlib.suppress(ssl.SSLWantReadError):
        client.do_handshake()
    return hello.read()
