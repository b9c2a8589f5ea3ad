"""Sends the host a trace line for each request, and says when they have reached their limit."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_TRACED_BYTES = 16 * 2**20


class RequestLog:
    """Counts and traces an episode's requests and failed lookups."""

    def __init__(self, most_requests: int, send: Callable[[dict[str, Any]], None]) -> None:
        self._most, self._send = most_requests, send
        self._requests = self._bytes = 0
        self._stopped = False

    @property
    def spent(self) -> bool:
        return self._requests >= self._most or self._bytes >= MAX_TRACED_BYTES

    def trace(self, via: str, tool: str, args: dict[str, Any], outcome: dict[str, Any]) -> None:
        """The first request past the limit is the last to be traced, and stops the episode."""
        if self._stopped:
            return
        call = {"via": via, "tool": tool, "actor": "agent", "args": args, **outcome}
        event: dict[str, Any] = {"call": call}
        if self.spent:
            self._stopped = True
            event["limit"] = f"after {self._requests:,} requests, traced in {self._bytes:,} bytes"
        self._requests += 1
        self._bytes += len(json.dumps(call))
        self._send(event)
