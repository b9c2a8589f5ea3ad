"""A shell over the engine's exec API."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import TypeVar

import docker

from orchestrator._errors import EngineError

from ..channel import ChannelClosed
from ..outside_shell import NOT_STARTED, HasExited, OutputBuffer, OutsideShell
from ..shell import Login
from .attach import AttachedSocket, Attachment, attached_socket
from .engine import Engine

T = TypeVar("T")

_CONNECTING_SECONDS = 60
"""A command may wait its turn to log in to a remote engine."""


class EngineShell(OutsideShell):
    """Runs commands through the engine."""

    def __init__(self, engine: Engine, container: str, login: Login) -> None:
        super().__init__(login, 0 if engine.endpoint.is_local else _CONNECTING_SECONDS)
        self._engine, self._container = engine, container

    async def execute(
        self,
        argv: list[str],
        user: str,
        env: dict[str, str],
        stdin: bytes,
        outputs: list[OutputBuffer],
        on_start: Callable[[HasExited], None],
    ) -> int:
        api = self._engine.api
        stdout, stderr = outputs

        def start() -> tuple[str, AttachedSocket]:
            name = api.exec_create(
                self._container, argv, stdin=bool(stdin), user=user, environment=env, workdir="/"
            )["Id"]
            return name, attached_socket(api.exec_start(name, socket=True))

        try:
            name, attached = await self._ask(start)
        except EngineError as error:
            # Older engines report this as the command's output.
            if "unable to find user" not in str(error):
                raise
            stderr.add(f"unable to find user {user}\n".encode())
            return NOT_STARTED

        async def has_exited() -> bool:
            return await self._exit_code(name) is not None

        on_start(has_exited)
        with contextlib.closing(await Attachment.of(attached)) as attachment:
            if stdin:
                attachment.write(stdin)
                attachment.close_stdin()
            # The engine resets the connection of a command that is killed with input unread.
            with contextlib.suppress(ConnectionError):
                async for is_stdout, chunk in attachment.streams():
                    if is_stdout:
                        stdout.add(chunk)
                    else:
                        stderr.add(chunk)
            if await attachment.was_cut():
                raise EngineError("The ssh connection to the engine was lost during a command.")
        pause = 0.002
        while (exit_code := await self._exit_code(name)) is None:
            pause = min(pause * 2, 0.25)
            await asyncio.sleep(pause)
        return exit_code

    async def _exit_code(self, name: str) -> int | None:
        state = await self._ask(lambda: self._engine.api.exec_inspect(name))
        if state["ExitCode"] is None or state["Running"]:  # Podman says 0 meanwhile.
            return None
        return int(state["ExitCode"])

    async def _ask(self, request: Callable[[], T]) -> T:
        def ask() -> T:
            try:
                return request()
            except docker.errors.APIError as error:
                if error.status_code in (404, 409):
                    raise ChannelClosed("the container is not running") from None
                raise

        return await self._engine.run_in_thread("run a command", ask)
