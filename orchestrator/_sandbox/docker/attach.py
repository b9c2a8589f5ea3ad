"""A container's stdin, stdout and stderr, over the engine's attach stream."""

import asyncio
import contextlib
import select
import socket
import ssl
import struct
import threading
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from .ssh import SshSocket

_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1


class Attachment:
    """Writes to a process's stdin, and tells its stdout from its stderr."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, ssh: SshSocket | None
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._ssh = ssh
        self.stderr_tail = b""

    @classmethod
    async def of(cls, attached: "AttachedSocket") -> "Attachment":
        loop = asyncio.get_running_loop()
        reader = asyncio.StreamReader(limit=2**20)
        reader.feed_data(attached.already_read)
        transport, protocol = await loop.create_connection(
            lambda: asyncio.StreamReaderProtocol(reader), sock=attached.connection
        )
        return cls(reader, asyncio.StreamWriter(transport, protocol, reader, loop), attached.ssh)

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

    async def was_cut(self) -> bool:
        """Whether the streams ended because the connection to the engine was lost."""
        ended = self._reader.at_eof() or self._reader.exception()
        return bool(ended and self._ssh and await asyncio.to_thread(self._ssh.was_cut))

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
    ssh: SshSocket | None = None

    def is_readable(self) -> bool:
        poller = select.poll()
        poller.register(self.connection, select.POLLIN)
        return bool(self.already_read or poller.poll(0))


def attached_socket(hijacked: Any) -> AttachedSocket:
    """A socket for the event loop, from whatever the client's transport gave."""
    inner = getattr(hijacked, "_sock", hijacked)
    already_read = _buffered(hijacked, inner)
    if not isinstance(hijacked, socket.SocketIO):
        ours, theirs = socket.socketpair()
        threading.Thread(target=_relay, args=(theirs, inner), daemon=True).start()
        return AttachedSocket(ours, already_read)
    own: socket.socket = inner.dup()
    hijacked._response.close()  # type: ignore[attr-defined]
    return AttachedSocket(own, already_read, inner if isinstance(inner, SshSocket) else None)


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


def _relay(local: socket.socket, remote: ssl.SSLSocket) -> None:
    """The loop cannot take over a TLS stream. Neither direction may wait for the other."""
    unsent = b""
    input_ended = False
    remote.setblocking(False)
    with contextlib.suppress(OSError), local, remote:
        while True:
            poller = select.poll()
            poller.register(remote, select.POLLIN | (select.POLLOUT if unsent else 0))
            # Even unasked, poll says when our own end is closed.
            poller.register(local, 0 if unsent or input_ended else select.POLLIN)
            ours = dict(poller.poll()).get(local.fileno(), 0)
            if ours & select.POLLHUP:
                return
            if ours and not (unsent := local.recv(2**16)):
                # Output still comes after the input's end. TLS's own shutdown would end both.
                socket.socket.shutdown(remote, socket.SHUT_WR)
                input_ended = True
            with contextlib.suppress(ssl.SSLWantReadError, ssl.SSLWantWriteError):
                while unsent:
                    unsent = unsent[remote.send(unsent) :]
            with contextlib.suppress(ssl.SSLWantReadError, ssl.SSLWantWriteError):
                # TLS holds decrypted bytes, which poll cannot see.
                while chunk := remote.recv(2**16):
                    local.sendall(chunk)
                    if not remote.pending():
                        break
                else:
                    return
