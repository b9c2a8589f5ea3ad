"""Carries connections from ports in the container to the host, which asks for every piece."""

from __future__ import annotations

import contextlib
import itertools
import socket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from .loop import Loop

    Done = Callable[[dict[str, Any], bytes], None]

_CHUNK_BYTES = 2**19

# One count for all tunnels, so that a late request about a closed one touches no later client.
_numbers = itertools.count(1)


class Tunnel:
    """Each method answers through `done` once it can, so nothing waits and nothing piles up."""

    def __init__(self, loop: Loop, address: str, ports: Iterable[int]) -> None:
        self._loop = loop
        self._listeners = [socket.create_server((address, port), backlog=1024) for port in ports]
        for listener in self._listeners:
            listener.setblocking(False)
        self._clients: dict[int, tuple[socket.socket, socket.socket]] = {}
        """To read from and to write to, since the loop watches a descriptor in one way only."""

    def accept(self, done: Done) -> None:
        def ready(listener: socket.socket) -> None:
            try:
                client, _ = listener.accept()
                client.setblocking(False)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ends = client, client.dup()
            except OSError:
                return
            for each in self._listeners:
                self._loop.unwatch(each.fileno())
            number = next(_numbers)
            self._clients[number] = ends
            done({"client": number, "port": listener.getsockname()[1]}, b"")

        for listener in self._listeners:
            self._loop.watch(listener.fileno(), lambda listener=listener: ready(listener))  # type: ignore[misc]

    def receive(self, done: Done, client: int) -> None:
        """No bytes mean that the client sends no more. If it is `gone`, it reads no more either."""
        connection, _ = self._clients[client]

        def ready() -> None:
            fields = {}
            try:
                data = connection.recv(_CHUNK_BYTES)
            except BlockingIOError:
                return
            except OSError:
                fields, data = {"gone": True}, b""
            self._loop.unwatch(connection.fileno())
            done(fields, data)

        self._loop.watch(connection.fileno(), ready)

    def transmit(self, done: Done, client: int, data: bytes) -> None:
        (_, connection), left = self._clients[client], memoryview(data)

        def ready() -> None:
            nonlocal left
            try:
                left = left[connection.send(left) :]
                if left:
                    return
            except BlockingIOError:
                return
            except OSError:
                pass
            self._loop.unwatch(connection.fileno())
            done({"delivered": not left}, b"")

        self._loop.watch(connection.fileno(), ready, writing=True)

    def end_output(self, done: Done, client: int) -> None:
        with contextlib.suppress(OSError):
            self._clients[client][1].shutdown(socket.SHUT_WR)
        done({}, b"")

    def hang_up(self, done: Done, client: int) -> None:
        self._close(self._clients.pop(client))
        done({}, b"")

    def close(self) -> None:
        """Clients that were still waiting to be accepted are turned away too."""
        self._close(self._listeners)
        while self._clients:
            self._close(self._clients.popitem()[1])

    def _close(self, sockets: Iterable[socket.socket]) -> None:
        for one in sockets:
            self._loop.unwatch(one.fileno())
            one.close()
