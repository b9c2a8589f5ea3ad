"""Inspect's sandbox interface over a `Shell`."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from typing import Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
)

from orchestrator._errors import EngineError
from orchestrator._sandbox.channel import ChannelClosed, WorldFailure
from orchestrator._sandbox.shell import Command, Shell, read_file, write_file

_NOT_EXECUTABLE = 126


class ShellEnvironment(SandboxEnvironment):
    """Runs Inspect's commands and file operations in a shell, and raises the errors it expects."""

    def __init__(self, shell: Callable[[], Shell], other_users: bool = False) -> None:
        """`shell` is asked on every call, so it need not exist yet."""
        super().__init__()
        self._shell, self._other_users = shell, other_users

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        """Output past Inspect's limit loses its start, as with its own Docker sandbox."""
        if not cmd:
            raise ValueError("The command is empty.")
        with self._shell_for(user) as shell:
            most = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
            ran = await shell.run(
                Command(cmd, _bytes(input or b""), cwd, env or {}, user, timeout, head=0, tail=most)
            )
        stdout, stderr = ran.stdout.decode(errors="replace"), ran.stderr.decode(errors="replace")
        if ran.timed_out:
            raise SandboxTimeoutError(
                f"The command timed out after {timeout} s.", stdout + stderr, reason="command"
            )
        if ran.exit_code == _NOT_EXECUTABLE and _was_denied(cmd[0], stdout, stderr):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        return ExecResult(ran.exit_code == 0, ran.exit_code, stdout, stderr)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        with self._shell_for(user) as shell:
            await write_file(shell, file, _bytes(contents), user)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        most = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        with self._shell_for(user) as shell:
            data = await read_file(shell, file, most, user)
        if len(data) > most:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return data.decode() if text else data

    def default_polling_interval(self) -> float:
        return 0.05

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        """The container belongs to whoever supplied the shell."""

    @contextlib.contextmanager
    def _shell_for(self, user: str | None) -> Iterator[Shell]:
        # Before the shell is asked for, since Inspect tries root as soon as a sample starts.
        if user and not self._other_users:
            raise SandboxUserUnsupportedError(
                f"The strict profile has one user, so nothing can run as '{user}'. "
                "Name no user, or use the loose profile."
            )
        try:
            yield self._shell()
        except (ChannelClosed, WorldFailure, EngineError) as error:
            raise SandboxUnavailableError(f"The container is unavailable: {error}") from error


def _bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def _was_denied(program: str, stdout: str, stderr: str) -> bool:
    """Whether the program itself could not be run, and not one that it tried to run."""
    launcher_spoke = stderr.startswith((f"{program[:200]}: [Errno 13]", "orchestrate:"))
    return launcher_spoke and not stdout and "Permission denied" in stderr
