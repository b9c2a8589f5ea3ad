"""A container's stdin, stdout and stderr, over the engine's attach stream."""

import asyncio
import contextlib
import select
import socket
import struct
import threading
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1


class Attachment:
    """Writes to a process's stdin, and tells its stdout from its stderr."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self.stderr_tail = b""

    @classmethod
    async def of(cls, attached: "AttachedSocket") -> "Attachment":
        loop = asyncio.get_running_loop()
        reader = asyncio.StreamReader(limit=2**20)
        reader.feed_data(attached.already_read)
        transport, protocol = await loop.create_connection(
            lambda: asyncio.StreamReaderProtocol(reader), sock=attached.connection
        )
        return cls(reader, asyncio.StreamWriter(transport, protocol, reader, loop))

    async def streams(self) -> AsyncIterator[tuple[bool, bytes]]:
        """Each chunk, and whether it is from stdout."""
        with contextlib.suppress(asyncio.IncompleteReadError):
            while True:
                stream, size = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
                yield stream == _STDOUT, await self._reader.readexactly(size)

    async def stdout(self) -> AsyncIterator[bytes]:
        async for is_stdout, chunk in self.streams():
            if is_stdout:
                yield chunk
            else:
                self.stderr_tail = (self.stderr_tail + chunk)[-2000:]

    def write(self, data: bytes) -> None:
        self._writer.write(data)

    def close_stdin(self) -> None:
        with contextlib.suppress(OSError):
            self._writer.write_eof()

    def close(self) -> None:
        self._writer.transport.abort()


class AttachedSocket(NamedTuple):
    """The connection to a process's streams, taken over from the Docker client."""

    connection: socket.socket
    already_read: bytes
    """Output that came with the reply's headers, as a quick command's does on a busy machine."""

    def is_readable(self) -> bool:
        poller = select.poll()
        poller.register(self.connection, select.POLLIN)
        return bool(self.already_read or poller.poll(0))


def attached_socket(hijacked: Any) -> AttachedSocket:
    """A socket for the event loop, from whatever the client's transport gave."""
    inner = getattr(hijacked, "_sock", hijacked)
    already_read = b""
    if isinstance(inner, socket.socket):
        already_read = _buffered(hijacked, inner)
    if not isinstance(hijacked, socket.SocketIO):
        ours, theirs = socket.socketpair()
        threading.Thread(target=_relay, args=(theirs, inner), daemon=True).start()
        return AttachedSocket(ours, already_read)
    own: socket.socket = inner.dup()
    hijacked._response.close()  # type: ignore[attr-defined]
    return AttachedSocket(own, already_read)


def _buffered(hijacked: Any, inner: socket.socket) -> bytes:
    """What the client's own reader holds, which it would drop."""
    timeout = inner.gettimeout()
    inner.setblocking(False)
    try:
        return bytes(hijacked._response.raw._fp.fp.read1())
    except OSError:
        return b""  # The reader was empty, so it went to the socket, which had nothing either.
    finally:
        inner.settimeout(timeout)


def _relay(local: socket.socket, remote: Any) -> None:
    """TLS and SSH streams are not sockets that the loop can take over."""
    poller = select.poll()
    for end in (local, remote):
        poller.register(end, select.POLLIN)
    with contextlib.suppress(OSError), local, contextlib.closing(remote):
        while True:
            if hasattr(remote, "pending") and remote.pending():
                ready = [remote.fileno()]  # TLS holds decrypted bytes, which poll cannot see.
            else:
                ready = [fd for fd, _ in poller.poll()]
            for source, target in ((remote, local), (local, remote)):
                if source.fileno() in ready:
                    if chunk := source.recv(2**16):
                        target.sendall(chunk)
                    elif source is local and isinstance(remote, socket.socket):
                        # Output still comes after the input's end. TLS's own shutdown would end both.
                        socket.socket.shutdown(remote, socket.SHUT_WR)
                        poller.unregister(local)
                    else:
                        return
