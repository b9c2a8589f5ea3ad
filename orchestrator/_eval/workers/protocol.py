"""What the dispatcher needs from whatever plays episodes."""

from collections.abc import Callable, Iterator
from typing import Protocol

from orchestrator._episode.events import Event
from orchestrator._episode.job import Entry, Job


class Workers(Protocol):
    """Processes on this machine, or the nodes of a cluster."""

    def run(self, job: Job, take: Callable[[int], list[Entry]]) -> Iterator[Event]:
        """Play what `take` hands out, until it gives nothing and nothing is in flight."""

    def stop(self) -> None:
        """Cancel the episodes in flight. Safe in a signal handler."""

    def close(self) -> None: ...
