"""One container on runc or crun: its start, its freezing, the cause of its end, and its removal."""

import asyncio
import contextlib
import re
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrate_scorers.workspace import Files
from orchestrator._errors import EngineError
from orchestrator._stalls.deadlines import patient_timeout

from ..channel import Channel
from ..container import ExitCause
from ..gateway import Gateway
from ..shell import Shell
from .capture import files_at
from .cgroups import Cgroup, MemoryKills
from .disk_room import require_room
from .pipes import Pipes
from .roots import upper_of
from .supervision import Supervision, has_ended

_FREEZE_SECONDS = 5
_EXIT_SECONDS = 10
_REMOVAL_SECONDS = 120
_KILLED = 128 + signal.SIGKILL


class OciContainer:
    """One container, from the request to start it until it is removed."""

    channel: Channel
    image_user: str
    shell: Shell
    engine_shell: Shell
    pid: int
    """Of its process 1, on this machine."""
    root: str
    """Its files as this process can reach them, without /proc, /sys or /dev."""
    gateway: Gateway | None = None
    services = None
    ends_with_a_process = reads_from_inside = False

    def __init__(
        self,
        supervision: Supervision,
        request: dict[str, Any],
        config: dict[str, Any],
        *,
        bare: bool,
    ) -> None:
        """It begins to start at once."""
        self.bare, self.config, self.request = bare, config, request
        self.is_paused = False
        self._exit: asyncio.Task[dict[str, Any]] | None = None
        self._kills_survived = 0
        with _os_errors("start a container"):
            self.name = supervision.new_name()
            self._cgroup = Cgroup(self.name)
            self._pipes = Pipes(outputs=1)
            self._supervised = supervision.ask({**request, "name": self.name}, self._pipes.theirs)

    @property
    def is_lost(self) -> bool:
        """In the warm pool. A world says nothing until asked, so anything to read is its end."""
        return has_ended(self._pipes.outputs[0].fileno())

    def abandon(self) -> None:
        self._supervised.close()
        self._pipes.close()

    async def started(self) -> None:
        news = await self._supervised.started(self.request["program"])
        self.pid, self.root = news["pid"], news["root"]
        self._exit = asyncio.create_task(self._supervised.next_news())
        writer, received = await self._pipes.writer(), await self._pipes.reader(0)
        if self.bare:
            received = (b"" async for _ in received)

        def write(data: bytes) -> None:
            if not writer.is_closing():  # Or asyncio would log it. The reader finds the end.
                writer.write(data)

        self.channel = Channel(received, write)

    async def recorded_settings(self) -> dict[str, Any]:
        """Nobody's word stands in for a limit that the container does not show."""
        return {}

    async def pause(self) -> None:
        """On a busy machine the kernel may not manage it in time.

        That must not be a fault, since an agent can make the machine busy. The seal has ended
        the agent's processes already, so after a while we do without.
        """
        self.is_paused, wait = True, 0.0005
        with _os_errors("pause a container"), contextlib.suppress(TimeoutError):
            async with patient_timeout(_FREEZE_SECONDS):
                self._cgroup.set_frozen(True)
                while not self._cgroup.is_frozen:
                    await asyncio.sleep(wait)
                    wait = min(2 * wait, 0.1)
                    self._cgroup.set_frozen(True)  # cgroup v1 can miss a process that is forking.

    async def resume(self) -> None:
        if self.is_paused:
            with _os_errors("resume a container"):
                self._cgroup.set_frozen(False)
            self.is_paused = False

    async def capture(self, path: str, most_bytes: int) -> Files:
        """Read files, following no links. Raises `ArchiveTooLarge` past the cap."""
        with _os_errors("capture a container's files"):
            files = await asyncio.to_thread(files_at, self.root, path, most_bytes)
        if self.is_dying:
            self._cgroup.thaw()
            raise EngineError("The container died before its files were captured.")
        return files

    @property
    def is_dying(self) -> bool:
        """Its process 1 is dead, or has been sent a signal that it cannot survive."""
        if self._exit and self._exit.done():  # Its id may be another's by now.
            return True
        with _os_errors("look at a container"):
            try:
                status = Path(f"/proc/{self.pid}/status").read_bytes()
            except (FileNotFoundError, ProcessLookupError):
                return True
        pending = [int(bits, 16) for bits in re.findall(rb"^S\w\wPnd:\s+(\w+)", status, re.M)]
        is_killed = any(bits >> signal.SIGKILL - 1 & 1 for bits in pending)
        return is_killed or bool(re.search(rb"^State:\s+[ZX]", status, re.M))

    async def exit_cause(self) -> tuple[ExitCause, str]:
        assert self._exit
        await asyncio.wait([self._exit], timeout=_EXIT_SECONDS)
        if not self._exit.done() and not self.is_dying:
            return ExitCause.ALIVE, ""
        # It has not exited until every other process has, which may take long on a busy machine.
        await asyncio.wait([self._exit], timeout=_REMOVAL_SECONDS)
        news = self._exit.result() if self._exit.done() else {}
        return self._cause_of(news.get("exit")), news.get("stderr", "")

    async def host_killed_a_process(self) -> bool:
        """It also notes the kills that the container outlived, which explain no later death."""
        kills = self._memory_kills()
        if kills.processes > self._kills_survived and not self.is_dying:
            self._kills_survived = kills.processes
        return kills.by_host

    async def require_disk_room(self) -> None:
        """Raises `EngineError` if the disk is all but full, and it was not this one that filled it."""
        if self.request["root"]["writable"]:
            # It is not there once the supervisor has ended.
            with _os_errors("look at its disk"), contextlib.suppress(FileNotFoundError):
                await require_room(upper_of(Path(self.root)))

    async def end(self, wait: bool) -> None:
        """`wait`: until its processes and files are gone, as they may hold much memory."""
        try:
            self._supervised.release()
            if self._exit:
                if wait:
                    await self._until_removed(self._exit)
                self._exit.cancel()
                await asyncio.wait([self._exit])
        finally:
            self.abandon()
        if hasattr(self, "channel"):
            await self.channel.ended(_EXIT_SECONDS)  # Or its reader could outlive the loop.

    async def _until_removed(self, exit_news: "asyncio.Task[dict[str, Any]]") -> None:
        with contextlib.suppress(TimeoutError):
            async with patient_timeout(_REMOVAL_SECONDS):
                await exit_news
                while await self._supervised.next_news():
                    pass

    def _cause_of(self, exit_code: int | None) -> ExitCause:
        if not exit_code:
            return ExitCause.UNKNOWN
        if exit_code != _KILLED:
            return ExitCause.CRASHED
        # No process of the agent's can send SIGKILL to process 1.
        kills = self._memory_kills()
        if kills.processes <= self._kills_survived:
            return ExitCause.KILLED
        return ExitCause.HOST_OUT_OF_MEMORY if kills.by_host else ExitCause.OUT_OF_MEMORY

    def _memory_kills(self) -> MemoryKills:
        with _os_errors("read a container's memory"), contextlib.suppress(FileNotFoundError):
            return self._cgroup.memory_kills()
        return MemoryKills(0, by_host=False)  # It was removed from outside.


@contextlib.contextmanager
def _os_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EngineError(f"This machine could not {doing}: {error}") from error
