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
        try:
            stdin, self._input = self._pipe()
            pipes = [self._pipe() for _ in range(outputs)]
        except OSError:
            self.close()
            raise
        self.outputs = [ours for ours, _ in pipes]
        self.theirs = [stdin, *(theirs for _, theirs in pipes)]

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

    def _pipe(self) -> tuple[io.FileIO, io.FileIO]:
        reading, writing = os.pipe()
        keep = self._open.enter_context
        return keep(io.FileIO(reading, "r")), keep(io.FileIO(writing, "w"))


def _abort(writer: asyncio.WriteTransport) -> None:
    """A pipe's transport fails if it is ended twice."""
    if not writer.is_closing() or writer.get_write_buffer_size():
        writer.abort()


async def _chunks(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await stream.read(2**18):
        yield chunk
