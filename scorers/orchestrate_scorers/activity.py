"""What the agent's processes really did, as the kernel told of it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Activity(BaseModel):
    """A program started, a connection or datagram tried, or the point at which a flood was cut."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["exec", "connect", "capped"]
    pid: int
    parents: tuple[int, ...] = ()
    """The process's ancestors at that moment, nearest first."""
    step: int | None = None
    """The trace's step that caused it, or else the one during which it happened."""
    asked: bool = True
    """False where no request of the model's accounts for it."""

    argv: tuple[str, ...] = ()
    path: str = ""
    """The file that was started."""
    cwd: str = ""

    address: str = ""
    port: int | None = None
    protocol: Literal["tcp", "udp", "unix", "other"] | None = None
    host: str = ""
    """The name that the sink gave this address for."""
    sent: str | None = None
    """What the sink was sent. None where it did not answer, so that no bytes were seen."""

    cut: bool = False
    """Whether `argv` or `sent` is only part of what there was, or could not be read."""
    dropped: dict[str, int] = {}
    """Of a `capped` line: how many of each kind are not recorded."""
