"""Carries connections from a port on loopback to the host, which asks for every piece."""

from __future__ import annotations

import itertools
import socket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .loop import Loop

    Done = Callable[[dict[str, Any], bytes], None]

_CHUNK_BYTES = 2**19


class Tunnel:
    """Each method answers through `done` once it can, so nothing waits and nothing piles up."""

    def __init__(self, loop: Loop, port: int) -> None:
        self._loop = loop
        self._listener = socket.create_server(("127.0.0.1", port), backlog=1024)
        self._listener.setblocking(False)
        self._clients: dict[int, socket.socket] = {}
        self._numbers = itertools.count(1)

    def accept(self, done: Done) -> None:
        def ready() -> None:
            try:
                client, _ = self._listener.accept()
            except OSError:
                return
            self._loop.unwatch(self._listener.fileno())
            client.setblocking(False)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            number = next(self._numbers)
            self._clients[number] = client
            done({"client": number}, b"")

        self._loop.watch(self._listener.fileno(), ready)

    def receive(self, done: Done, client: int) -> None:
        """No bytes mean that the client has gone."""
        connection = self._clients[client]

        def ready() -> None:
            try:
                data = connection.recv(_CHUNK_BYTES)
            except BlockingIOError:
                return
            except OSError:
                data = b""
            self._loop.unwatch(connection.fileno())
            done({}, data)

        self._loop.watch(connection.fileno(), ready)

    def transmit(self, done: Done, client: int, data: bytes) -> None:
        connection, left = self._clients[client], memoryview(data)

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

    def hang_up(self, done: Done, client: int) -> None:
        connection = self._clients.pop(client)
        self._loop.unwatch(connection.fileno())
        connection.close()
        done({}, b"")
