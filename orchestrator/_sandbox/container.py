"""What an episode needs from the container in which its world runs."""

import enum
from collections.abc import Mapping, Sequence, Set
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from orchestrate_scorers.workspace import Files
from orchestrator._errors import EngineError, OrchestrateError
from orchestrator._packs.format.sandbox import Sandbox

from .channel import Channel
from .gateway import Gateway
from .shell import Shell

_LAST_OUTPUT_BYTES = 1200


class ExitCause(enum.Enum):
    """Why a container's channel closed, as words that follow "the container"."""

    OUT_OF_MEMORY = "ran out of memory"
    HOST_OUT_OF_MEMORY = "was killed by a host that ran out of memory"
    CRASHED = "crashed"
    ALIVE = "stopped answering"
    KILLED = "was killed from outside"
    UNKNOWN = "was lost"


class HostOutOfMemory(OrchestrateError):
    """The kernel killed a process in a container that had kept within its own limit."""

    def __init__(self) -> None:
        super().__init__(
            "The engine's host ran out of memory, and killed a process in a container that was "
            "within its own limit. Lower --parallel or memory_mb, or give the host more memory."
        )


class ServiceFailed(EngineError):
    """One of a task's services did not come up, or did not stay up."""

    def __init__(self, name: str, what: str, log: bytes = b"") -> None:
        last = last_lines(log, _LAST_OUTPUT_BYTES).decode(errors="replace").strip()
        output = f"Its last output:\n{last}" if last else "It printed nothing."
        super().__init__(f"The service {name} {what}. {output}")


class ServiceNotReady(ServiceFailed):
    """A service has had all of its `ready_seconds`."""


def last_lines(log: bytes, most: int) -> bytes:
    """Cut between words, since masking would not know half of a secret."""
    if len(log) <= most:
        return log
    end = log[-most:]
    return end.partition(b"\n")[2] or end.partition(b" ")[2]


@dataclass(frozen=True)
class ServiceState:
    """What has become of a service."""

    log: bytes
    """The end of its output."""
    ended: str | None = None
    """How, as words that follow "the service". None while it runs, or if it was meant to end."""
    from_outside: bool = False
    """It was ended through the engine, which no agent can reach."""


class Services(Protocol):
    """The services that run beside one container."""

    @property
    def inner_hosts(self) -> Mapping[str, Sequence[str]]:
        """The names of each address that the container reaches, and that leads no further."""

    @property
    def exited(self) -> Set[str]:
        """The services that are known to have exited by now."""

    async def require_running(self) -> None:
        """Raises `ServiceFailed`."""

    async def states(self) -> dict[str, ServiceState]: ...

    async def pause(self) -> None: ...

    async def resume(self) -> None: ...

    def launch_beside(self, sandbox: Sandbox) -> AbstractAsyncContextManager["ShellContainer"]:
        """A fresh container that reaches these services, and has none of its own."""


class Container(Protocol):
    """A running world, reached by its channel."""

    ends_with_a_process: bool
    """One process past the memory limit ends all of it, as under gVisor."""

    @property
    def channel(self) -> Channel: ...

    @property
    def gateway(self) -> Gateway | None:
        """Where code runs in it and any host is allowed."""

    async def exit_cause(self) -> tuple[ExitCause, str]:
        """Why the channel closed, and the last of what the world wrote to stderr."""


class ShellContainer(Container, Protocol):
    """A container that also runs commands, and whose files can be read from outside."""

    shell: Shell
    engine_shell: Shell
    """Slower than `shell`, but it does not rely on the world's process."""
    image_user: str
    bare: bool
    """There is no world: the channel answers nothing, and only closes with the container."""

    @property
    def services(self) -> Services | None: ...

    async def pause(self) -> None:
        """Stop every process, so that the files stand still."""

    async def resume(self) -> None: ...

    async def capture(self, path: str, most_bytes: int) -> Files:
        """Read files without following links. Raises `ArchiveTooLarge` past the cap."""
