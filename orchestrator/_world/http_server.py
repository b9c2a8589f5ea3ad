"""Serves connections on the world's loop, without ever waiting for a client."""

from __future__ import annotations

import contextlib
import socket

from .http_wire import CONTINUE, RequestReader, reply_bytes
from .services import HttpError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .loop import Loop
    from .routing import Reply, Router

MAX_CONNECTIONS = 64
MAX_HELD_BYTES = 16 * 2**20
IDLE_SECONDS = 60.0
_LINGER_SECONDS = 5.0
_TLS_HANDSHAKE = b"\x16\x03"


class HttpServer:
    """Accepts clients on loopback, up to a cap, and hands their requests to the router."""

    def __init__(self, loop: Loop, router: Router, ports: list[int]) -> None:
        self.loop, self.router = loop, router
        self.connections: list[_Connection] = []
        self.listeners = [socket.create_server(("127.0.0.1", p), backlog=1024) for p in ports]
        for listener in self.listeners:
            listener.setblocking(False)
        self.admit()

    def admit(self) -> None:
        """Past the cap, new clients wait in the kernel's queue."""
        for listener in self.listeners:
            if len(self.connections) < MAX_CONNECTIONS:
                self.loop.watch(listener.fileno(), self._accept)
            else:
                self.loop.unwatch(listener.fileno())

    def close(self) -> None:
        """Whatever has been sent and not yet served is traced, and has no effect."""
        listeners, self.listeners = self.listeners, []
        for connection in list(self.connections):
            connection.abandon()
        for listener in listeners:
            self.loop.unwatch(listener.fileno())
            with listener, contextlib.suppress(OSError):
                for _ in range(1024):
                    _Connection(self, listener.accept()[0]).abandon()

    def _accept(self) -> None:
        for listener in self.listeners:
            if len(self.connections) < MAX_CONNECTIONS:
                with contextlib.suppress(OSError):
                    _Connection(self, listener.accept()[0])
        self.admit()


class _Connection:
    """Serves one request a turn at most, and reads no more while a reply is unsent."""

    def __init__(self, server: HttpServer, client: socket.socket) -> None:
        self._server = server
        self._loop = server.loop
        self._client = client
        self._unread = bytearray()
        self._unsent = memoryview(b"")
        self._incoming: RequestReader | None = RequestReader(self._unread)
        client.setblocking(False)
        server.connections.append(self)
        self._wait()

    @property
    def held(self) -> int:
        return self._incoming.size if self._incoming else 0

    def abandon(self) -> None:
        if self._incoming:
            for _ in range(16):
                self._unread += self._receive() or b""
        self._close("The episode ended before this request was served.")

    def _wait(self) -> None:
        ready = self._write if self._unsent else self._read
        self._loop.watch(self._client.fileno(), ready, writing=bool(self._unsent))
        seconds = IDLE_SECONDS if self._incoming or self._unsent else _LINGER_SECONDS
        self._loop.after(seconds, self, lambda: self._close("The client fell silent."))

    def _receive(self) -> bytes | None:
        try:
            return self._client.recv(2**16)
        except BlockingIOError:
            return None
        except OSError:
            return b""

    def _read(self) -> None:
        received = self._receive()
        if received == b"":
            self._close("The client left before its request was whole.")
        elif received and self._incoming:
            self._unread += received
            self._serve(self._incoming)

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[self._client.send(self._unsent) :]
        except BlockingIOError:
            return
        except OSError:
            # The client is gone, but its further requests still count.
            self._unsent = memoryview(b"")
        if self._unsent:
            self._wait()
        elif self._incoming:
            self._serve(self._incoming)
        else:
            # Closing with bytes unread would reset the connection, and lose the reply.
            with contextlib.suppress(OSError):
                self._client.shutdown(socket.SHUT_WR)
            self._wait()

    def _serve(self, incoming: RequestReader) -> None:
        server = self._server
        try:
            if not incoming.method and self._unread.startswith(_TLS_HANDSHAKE):
                self._reply(incoming, server.router.refuse_tls(bytes(self._unread)), False)
            elif incoming.advance():
                # A pool of idle connections must not keep every other client out.
                reuse = incoming.keep_alive and len(server.connections) <= MAX_CONNECTIONS // 2
                reply = server.router.answer(incoming.request())
                self._reply(incoming, reply, reuse or bool(self._unread.strip()))
            elif self.held and sum(other.held for other in server.connections) > MAX_HELD_BYTES:
                raise HttpError(503, "Too much is being sent at once.")
            elif incoming.wants_continue:
                incoming.wants_continue = False
                self._unsent = memoryview(CONTINUE)
        except HttpError as problem:
            self._reply(
                incoming, server.router.refuse(incoming.request(broken=True), problem), False
            )
        self._wait()

    def _reply(self, incoming: RequestReader, reply: Reply, keep_alive: bool) -> None:
        head_only = incoming.method == "HEAD"
        self._unsent = memoryview(reply_bytes(*reply, head_only=head_only, keep_alive=keep_alive))
        if keep_alive:
            self._incoming = RequestReader(self._unread)
        else:
            self._incoming = None
            self._unread.clear()

    def _close(self, why: str) -> None:
        if self._incoming and (self._incoming.method or self._unread.strip()):
            with contextlib.suppress(HttpError):
                self._incoming.advance()
            self._server.router.refuse(self._incoming.request(broken=True), HttpError(408, why))
        self._loop.cancel(self)
        self._loop.unwatch(self._client.fileno())
        self._client.close()
        self._server.connections.remove(self)
        self._server.admit()
