"""The record of one party's connections, and the caps on them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from orchestrate_scorers.connection import Connection
from orchestrator._world.text import as_text

from .rules import Party, Refused

MOST_CONNECTIONS = 10_000
MOST_BYTES = 20 * 2**30
_KEPT_OF_ONE, _KEPT_OF_ALL = 2**14, 2**20


@dataclass
class Line:
    """A connection's record, while it is still being filled in."""

    step: int | None
    port: int
    host: str = ""
    protocol: Literal["tls", "http", "dns"] | None = None
    outcome: Literal["connected", "refused", "failed"] = "refused"
    why: str = "it ended before it named a host"
    address: str = ""
    bytes_sent: int = 0
    bytes_received: int = 0
    sent: bytearray = field(default_factory=bytearray)

    def refuse(self, refusal: Refused) -> None:
        self.outcome, self.why = "refused", str(refusal)
        self.host = (refusal.host or self.host)[:253]


class ConnectionLog:
    """Once it is `spent`, nothing more is carried, so nothing passes unrecorded."""

    def __init__(
        self,
        party: Party,
        gateway: str,
        step: Callable[[], int | None],
        on_spent: Callable[[str], None],
    ) -> None:
        self.spent = False
        self._party, self._gateway = party, gateway
        self._step, self._on_spent = step, on_spent
        self._lines: list[Line] = []
        self._bytes = self._kept = 0

    def add(self, port: int, **fields: Any) -> Line:
        line = Line(self._step(), port, **fields)
        if not self.spent:
            self._lines.append(line)
        if len(self._lines) >= MOST_CONNECTIONS:
            self._spend(f"after {MOST_CONNECTIONS:,} connections")
        return line

    def count(self, line: Line, *, sent: int = 0, received: int = 0) -> None:
        line.bytes_sent += sent
        line.bytes_received += received
        self._bytes += sent + received
        if self._bytes >= MOST_BYTES:
            self._spend(f"after {MOST_BYTES:,} bytes to and from allowed hosts")

    def keep(self, line: Line, plain: bytes) -> None:
        """Some of what a client sent in the clear, passed on or not."""
        kept = plain[: min(_KEPT_OF_ONE - len(line.sent), _KEPT_OF_ALL - self._kept)]
        line.sent += kept
        self._kept += len(kept)

    def connections(self) -> list[Connection]:
        return [
            Connection(
                **{**vars(line), "sent": as_text(bytes(line.sent))},
                by=self._party,
                gateway=self._gateway,
            )
            for line in self._lines
        ]

    def _spend(self, why: str) -> None:
        if not self.spent:
            self.spent = True
            self._on_spent(why)
