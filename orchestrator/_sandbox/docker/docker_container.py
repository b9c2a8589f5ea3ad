"""One container with a channel: its start, its freezing, the cause of its end, and its removal."""

import asyncio
import contextlib
import re
import secrets
from typing import Any

from orchestrate_scorers.workspace import Files
from orchestrator._errors import EngineError

from ..archives import Uncapturable
from ..channel import Channel
from ..container import ExitCause
from ..gateway import Gateway
from ..shell import Command, Shell
from . import host_memory
from .attach import AttachedSocket, Attachment, attached_socket
from .engine import Engine
from .exit_watch import ExitWatch
from .inside_capture import captured_inside
from .networks import create_container
from .services import DockerServices

_PAUSE_TRIES = 5
_NOT_FROZEN = re.compile(r"unable to freeze|waiting for the cgroup to freeze")
_STREAMS = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}


class DockerContainer:
    """One container, from the request to start it until it is removed."""

    channel: Channel
    image_user: str
    shell: Shell
    engine_shell: Shell
    services: DockerServices | None = None
    gateway: Gateway | None = None

    def __init__(
        self,
        engine: Engine,
        exit_watch: ExitWatch,
        config: dict[str, Any],
        *,
        bare: bool,
        runs_commands: bool,
        has_counts: bool,
        is_gvisor: bool,
    ) -> None:
        """It begins to start at once."""
        self.bare, self.config = bare, config
        self.ends_with_a_process = is_gvisor
        self.reads_from_inside = is_gvisor and not config["HostConfig"]["ReadonlyRootfs"]
        # Named before it exists, so that it can be removed even if the engine's reply is lost.
        self.name = f"orchestrate-{secrets.token_hex(8)}"
        self._runs_commands, self._has_counts = runs_commands, has_counts
        self._lone_world = has_counts and not runs_commands
        self._engine = engine
        self._exit_watch = exit_watch
        self._attachment: Attachment | None = None
        self._starting: asyncio.Future[AttachedSocket] | None = None
        self._abandoned = self._paused = self._host_killed = False
        self._stands_still = False
        """Unlike `_paused`, only once the engine has said so."""
        self._queued = engine.queue_start(lambda: self._start(config))

    @property
    def is_lost(self) -> bool:
        """In the warm pool. A world says nothing until asked, so anything to read is its end."""
        if not self._queued.done():
            return False
        return bool(self._queued.exception()) or self._queued.result().is_readable()

    def abandon(self) -> None:
        """In the warm pool. It exits as its stdin closes, and one that failed to start is swept."""
        self._abandoned = True
        if not self._queued.cancel():
            with contextlib.suppress(EngineError, TimeoutError):
                self._queued.result(self._engine.longest_wait).connection.close()
        self._exit_watch.forget(self.name)

    async def started(self) -> None:
        self._starting = self._engine.awaitable("start a container", self._queued)
        self._attachment = await Attachment.of(await asyncio.shield(self._starting))
        received = self._attachment.stdout()
        if self.bare:
            received = (b"" async for _ in received)
        self.channel = Channel(received, self._attachment.write)

    async def recorded_settings(self) -> dict[str, Any]:
        found = await self._engine.run_in_thread(
            "inspect a container", lambda: self._engine.api.inspect_container(self.name)
        )
        return dict(found["HostConfig"])

    async def pause(self) -> None:
        """On a busy machine the kernel may not manage it in time.

        That must not be a fault, since an agent can make the machine busy. The seal has ended
        the agent's processes already, so after some tries we do without.
        """
        await self.host_killed_a_process()  # Once paused, it cannot be asked.
        if self.services:
            await self.services.pause()
        for _ in range(_PAUSE_TRIES):
            self._paused = True
            try:
                await self._engine.run_in_thread(
                    "pause a container", lambda: self._engine.api.pause(self.name)
                )
            except EngineError as error:
                if not _NOT_FROZEN.search(str(error)):
                    raise
                self._paused = False
                await asyncio.sleep(0.5)
            else:
                self._stands_still = True
                return

    async def resume(self) -> None:
        if self.services:
            await self.services.resume()
        if self._paused:
            self._stands_still = False
            await self._engine.run_in_thread("resume", lambda: self._engine.api.unpause(self.name))
            self._paused = False

    async def capture(self, path: str, most_bytes: int) -> Files:
        """Read files, following no links. Raises `ArchiveTooLarge` past the cap."""
        if self.reads_from_inside:
            return await self._capture_inside(path, most_bytes)

        def read() -> Files:
            files: Files = self._engine.api.files_at(self.name, path, most_bytes)
            # A dead container's workspace reads as empty.
            if not self._engine.api.inspect_container(self.name)["State"]["Running"]:
                raise EngineError("The container died before its files were captured.")
            return files

        return await self._engine.run_in_thread("capture a container's files", read)

    async def _capture_inside(self, path: str, most_bytes: int) -> Files:
        was_paused = self._paused
        await self.resume()
        try:
            files = await captured_inside(self.engine_shell, path, most_bytes)
        except Uncapturable:
            # If the container died meanwhile, this raises, and the cause of that decides.
            await self.engine_shell.run(Command(["/bin/sh", "-c", ":"], cwd="/", user="0"))
            raise
        if was_paused:
            await self.pause()
        return files

    async def exit_cause(self) -> tuple[ExitCause, str]:
        assert self._attachment
        if await self._attachment.was_cut():
            return ExitCause.UNKNOWN, "The ssh connection to the engine was lost."
        cause = await self._exit_watch.cause(self.name, self._lone_world)
        if cause is ExitCause.CRASHED and self._stands_still:
            # Nothing inside could run. gVisor ends so when it is killed.
            return ExitCause.KILLED, ""
        if cause is None:
            try:
                found = await self._engine.run_in_thread(
                    "inspect", lambda: self._engine.api.inspect_container(self.name)
                )
                if found["State"]["Status"] == "running":
                    cause = ExitCause.ALIVE
            except EngineError:
                pass
        return cause or ExitCause.UNKNOWN, self._attachment.stderr_tail.decode(errors="replace")

    async def host_killed_a_process(self) -> bool:
        """The kernel picks the agent's commands first, and the world may well outlive them."""
        if self._has_counts and not self._paused and not self._host_killed:
            inside = self.engine_shell if self.bare else self.channel
            self._host_killed = await host_memory.host_killed_a_process(inside)
            if self._host_killed and self.bare:
                self._host_killed = await self._engine_agrees()
            if not self.channel.is_open and not self._abandoned:
                cause = await self._exit_watch.cause(self.name, self._lone_world)
                self._host_killed |= cause is ExitCause.HOST_OUT_OF_MEMORY
        return self._host_killed

    async def _engine_agrees(self) -> bool:
        """With no world, the counts were read by the image's own `cat`, which root can replace."""
        if not self._exit_watch.saw_a_kill_for_memory(self.name):
            return False
        return await host_memory.never_reached_limit(self._engine, self.name)

    async def end(self) -> None:
        """Closing stdin is enough: the world exits, and the engine removes the container."""
        self._abandoned = True
        exited = False
        if self._attachment:
            self._attachment.close_stdin()
            was_open = self.channel.is_open
            # A world that is waiting for a request exits at once, and the next episode need not wait.
            exits_at_once = was_open and self.channel.is_idle and not self._runs_commands
            wait_seconds = 0 if exits_at_once or self._paused else 5
            ended = await self.channel.ended(wait_seconds)
            exited = exits_at_once or (was_open and ended)
            self._attachment.close()
        elif self._starting:
            with contextlib.suppress(EngineError):
                (await self._starting).connection.close()
        if not exited or self._engine.is_podman:  # There it stays, to say why it ended.
            # Where the engine is down, the sweep at the end of the run tries again.
            with contextlib.suppress(EngineError):
                await self._engine.run_in_thread("remove", lambda: self._engine.remove(self.name))
        self._exit_watch.forget(self.name)

    def _start(self, config: dict[str, Any]) -> AttachedSocket:
        if self._abandoned:
            raise EngineError("The episode was cancelled before its container started.")
        api = self._engine.api
        self._exit_watch.watch(self.name)
        create_container(api, config, self.name)
        attached = attached_socket(api.attach_socket(self.name, params=dict(_STREAMS)))
        try:
            api.start(self.name)
        except BaseException:
            attached.connection.close()
            raise
        return attached
