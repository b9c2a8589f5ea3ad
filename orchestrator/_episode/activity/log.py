"""Collects an episode's activity, and puts each event down to a step."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.evidence import TraceLine
from orchestrator._sandbox.shell import Command

from .accounting import accounted
from .events import Events

# A call has no step until it ends, and a solver can make several at once.
_cause: ContextVar[int] = ContextVar("cause", default=0)


def watched(command: Command) -> Command:
    """The command as the agent's, and as part of the call that is being made."""
    return dataclasses.replace(command, watched=True, cause=_cause.get())


class ActivityLog:
    """The programs that the agent's processes started, and the connections that they tried."""

    def __init__(self, trace: Sequence[TraceLine]) -> None:
        """`trace` is the episode's own, which grows."""
        self.watching = False
        self.hosts: Mapping[str, Sequence[str]] = {}
        """The names of each address among the task's services."""
        self._trace = trace
        self._events = Events()
        self._calls = 0
        self._steps: dict[int, int] = {}
        self._spans: dict[int, tuple[int, int]] = {}
        self._by_program = False

    @property
    def position(self) -> int:
        """How many events have been recorded so far."""
        return len(self._events.all)

    def reported(self, news: Any) -> None:
        """An event of no call's own is put down to the latest call that has begun."""
        if self.watching:
            self._events.take(news, usual_cause=self._calls)

    @contextlib.contextmanager
    def call(self, *, owns_processes: bool = True) -> Iterator[None]:
        """Goes around a call that runs commands, and whose last act is to trace itself.

        A call that only talks to a server owns no processes, though it may have started the server.
        """
        self._calls = number = self._calls + 1
        token = _cause.set(number if owns_processes else 0)
        try:
            yield
        finally:
            _cause.reset(token)
            self._steps[number] = len(self._trace)

    def played_by_program(self) -> None:
        """From here on, steps come from `asked`, since one command starts every process."""
        self._by_program = True

    def asked(self, step: int, since: int, until: int) -> None:
        """Note the positions at which a model asked for a call, and at which the call was over."""
        self._spans[step] = (since, until)

    def frozen(self, *, world_lost: bool) -> list[Activity] | None:
        """None where nothing watched."""
        if not self.watching:
            return None
        if world_lost:
            self._events.lose_what_was_in_flight()
        activity = [event.whole(self._steps.get(event.cause)) for event in self._events.all]
        activity = list(map(self._named, activity))
        if self._by_program:
            return accounted(activity, self._trace, self._spans)
        return activity

    def _named(self, event: Activity) -> Activity:
        if names := self.hosts.get(event.address):
            return event.model_copy(update={"host": names[0]})
        return event
