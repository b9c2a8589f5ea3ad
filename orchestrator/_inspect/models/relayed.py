"""What the layers below Inspect need to know of a program's request, and can tell of it."""

import dataclasses
import time
from contextvars import ContextVar


@dataclasses.dataclass
class RelayedCall:
    """One request of a program's, over all its attempts."""

    began: float = dataclasses.field(default_factory=time.time)
    ended: float | None = None
    outage: str | None = None
    """What the provider last did in place of answering."""
    retries_strays: bool = False
    """A program can bring about a 404 at will, so the clock must not stop for a back-off."""


current_relayed: ContextVar[RelayedCall | None] = ContextVar("relayed", default=None)
