"""Commands and files in a container."""

import asyncio
import contextlib
import errno
import itertools
import os
import signal
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import anyio

from .channel import REPLY_SECONDS, Channel, ChannelClosed, WorldFailure


@dataclass(frozen=True)
class Command:
    """A program to run in a container, with its input and its limits."""

    argv: Sequence[str]
    stdin: bytes = b""
    cwd: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    user: str | None = None
    seconds: float | None = 120
    cpu_seconds: int | None = None
    merge: bool = False
    """Send stderr to stdout."""
    head: int = 2**16
    tail: int = 2**16
    """How much to keep of each stream's start and end."""
    watched: bool = False
    """It is the agent's, so what it and its descendants start or connect to is recorded."""
    cause: int = 0
    """Comes back with each event of a watched command."""
    plumbing: bool = False
    """It only moves a file's bytes, so the system's programs that do so are not recorded."""
    kills_all: bool = False
    """It kills every other process, so no shell may wait for it and report its exit."""


@dataclass(frozen=True)
class CommandResult:
    """How a command ended, and what was kept of its output."""

    exit_code: int
    timed_out: bool
    stdout: bytes
    stderr: bytes
    omitted: Sequence[int] = (0, 0)
    """Bytes dropped from the middle of stdout and of stderr."""

    def merged_text(self, half: int) -> str:
        """Of a command that merged its streams, and kept `half` bytes of each end."""
        output = self.stdout[: 2 * half] + self.stderr[:half]
        if omitted := self.omitted[0]:
            gap = f"\n[{omitted:,} bytes of output are left out]\n".encode()
            output = output[:half] + gap + output[half:]
        return output.decode(errors="replace")


@dataclass(frozen=True)
class Login:
    """What a command gets unless it says otherwise."""

    user: str
    cwd: str
    env: Mapping[str, str]


class Shell(Protocol):
    """A way to run commands in one container."""

    login: Login

    async def run(self, command: Command) -> CommandResult: ...


class ChannelShell:
    """Runs commands by asking the world's process, which is quicker than the engine."""

    def __init__(self, channel: Channel, login: Login) -> None:
        self.login = login
        self._channel = channel
        self._names = itertools.count()

    async def run(self, command: Command) -> CommandResult:
        name = next(self._names)
        deadline = None
        if command.seconds is not None:
            deadline = command.seconds + REPLY_SECONDS
        try:
            reply, output = await self._channel.request(
                "run",
                command.stdin,
                deadline=deadline,
                name=name,
                argv=list(command.argv),
                cwd=os.path.join(self.login.cwd, command.cwd or ""),
                env={**self.login.env, **command.env},
                user=command.user or self.login.user,
                seconds=command.seconds,
                cpu_seconds=command.cpu_seconds,
                merge=command.merge,
                head=command.head,
                tail=command.tail,
                watched=command.watched,
                cause=command.cause,
                plumbing=command.plumbing,
            )
        except asyncio.CancelledError:
            with anyio.CancelScope(shield=True), contextlib.suppress(ChannelClosed, WorldFailure):
                await self._channel.request("cancel", deadline=15, name=name)
            raise
        try:
            split = int(reply["sizes"][0])
            omitted = [int(count) for count in reply["omitted"]]
            return CommandResult(
                int(reply["exit_code"]),
                bool(reply["timed_out"]),
                output[:split],
                output[split:],
                omitted,
            )
        except (LookupError, TypeError, ValueError):
            raise ChannelClosed("a reply made no sense", unresponsive=True) from None


class CheckedShell:
    """Has the kills for memory counted as soon as a command is killed, since the world may be killed next."""

    def __init__(self, shell: Shell, check: Callable[[], Awaitable[object]]) -> None:
        self.login = shell.login
        self._shell, self._check = shell, check

    async def run(self, command: Command) -> CommandResult:
        ran = await self._shell.run(command)
        if ran.exit_code == 128 + signal.SIGKILL:
            await self._check()
        return ran


async def read_file(shell: Shell, path: str, most: int, user: str | None = None) -> bytes:
    """Up to `most` + 1 bytes, so that the caller can tell a file that is too long."""
    argv = ["sh", "-c", 'exec head -c "$2" < "$1"', "sh", path, str(most + 1)]
    ran = await shell.run(Command(argv, user=user, head=most + 1, env=_C_LOCALE, plumbing=True))
    _raise_if_failed(ran, path)
    return ran.stdout


async def write_file(shell: Shell, path: str, data: bytes, user: str | None = None) -> None:
    script = 'case $1 in ?*/*) mkdir -p -- "${1%/*}" || exit; esac; exec cat > "$1"'
    argv = ["sh", "-c", script, "sh", path]
    ran = await shell.run(Command(argv, data, user=user, env=_C_LOCALE, plumbing=True))
    _raise_if_failed(ran, path)


_C_LOCALE = {"LC_ALL": "C"}
_ERRORS = {
    "no such file": errno.ENOENT,
    "nonexistent": errno.ENOENT,
    "permission denied": errno.EACCES,
    "read-only file system": errno.EACCES,
    "is a directory": errno.EISDIR,
    "not a directory": errno.ENOTDIR,
    "no space left": errno.ENOSPC,
}


def _raise_if_failed(ran: CommandResult, path: str) -> None:
    if ran.timed_out:
        raise TimeoutError(errno.ETIMEDOUT, "Timed out", path)
    if ran.exit_code:
        said = ran.stderr.decode(errors="replace").strip()[-300:]
        reason = said.rpartition(":")[2].lower()
        for words, code in _ERRORS.items():
            if words in reason:
                raise OSError(code, os.strerror(code), path)
        raise OSError(errno.EIO, said, path)
