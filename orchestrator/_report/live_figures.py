"""The figures of a run that is still going, kept up from its events."""

import collections
import re
from dataclasses import dataclass, field

from orchestrator._episode.events import (
    Event,
    Finished,
    Replied,
    RequestFailed,
    Retrying,
    Started,
    Traced,
)
from orchestrator._episode.players import OURS
from orchestrator._episode.results import Result, Usages
from orchestrator._episode.stops import Stop
from orchestrator._store.reader import RunFolder
from orchestrator._store.spending import Payment, Spent

_FAILURES_KEPT = 3
_NEARLY_DONE = 0.9
"""As much as a running episode is taken to have done, however long it has run."""
_RATE_LIMIT = re.compile(r"\b429\b|rate.?limit|throttl|too many requests|resource.exhausted", re.I)
_PLAIN_ENDINGS = (Stop.TERMINAL_TOOL, Stop.FINAL_ANSWER, Stop.USER_ENDED)


@dataclass(frozen=True)
class Failure:
    """An episode that failed or had an error, and why."""

    episode_id: str
    is_error: bool
    cause: str


@dataclass
class _Running:
    """An episode in flight."""

    since: float
    usage: Usages = field(default_factory=dict)
    is_waiting: bool = False
    """Whether the last that was heard of it is a fault."""


class LiveFigures:
    """Counts what the folder already holds, and then each event. Times are in seconds."""

    def __init__(self, run: RunFolder, to_play: int) -> None:
        self.passed = self.failed = self.errors = self.calls = 0
        self.is_upper_bound = False
        self.request_retries = self.episode_retries = self.rate_limits = 0
        self.latest_fault = ""
        self.failures: collections.deque[Failure] = collections.deque(maxlen=_FAILURES_KEPT)
        self.spent = Spent.so_far(run.path)
        self._agent_is_ours = run.manifest.agent in OURS
        self._running: dict[str, _Running] = {}
        self._first_start: float | None = None
        self._played, self._seconds_played = 0, 0.0
        for result in run.readable_results():
            self._count(result, {})
        self.total = self.done + to_play

    @property
    def done(self) -> int:
        return self.passed + self.failed + self.errors

    @property
    def pass_rate(self) -> float | None:
        scored = self.passed + self.failed
        return self.passed / scored if scored else None

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def waiting(self) -> int:
        return sum(episode.is_waiting for episode in self._running.values())

    def add(self, event: Event, now: float) -> None:
        match event:
            case Started():
                self._episode(event.episode_id, now).is_waiting = False
            case Traced():
                self._episode(event.episode_id, now).is_waiting = False
                self.calls += 1
            case Replied():
                self._episode(event.episode_id, now).is_waiting = False
                self._pay(event.episode_id, event.usage)
            case RequestFailed():
                self.request_retries += 1
                self._note_fault(self._episode(event.episode_id, now), event.detail)
            case Retrying():
                self.episode_retries += 1
                episode = self._episode(event.episode_id, now)
                # If it is waiting, this fault has been counted as its last request's.
                if not episode.is_waiting:
                    self._note_fault(episode, f"{event.stop_reason}: {event.detail}")
                self._pay(event.episode_id, event.usage)
            case Finished(result=result, stored_evidence=stored):
                self._played += 1
                self._seconds_played += now - self._episode(result.episode_id, now).since
                self._pay(result.episode_id, result.usage)
                del self._running[result.episode_id]
                scores = stored.scores if stored else {}
                self._count(result, {name: score.why for name, score in scores.items()})

    def seconds_left(self, now: float) -> float | None:
        """By this command's own pace. None until it has one, or while nothing can go on."""
        if self._first_start is None or not self._seconds_played:
            return None
        if self._running and self.waiting == self.running:
            return None
        mean = self._seconds_played / self._played
        shares = [min((now - one.since) / mean, _NEARLY_DONE) for one in self._running.values()]
        to_do = self.total - self.done - sum(shares)
        at_this_pace = to_do * (now - self._first_start) / (self._played + sum(shares))
        # The last episodes leave slots idle, and are no quicker for it.
        if self.done + self.running < self.total:
            return max(at_this_pace, mean)
        return max(at_this_pace, mean * (1 - min(shares, default=1)))

    def _episode(self, episode_id: str, now: float) -> _Running:
        if self._first_start is None:
            self._first_start = now
        return self._running.setdefault(episode_id, _Running(now))

    def _note_fault(self, episode: _Running, detail: str) -> None:
        episode.is_waiting, self.latest_fault = True, detail
        self.rate_limits += bool(_RATE_LIMIT.search(detail))

    def _pay(self, episode_id: str, so_far: Usages) -> None:
        episode = self._running[episode_id]
        self.spent.add(Payment.between(episode_id, episode.usage, so_far))
        episode.usage = so_far

    def _count(self, result: Result, reasons: dict[str, str]) -> None:
        if result.status == "error":
            self.errors += 1
            cause = f"{result.stop_reason}: {result.detail}"
            self.failures.append(Failure(result.episode_id, True, cause))
            return
        if not self._agent_is_ours and not result.tokens and result.cost_usd is None:
            self.spent.unpriced.add("agent")  # It may well have spent what it did not report.
        if result.passed:
            self.passed += 1
            self.is_upper_bound |= bool(result.unjudged)
        else:
            self.failed += 1
            self.failures.append(Failure(result.episode_id, False, _cause(result, reasons)))


def _cause(result: Result, reasons: dict[str, str]) -> str:
    """What cut the agent short, if anything did, and otherwise the checks that it failed."""
    checks = ", ".join(result.failed_checks)
    if result.stop_reason not in _PLAIN_ENDINGS or not checks:
        return f"{result.stop_reason}: {result.detail or checks}"
    if why := reasons.get(result.failed_checks[0]):
        return f"{checks}: {why}"
    return checks
