"""Commands that are started from outside a container. They are slow, but need only /bin/sh."""

import abc
import asyncio
import contextlib
import os
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from orchestrator._errors import EngineError
from orchestrator._stalls.deadlines import patient_timeout, wait_while_awake
from orchestrator._stalls.loops import on_its_own_loop

from .channel import ChannelClosed
from .shell import Command, CommandResult, Login

HasExited = Callable[[], Awaitable[bool]]

_KILLED, NOT_STARTED = 137, 126

# The mark is the limit on file locks. Linux does not enforce it, every descendant inherits it,
# and /proc shows it to all. Shells disagree on its flag.
_MARK_AND_CALL = """
{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
if { ulimit -w "$1" || ulimit -x "$1"; } 2>/dev/null; then run "$@"; fi
"""
# gVisor lets no one set that, so there the mark is the limit on resident memory. It is set in a
# child, since all that the engine starts there share one set of limits with process 1.
_ELSE_IN_A_CHILD = '(ulimit -m "$1" 2>/dev/null; run "$@"); exit $?'
_ELSE_UNMARKED = 'run "$@"'
_RUN = """
[ -z "$2" ] || ulimit -t "$2"
[ -z "$3" ] || exec 2>&1
cd -- "$4" || exit 126
shift 4
exec "$@"
"""
# Input that is left unread makes the engine reset the connection, which can cut the output short.
_RUN_AND_DRAIN = f"""
exec 3>&2 2>/dev/null
(exec 2>&3 3>&-{_RUN})
code=$?
command -p cat >/dev/null
exit $code
"""
# Built-ins only, as the agent may have used up the processes or replaced the programs. All are
# stopped before any is killed, or a fork bomb would refill each slot.
_END = """
found=" " more=1
while [ "$more" ]; do
  more=
  for process in /proc/[0-9]*; do
    pid=${process#/proc/}
    case $found in *" $pid "*) continue; esac
    while read -r _ _ name _ hard _; do
      case "$name $hard" in "locks $1" | "set $(($1 * 1024))")
        kill -STOP "$pid" && found="$found$pid " more=1
      esac
    done <"$process/limits"
  done
done
kill -KILL $found
"""


class OutsideShell(abc.ABC):
    """Gives commands their time-outs and caps, without relying on the world's process."""

    def __init__(self, login: Login, connecting_seconds: float = 0) -> None:
        """`connecting_seconds` may pass before a command starts, and are not its own."""
        self.login, self._connecting_seconds = login, connecting_seconds

    @abc.abstractmethod
    async def execute(
        self,
        argv: list[str],
        user: str,
        env: dict[str, str],
        stdin: bytes,
        outputs: list["OutputBuffer"],
        on_start: Callable[[HasExited], None],
    ) -> int:
        """Runs one process to its end, and gives its exit code."""

    async def run(self, command: Command) -> CommandResult:
        if any("\0" in text for text in (*command.argv, *command.env.values(), command.cwd or "")):
            return CommandResult(NOT_STARTED, False, b"", b"The command holds a NUL character.\n")
        try:
            # On a loop that others block, it would be started, read and ended late.
            return await on_its_own_loop(self._run(command))
        except OSError as error:  # A tool would pass it to the agent, as an error of its file.
            raise EngineError(f"This machine could not run a command: {error}") from error

    async def _run(self, command: Command) -> CommandResult:
        mark = str(2**20 + secrets.randbelow(2**30))
        start = f"run() {{{_RUN_AND_DRAIN if command.stdin else _RUN}}}{_MARK_AND_CALL}"
        start += _ELSE_UNMARKED if command.kills_all else _ELSE_IN_A_CHILD
        argv = [
            *("/bin/sh", "-c", start, "orchestrate", mark, str(command.cpu_seconds or "")),
            "merge" if command.merge else "",
            os.path.join(self.login.cwd, command.cwd or ""),
            *command.argv,
        ]
        outputs = [OutputBuffer(command.head, command.tail) for _ in range(2)]
        env = {**self.login.env, **command.env}
        user = command.user or self.login.user
        started: asyncio.Future[HasExited] = asyncio.get_running_loop().create_future()
        running = asyncio.create_task(
            self.execute(argv, user, env, command.stdin, outputs, started.set_result)
        )
        try:
            to_start = command.seconds
            if to_start is not None:
                to_start += self._connecting_seconds
            await _wait_for_any([started, running], to_start)
            if started.done():
                await wait_while_awake(running, command.seconds)
                # Code that keeps the interpreter's lock holds up this thread too.
                if not running.done() and await self._has_exited(started.result()):
                    await _wait_for_any([running], 15)
        finally:
            timed_out = not running.done()
            if timed_out:
                ending = asyncio.create_task(self._end(running, mark))
                try:
                    await asyncio.shield(ending)
                finally:
                    await ending  # Being cancelled now must not leave the command alive.
        stdout, stderr = outputs
        exit_code = _KILLED if running.cancelled() else running.result()
        return CommandResult(
            exit_code,
            timed_out,
            bytes(stdout.data),
            bytes(stderr.data),
            (stdout.omitted, stderr.omitted),
        )

    async def _has_exited(self, ask: HasExited) -> bool:
        with contextlib.suppress(ChannelClosed, EngineError, TimeoutError):
            async with patient_timeout(15):
                return await ask()
        return False

    async def _end(self, running: "asyncio.Task[int]", mark: str) -> None:
        try:
            # More than once, since the command may not have marked itself yet.
            for _ in range(3):
                with contextlib.suppress(ChannelClosed, EngineError, TimeoutError):
                    async with patient_timeout(15):
                        argv = ["/bin/sh", "-c", _END, "orchestrate", mark]
                        await self.execute(
                            argv, "0", {}, b"", [OutputBuffer(0, 0)] * 2, lambda _: None
                        )
                await _wait_for_any([running], 3)
                if running.done():
                    return
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)


async def _wait_for_any(futures: list["asyncio.Future[Any]"], seconds: float | None) -> None:
    with contextlib.suppress(TimeoutError):
        async with patient_timeout(seconds):
            await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


class OutputBuffer:
    """The first and last bytes of a stream."""

    def __init__(self, head: int, tail: int) -> None:
        self.data, self.omitted = bytearray(), 0
        self._head, self._tail = head, tail

    def add(self, chunk: bytes) -> None:
        self.data += chunk
        excess = len(self.data) - self._head - self._tail
        if excess > 0:
            del self.data[self._head : self._head + excess]
            self.omitted += excess
