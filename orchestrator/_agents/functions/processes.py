"""A process for each episode in flight, so that nothing a function does can touch its neighbours."""

import asyncio
import contextlib
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from orchestrator._episode.stops import Ending, Fault, Stop
from orchestrator._stalls.deadlines import patient_timeout

from . import forking

_SECONDS_TO_START = 600


@dataclass(frozen=True)
class _Process:
    """One that has the agent loaded."""

    id: int
    episodes: socket.socket
    """Takes the socket of each episode that it is to play."""


class Processes:
    """Starts processes as they are needed, and keeps each for as long as its function returns."""

    def __init__(
        self, spec: str, libraries: list[str], environment: dict[str, str] | None = None
    ) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            program = [sys.executable, "-P", "-u", "-m", forking.__name__]
            self._forking = subprocess.Popen(
                [*program, str(theirs.fileno()), spec, *libraries],
                stdin=subprocess.DEVNULL,
                env=environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._in_order = ThreadPoolExecutor(1)
        self._idle: list[_Process] = []

    async def lease(self) -> "_Lease":
        while True:
            is_new = not self._idle
            process = await self._start() if is_new else self._idle.pop()
            ours, theirs = socket.socketpair()
            try:
                with theirs:
                    socket.send_fds(process.episodes, [forking.START], [theirs.fileno()])
                return _Lease(ours, process, self._idle.append, self._end)
            except ConnectionError:  # It has died since its last episode.
                ours.close()
                await self._end(process)
                if is_new:
                    raise _not_started("its process ended") from None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._in_order.shutdown()
        self._control.close()
        for process in self._idle:
            process.episodes.close()
        with contextlib.suppress(subprocess.TimeoutExpired):  # It may be importing still.
            self._forking.wait(5)

    async def _start(self) -> _Process:
        ours, theirs = socket.socketpair()
        loop = asyncio.get_running_loop()

        def fork() -> int:
            with theirs:
                socket.send_fds(self._control, [forking.START], [theirs.fileno()])
            return forking.read_number(self._control)

        process = _Process(await loop.run_in_executor(self._in_order, fork), ours)
        ours.setblocking(False)
        said = b""
        try:
            with contextlib.suppress(TimeoutError):
                async with patient_timeout(_SECONDS_TO_START):
                    said = await loop.sock_recv(ours, 2**16)
        finally:
            if said != forking.READY:
                self._end(process)
        if said != forking.READY:
            raise _not_started(said.decode(errors="replace").strip() or "it ended or hung")
        return process

    def _end(self, process: _Process) -> "asyncio.Future[int]":
        """Gives its exit code."""

        def end() -> int:
            with process.episodes, contextlib.suppress(OSError):
                self._control.sendall(forking.END + forking.as_bytes(process.id))
                return forking.read_number(self._control)
            return -signal.SIGKILL

        return asyncio.get_running_loop().run_in_executor(self._in_order, end)


def _not_started(why: str) -> Fault:
    return Fault(
        Stop.PROVIDER_OUTAGE,
        f"the agent did not load: {why}. Its file is imported once for each episode in flight",
    )


@dataclass
class _Lease:
    """A process, for one episode."""

    link: socket.socket
    process: _Process
    keep: Callable[[_Process], None]
    end: Callable[[_Process], "asyncio.Future[int]"]
    is_ended: bool = False

    async def why_lost(self) -> Ending:
        self.is_ended = True
        code = await self.end(self.process)
        if code == -signal.SIGKILL:
            detail = "the agent's process was killed, as when the host runs out of memory"
            return Ending(Stop.INTERNAL_FAULT, detail)
        how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return Ending(Stop.AGENT_CRASH, f"Its process ended: {how}.")

    def release(self, *, is_idle: bool) -> None:
        if self.is_ended:
            return
        if is_idle:
            self.keep(self.process)
        else:
            self.end(self.process)
