"""The owner's end of its dealings with a supervisor."""

import asyncio
import contextlib
import io
import json
import os
import secrets
import select
import socket
import subprocess
import sys
import threading
from typing import Any

from orchestrator._errors import EngineError, EngineRefusal
from orchestrator._stalls.deadlines import patient_timeout

from .home import HOME_VARIABLE, home

_SECONDS = 600
_ANSWER_SECONDS = 60


class Supervised:
    """One container or command that a supervisor has been asked for."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._unread = connection, b""
        connection.setblocking(False)

    async def started(self, program: str) -> dict[str, Any]:
        """Raises `EngineRefusal` if it was the runtime that would not."""
        try:
            async with patient_timeout(_SECONDS):
                news = await self.next_news()
        except TimeoutError:
            raise EngineError(f"{program} did not start a process in time.") from None
        if "pid" in news:
            return news
        if "refused" in news:
            raise EngineRefusal(f"{program} could not start a process: {news['refused']}")
        why = news.get("failed", "The process that supervises containers has ended.")
        raise EngineError(f"A container could not be set up: {why}")

    async def next_news(self) -> dict[str, Any]:
        """Empty once the supervisor has no more to say."""
        while b"\n" not in self._unread:
            chunk = b""
            with contextlib.suppress(ConnectionError):
                chunk = await asyncio.get_running_loop().sock_recv(self._connection, 2**16)
            if not chunk:
                return {}
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        return dict(json.loads(line))

    def release(self) -> None:
        """The supervisor removes the container, and only then has no more to say."""
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.release()  # Closing is not enough where a forked process has the socket too.
        self._connection.close()


class Supervision:
    """Starts a supervisor for this process, and another if that one is ended."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._lock = threading.Lock()  # Commands are started from threads of their own.
        self._start()

    def new_name(self) -> str:
        """For a container. A sweep finds it by the supervisor's name, with which it begins."""
        with self._lock:
            if self._control.fileno() < 0 or has_ended(self._control.fileno()):
                self._close()
                self._start()
            return f"{self._name}-{secrets.token_hex(6)}"

    def ask(self, request: dict[str, Any], streams: list[io.FileIO]) -> Supervised:
        """It takes over `streams`, which are the process's ends of its pipes."""
        try:
            ours, theirs = socket.socketpair()
            ours.settimeout(_SECONDS)
            descriptors = [theirs.fileno(), *(stream.fileno() for stream in streams)]
            # If it has ended, so does the new socket, and waiting for the start says so.
            with theirs, contextlib.suppress(ConnectionError):
                socket.send_fds(self._control, [b"+"], descriptors)
                theirs.close()
                ours.sendall(json.dumps(request).encode() + b"\n")
        finally:
            for stream in streams:
                stream.close()
        return Supervised(ours)

    async def require_answer(self) -> None:
        """Raises `EngineError` if the supervisor has ended or stands still."""
        with contextlib.suppress(OSError), contextlib.closing(self.ask({}, [])) as asked:
            async with patient_timeout(_ANSWER_SECONDS):
                if await asked.next_news():
                    return
        raise EngineError("The process that supervises containers does not answer.")

    def close(self) -> None:
        """Returns when every container is gone."""
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
            has_ended(self._control.fileno(), _SECONDS)
        self._close()

    def _start(self) -> None:
        self._name = secrets.token_hex(6)
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._control.settimeout(_SECONDS)
        module = f"{__package__}.supervisor"
        # It needs only this package and the standard library, and starts sooner without `site`.
        top = __file__.rsplit("/", module.count(".") + 1)[0]
        with theirs:
            self._launcher = subprocess.Popen(
                [sys.executable, "-P", "-S", "-m", module, self._name, self._run_id],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": top, HOME_VARIABLE: str(home())},
                start_new_session=True,
            )

    def _close(self) -> None:
        self._control.close()
        self._launcher.wait()


def has_ended(descriptor: int, seconds: float = 0) -> bool:
    """For a stream on which nothing is due, so that anything to read is its end."""
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(seconds * 1000))
