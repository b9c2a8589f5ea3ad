"""Commands that runc or crun starts in a container, without relying on the world's process."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

from orchestrator._errors import EngineError, EngineRefusal

from ..channel import ChannelClosed
from ..outside_shell import NOT_STARTED, HasExited, OutputBuffer, OutsideShell
from ..shell import Command, CommandResult, Login
from .container import OciContainer
from .pipes import Pipes
from .supervision import Supervision
from .users import user_in

_LAST_OUTPUT_SECONDS = 2
"""How long a command's output is awaited after its exit. A process that it left may hold the pipes."""
_STARTING_SECONDS = 30
"""On a busy machine, a command with little time must not lose it before it has started."""


class ExecShell(OutsideShell):
    """Runs commands with the runtime's `exec`."""

    def __init__(self, supervision: Supervision, container: OciContainer, login: Login) -> None:
        super().__init__(login, _STARTING_SECONDS)
        self._supervision, self._container = supervision, container

    async def run(self, command: Command) -> CommandResult:
        ran = await super().run(command)
        if ran.timed_out:
            # Only the supervisor could have said that it had ended.
            await self._supervision.require_answer()
        return ran

    async def execute(
        self,
        argv: list[str],
        user: str,
        env: dict[str, str],
        stdin: bytes,
        outputs: list[OutputBuffer],
        on_start: Callable[[HasExited], None],
    ) -> int:
        self._require_running()
        try:
            if (found := user_in(self._container.root, user)) is None:
                outputs[1].add(f"unable to find user {user}\n".encode())
                return NOT_STARTED
            process = self._process(argv, found, env)
            try:
                exit_code = await self._run_process(process, stdin, outputs, on_start)
            except EngineRefusal:
                self._require_running()
                await self._require_working_runtime()
                exit_code = await self._run_process(process, stdin, outputs, on_start)
        except EngineRefusal as refusal:
            # As where the agent has used up the processes, or removed /bin/sh.
            outputs[0].add(f"{refusal}\n".encode())
            exit_code = NOT_STARTED
        except OSError as error:
            self._require_running()
            raise EngineError(f"This machine could not run a command: {error}") from error
        if exit_code and self._container.is_dying:
            raise ChannelClosed("the container ended during a command")
        return exit_code

    async def _require_working_runtime(self) -> None:
        """A refusal is the agent's doing only if the runtime starts a command in a fresh container."""
        ours = self._container
        fresh = OciContainer(self._supervision, ours.request, ours.config, bare=True)
        try:
            await fresh.started()
            process = self._process(["/bin/sh", "-c", ":"], {"uid": 0, "gid": 0}, {})
            shell = ExecShell(self._supervision, fresh, self.login)
            await shell._run_process(process, b"", [OutputBuffer(0, 0)] * 2, lambda _: None)
        except EngineRefusal as refusal:
            raise EngineError(f"Even in a fresh container, {refusal}") from None
        finally:
            await fresh.end(wait=False)

    def _require_running(self) -> None:
        if self._container.is_paused or self._container.is_dying:
            raise ChannelClosed("the container is not running")

    def _process(
        self, argv: list[str], user: dict[str, Any], env: dict[str, str]
    ) -> dict[str, Any]:
        first = self._container.request["spec"]["process"]
        env = dict(pair.partition("=")[::2] for pair in first["env"]) | env
        pairs = [f"{name}={value}" for name, value in env.items()]
        return {**first, "args": argv, "user": user, "env": pairs, "cwd": "/"}

    async def _run_process(
        self,
        process: dict[str, Any],
        stdin: bytes,
        outputs: list[OutputBuffer],
        on_start: Callable[[HasExited], None],
    ) -> int:
        program = self._container.request["program"]
        request = {"program": program, "name": self._container.name, "process": process}
        async with contextlib.AsyncExitStack() as stack:
            pipes = stack.enter_context(contextlib.closing(Pipes(outputs=2)))
            supervised = self._supervision.ask(request, pipes.theirs)
            stack.callback(supervised.close)
            await supervised.started(program)
            exit_news = asyncio.create_task(supervised.next_news())
            tasks: list[asyncio.Task[Any]] = [exit_news]
            stack.push_async_callback(_cancel, tasks)

            async def has_exited() -> bool:
                await asyncio.wait([exit_news], timeout=0.1)
                return exit_news.done()

            on_start(has_exited)
            writer = await pipes.writer()
            writer.write(stdin)
            writer.write_eof()
            for number, output in enumerate(outputs):
                tasks.append(asyncio.create_task(_keep(await pipes.reader(number), output)))
            if (exit_code := (await exit_news).get("exit")) is None:
                raise EngineError("The process that supervises containers has ended.")
            await asyncio.wait(tasks, timeout=_LAST_OUTPUT_SECONDS)
            return int(exit_code)


async def _keep(chunks: AsyncIterator[bytes], output: OutputBuffer) -> None:
    async for chunk in chunks:
        output.add(chunk)


async def _cancel(tasks: list["asyncio.Task[Any]"]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
