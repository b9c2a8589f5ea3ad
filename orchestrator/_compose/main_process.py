"""The command of the agent's own service. Our process 1 takes its place, so it runs beside that."""

import math
import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

_WAITS = re.compile(r"tail -[fF] /dev/null|sleep (inf|infinity)|(ba|a)?sh|cat|python3?|node")
ALWAYS_READY = ["true"]

# A shell cannot ask whether a child has ended without waiting for it, hence the file of its status.
_START = """\
set +e
work=$(mktemp -d) || exit
trap 'rm -r "$work"' EXIT
fail() {{ tail -n 20 "$work/log"; echo "$1"; exit 1; }}
( {command} >"$work/log" 2>&1; echo $? >"$work/status" ) </dev/null >/dev/null 2>&1 &
deadline=$(( $(date +%s) + {seconds} ))
while :; do
  sleep 1
  status=$(cat "$work/status" 2>/dev/null)
  [ "${{status:-0}}" = 0 ] || fail "Its command exited with $status."
  ( exec {ready} ) </dev/null >/dev/null 2>&1 && exit 0
  [ "$(date +%s)" -lt "$deadline" ] || fail "Its health check did not pass in {seconds} s."
done
"""


@dataclass(frozen=True)
class MainProcess:
    """What Docker would have started in the agent's container. None leaves it to the image."""

    entrypoint: Sequence[str] | None = None
    command: Sequence[str] | None = None
    ready: Sequence[str] | None = None
    ready_seconds: float = 120
    folders: Sequence[str] = ()
    """Where its volumes would have been."""

    def in_image(self, config: Mapping[str, Any]) -> "MainProcess":
        """With all that it leaves to the image filled in from that image's `Config`."""
        entrypoint, command, ready = self.entrypoint, self.command, self.ready
        # An entrypoint of the service's own also clears the image's command.
        if entrypoint is None:
            entrypoint = config.get("Entrypoint") or []
            if command is None:
                command = config.get("Cmd") or []
        filled = replace(self, entrypoint=entrypoint, command=command or [])
        test = (config.get("Healthcheck") or {}).get("Test")
        # With nothing started, the image's check would wait for what can never come.
        if ready is None and test and filled.does_work:
            return replace(filled, ready=probe_argv(test))
        return filled

    @property
    def does_work(self) -> bool:
        entrypoint, command = self.entrypoint or [], self.command or []
        return not (is_idle([*entrypoint, *command]) or (is_idle(entrypoint) and is_idle(command)))

    def script(self) -> str | None:
        """For `sh`. It starts the command, and ends once that is ready or has failed."""
        if not self.does_work and list(self.ready or ALWAYS_READY) == ALWAYS_READY:
            return None
        argv = [*(self.entrypoint or []), *(self.command or [])]
        return _START.format(
            command=f"( exec {shlex.join(argv)} )" if self.does_work else ":",
            ready=shlex.join(self.ready or ALWAYS_READY),
            seconds=math.ceil(self.ready_seconds),
        )


def is_idle(argv: Sequence[str]) -> bool:
    """Whether the command does no more than keep a container alive."""
    if not argv:
        return True
    program, *rest = argv
    program = posixpath.basename(program)
    if program in ("sh", "bash") and len(rest) == 2 and rest[0] == "-c":
        return is_idle(rest[1].split())
    return bool(_WAITS.fullmatch(" ".join([program, *rest])))


def probe_argv(test: Sequence[str]) -> list[str]:
    """A health check's `test`, as a program and its arguments."""
    kind, *words = test
    if kind == "NONE":
        return ALWAYS_READY
    if kind not in ("CMD", "CMD-SHELL") or not words:
        raise ValueError(
            "needs a test that is a line, or a list that starts with CMD or CMD-SHELL."
        )
    return words if kind == "CMD" else ["/bin/sh", "-c", *words]
