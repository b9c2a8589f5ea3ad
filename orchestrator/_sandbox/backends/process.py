"""The `process` runtime: the same world and channel in a child process. Nothing is isolated."""

import asyncio
import contextlib
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NoReturn

import anyio

from orchestrator._errors import EngineError, InputError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.host_packages import host_packages
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings

from .. import payload
from ..agent_package import ProgramSandbox
from ..backend import Host, IdleHost, Images, Runtime
from ..channel import Channel
from ..container import Container, ExitCause

_NO_SHELL = "--runtime process would run it on this machine. Use --runtime docker."


class ProcessBackend:
    """Needs no engine, and so plays only packs in which none of the agent's code runs."""

    isolates = False

    def require_playable(self, pack: Pack) -> None:
        if pack.file.shell:
            raise InputError(f"{pack.name} runs the agent's code, and {_NO_SHELL}")

    def default_base_image(self) -> None:
        return None

    def open_host(
        self, run_id: str, settings: SandboxSettings, *, shared: bool = False
    ) -> contextlib.nullcontext[Host]:
        if settings.oci_runtime:
            raise InputError(
                f"--oci-runtime {settings.oci_runtime} needs containers, and --runtime process has "
                "none. Drop one of the two."
            )
        return contextlib.nullcontext(_ThisMachine())

    def runtime(
        self,
        pack: Pack,
        images: Images,
        run_id: str,
        settings: SandboxSettings,
        *,
        var_tmp: bool = False,
    ) -> Runtime:
        self.require_playable(pack)
        return ProcessRuntime(pack)


class _ThisMachine(IdleHost):
    """It has no images, and so no place for an agent program."""

    def images(self, pack: Pack, sandboxes: list[Sandbox], base: str | None) -> Images:
        if any(isinstance(sandbox, ProgramSandbox) for sandbox in sandboxes):
            raise InputError(f"An agent program needs a container, and {_NO_SHELL}")
        if pack.file.dependencies:
            host_packages(pack.file.dependencies)  # Once, and before any worker needs them.
        return {}


class ProcessRuntime:
    """Forks a fresh copy of the pack's world for each episode."""

    def __init__(self, pack: Pack) -> None:
        packages = host_packages(pack.file.dependencies) if pack.file.dependencies else ""
        folder = Path(tempfile.mkdtemp(prefix="orchestrate-world-"))
        for name, content in payload.world_files(pack, str(packages)).items():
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
        channel, their_channel = socket.socketpair()
        stderr, their_stderr = socket.socketpair()
        with channel, stderr:
            try:
                with their_channel, their_stderr:
                    socket.send_fds(
                        self._control, [b"+"], [their_channel.fileno(), their_stderr.fileno()]
                    )
            except OSError as error:
                raise EngineError(f"The world's process could not be started: {error}") from None
            reader, writer = await asyncio.open_connection(sock=channel.dup(), limit=2**20)
            child = _WorldProcess(Channel(_chunks(reader), writer.write), stderr)
            try:
                yield child
            finally:
                writer.transport.abort()
                with anyio.CancelScope(shield=True):
                    await child.end()

    def launch_with_shell(self, sandbox: Sandbox) -> NoReturn:
        raise InputError(f"This runs the agent's code, and {_NO_SHELL}")

    def require_images(self, sandbox: Sandbox) -> None: ...

    def expect(self, sandbox: Sandbox, episodes: int, at_once: int) -> None: ...

    def close(self) -> None:
        self._control.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._zygote.wait(10)


class _WorldProcess:
    """One episode's forked world, which stands in for a container."""

    ends_with_a_process = False
    gateway = None

    def __init__(self, channel: Channel, stderr: socket.socket) -> None:
        self.channel = channel
        self._stderr_tail = b""
        stderr.setblocking(False)
        self._listener = asyncio.create_task(self._listen(stderr))

    async def exit_cause(self) -> tuple[ExitCause, str]:
        await asyncio.wait([self._listener], timeout=1)
        return ExitCause.UNKNOWN, self._stderr_tail.decode(errors="replace")

    async def end(self) -> None:
        self._listener.cancel()
        await asyncio.wait([self._listener])
        await self.channel.ended(1)

    async def _listen(self, stderr: socket.socket) -> None:
        while chunk := await asyncio.get_running_loop().sock_recv(stderr, 2**16):
            self._stderr_tail = (self._stderr_tail + chunk)[-2000:]


async def _chunks(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await stream.read(2**18):
        yield chunk
