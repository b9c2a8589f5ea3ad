"""Collects an episode's activity, and puts each event down to a step."""

from collections.abc import Sequence

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.evidence import TraceLine

from ..accounting import accounted


class ActivityLog:
    """The programs that the agent's processes started, and the connections that they tried."""

    def __init__(self) -> None:
        self._events: list[Activity] | None = None
        self._spans: dict[int, tuple[int, int]] = {}
        self._by_program = False

    @property
    def position(self) -> int:
        """How many events have been recorded so far."""
        return len(self._events or ())

    def played_by_program(self) -> None:
        """From here on, steps come from `asked`, since one command starts every process."""
        self._by_program = True

    def asked(self, step: int, since: int, until: int) -> None:
        """Note the positions at which a model asked for a call, and at which the call was over."""
        self._spans[step] = (since, until)

    def frozen(self, trace: Sequence[TraceLine]) -> list[Activity] | None:
        """None where nothing watched."""
        if self._events is not None and self._by_program:
            return accounted(self._events, trace, self._spans)
        return self._events
