"""What an episode needs from the place where its world runs."""

import enum
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from orchestrator._packs.format.sandbox import Sandbox

from .channel import Channel


class ExitCause(enum.Enum):
    OUT_OF_MEMORY = "ran out of memory"
    CRASHED = "crashed"
    ALIVE = "stopped answering"
    KILLED = "was killed from outside"
    UNKNOWN = "was lost"


class Container(Protocol):
    @property
    def channel(self) -> Channel: ...

    async def exit_cause(self) -> tuple[ExitCause, str]:
        """Why the channel closed, and the last of what the world wrote to stderr."""


class Runtime(Protocol):
    def launch(self, sandbox: Sandbox) -> AbstractAsyncContextManager[Container]:
        """A fresh container, gone when the block ends."""

    def close(self) -> None: ...
