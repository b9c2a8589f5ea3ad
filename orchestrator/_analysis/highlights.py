"""What the views say of a run's results, beyond its summary."""

import collections
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from orchestrator._episode.results import Result


class Example(BaseModel):
    """An episode that is worth opening."""

    episode_id: str
    is_error: bool
    passed: bool


class Highlights(BaseModel):
    """Counts of episodes, and the one to open first."""

    failures: int
    any_call: bool
    activity_statuses: dict[str, int]
    unasked_activity: dict[int, int]
    """By how many programs and connections they had that no request accounts for."""
    removed_from_requests: dict[str, int]
    took_over: dict[str, int]
    """Forks, by how the agent did."""
    first_to_open: Example | None
    """An error, or else a failure, or else a pass."""

    @property
    def usually_unasked(self) -> int:
        """The lower median."""
        left = (sum(self.unasked_activity.values()) + 1) // 2
        for count, episodes in sorted(self.unasked_activity.items()):
            left -= episodes
            if left <= 0:
                return count
        return 0


class HighlightTotals:
    """Running totals, which can share a pass over the results with the summary's."""

    def __init__(self) -> None:
        self._failures, self._any_call = 0, False
        self._statuses, self._removed, self._ways = (collections.Counter[str]() for _ in range(3))
        self._unasked = collections.Counter[int]()
        self._first: tuple[bool, bool, int, str] | None = None

    def add(self, result: Result) -> None:
        self._failures += result.passed is False
        self._any_call |= bool(result.steps)
        self._unasked[result.unasked_activity] += 1
        if result.activity_status:
            self._statuses[result.activity_status] += 1
        for name in result.removed_from_requests:
            self._removed[name] += 1
        if result.fork and result.fork.took_over:
            self._ways[result.fork.took_over] += 1
        rank = result.status != "error", bool(result.passed), result.trial, result.episode_id
        if self._first is None or rank < self._first:
            self._first = rank

    def adding(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            self.add(result)
            yield result

    def highlights(self) -> Highlights:
        example = None
        if self._first:
            is_scored, passed, _, episode_id = self._first
            example = Example(episode_id=episode_id, is_error=not is_scored, passed=passed)
        return Highlights(
            failures=self._failures,
            any_call=self._any_call,
            activity_statuses=self._statuses,
            unasked_activity=self._unasked,
            removed_from_requests=self._removed,
            took_over=self._ways,
            first_to_open=example,
        )
