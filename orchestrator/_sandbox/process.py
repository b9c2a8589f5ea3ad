"""The `process` runtime: the same world and channel in a child process. Nothing is isolated."""

import asyncio
import contextlib
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import anyio

from orchestrator._errors import EngineError, InputError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack

from . import payload
from .channel import Channel
from .runtime import Container, ExitCause


def refuse_shell(pack: Pack) -> None:
    if pack.file.shell:
        raise InputError(
            f"{pack.name} runs the agent's code, and --runtime process would run it on this "
            "machine. Use --runtime docker."
        )


class ProcessRuntime:
    def __init__(self, pack: Pack) -> None:
        refuse_shell(pack)
        folder = Path(tempfile.mkdtemp(prefix="orchestrate-world-"))
        for name, content in payload.world_files(pack).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        self._control, theirs = socket.socketpair()
        with theirs:
            self._zygote = subprocess.Popen(
                [
                    *payload.command(sys.executable, str(folder), "zygote"),
                    payload.world_module(pack),
                ],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=payload.ENVIRONMENT,
                cwd=folder,
                start_new_session=True,
            )

    @contextlib.asynccontextmanager
    async def launch(self, sandbox: Sandbox) -> AsyncIterator[Container]:
        (channel, their_channel), (stderr, their_stderr) = socket.socketpair(), socket.socketpair()
        with channel, stderr:
            try:
                with their_channel, their_stderr:
                    socket.send_fds(
                        self._control, [b"+"], [their_channel.fileno(), their_stderr.fileno()]
                    )
            except OSError as error:
                raise EngineError(f"The world's process could not be started: {error}") from None
            reader, writer = await asyncio.open_connection(sock=channel.dup(), limit=2**20)
            child = _Child(Channel(_chunks(reader), writer.write), stderr)
            try:
                yield child
            finally:
                writer.transport.abort()
                with anyio.CancelScope(shield=True):
                    await child.end()

    def close(self) -> None:
        self._control.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._zygote.wait(10)


class _Child:
    def __init__(self, channel: Channel, stderr: socket.socket) -> None:
        self.channel = channel
        self._said = b""
        stderr.setblocking(False)
        self._listener = asyncio.create_task(self._listen(stderr))

    async def exit_cause(self) -> tuple[ExitCause, str]:
        await asyncio.wait([self._listener], timeout=1)
        return ExitCause.UNKNOWN, self._said.decode(errors="replace")

    async def end(self) -> None:
        self._listener.cancel()
        await asyncio.wait([self._listener])
        await self.channel.ended(1)

    async def _listen(self, stderr: socket.socket) -> None:
        while chunk := await asyncio.get_running_loop().sock_recv(stderr, 2**16):
            self._said = (self._said + chunk)[-2000:]


async def _chunks(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await stream.read(2**18):
        yield chunk
