"""A function that was handed to `evaluate()` runs in the caller's process, among its objects."""

import asyncio
import contextlib
import contextvars
import os
import socket
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator._episode.stops import Ending, Stop

from .calling import Function, play
from .shared_loop import shared_loop


@contextlib.contextmanager
def offered(function: Function) -> Iterator[str]:
    """Gives the address at which workers reach it. Each episode has a thread."""
    context = contextvars.copy_context()
    closing = threading.Event()

    def accept() -> None:
        while True:
            link, _ = listener.accept()
            if closing.is_set():
                link.close()
                return
            arguments = (play, function, link, shared_loop(os.getpid()).wait_for)
            threading.Thread(target=context.copy().run, args=arguments, daemon=True).start()

    # Only this user can enter the folder. TMPDIR may be too long for a socket's address.
    with (
        tempfile.TemporaryDirectory(prefix="orchestrate-", dir="/tmp") as folder,
        socket.create_server(f"{folder}/agent", family=socket.AF_UNIX, backlog=4096) as listener,
    ):
        address = listener.getsockname()
        accepting = threading.Thread(target=accept, daemon=True)
        accepting.start()
        try:
            yield address
        finally:
            closing.set()
            _connected(address).close()
            accepting.join()


def _connected(address: str) -> socket.socket:
    link = socket.socket(socket.AF_UNIX)
    link.connect(address)
    return link


@dataclass(frozen=True)
class Caller:
    """The caller's process, as a worker sees it."""

    address: str

    async def lease(self) -> "_Lease":
        return _Lease(await asyncio.to_thread(_connected, self.address))

    def close(self) -> None: ...


@dataclass
class _Lease:
    """A thread of the caller's, for one episode."""

    link: socket.socket

    async def why_lost(self) -> Ending:
        return Ending(Stop.INTERNAL_FAULT, "the process that called evaluate() stopped answering")

    def release(self, *, is_idle: bool) -> None:
        """Nothing can end a thread. Its function gets EpisodeOver at its next move."""
