"""A process's standard streams, as pipes. It could not open a socket again as /dev/stdout."""

import asyncio
import contextlib
import io
import os
from collections.abc import AsyncIterator


class Pipes:
    """Its input, and one or two of its outputs. `theirs` are for the supervisor to pass on."""

    def __init__(self, outputs: int) -> None:
        self._open = contextlib.ExitStack()
        theirs, ours = os.pipe()
        self.theirs = [theirs]
        self._input = self._open.enter_context(io.FileIO(ours, "w"))
        self.outputs: list[io.FileIO] = []
        for _ in range(outputs):
            ours, theirs = os.pipe()
            self.theirs.append(theirs)
            self.outputs.append(self._open.enter_context(io.FileIO(ours, "r")))

    async def writer(self) -> asyncio.WriteTransport:
        loop = asyncio.get_running_loop()
        transport, _ = await loop.connect_write_pipe(asyncio.Protocol, self._input)
        self._open.callback(_abort, transport)
        return transport

    async def reader(self, number: int) -> AsyncIterator[bytes]:
        stream = asyncio.StreamReader(limit=2**20)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(stream), self.outputs[number]
        )
        self._open.callback(transport.close)
        return _chunks(stream)

    def close(self) -> None:
        self._open.close()


def _abort(writer: asyncio.WriteTransport) -> None:
    """A pipe's transport fails if it is ended twice."""
    if not writer.is_closing() or writer.get_write_buffer_size():
        writer.abort()


async def _chunks(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await stream.read(2**18):
        yield chunk
