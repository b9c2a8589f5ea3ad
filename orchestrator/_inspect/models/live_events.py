"""Tells the live view of an episode's model calls as they happen."""

import contextlib
from contextvars import ContextVar

from orchestrator._episode.events import Replied, RequestFailed
from orchestrator._episode.runner import EpisodeRunner

from .relayed import current_relayed

_LONGEST_DETAIL = 300
_runner: ContextVar[EpisodeRunner | None] = ContextVar("runner", default=None)


def report_calls(runner: EpisodeRunner) -> None:
    """The model calls that the current task makes from now on are this episode's."""
    _runner.set(runner)


def request_failed(detail: str) -> None:
    if relayed := current_relayed.get():
        relayed.outage = detail
    if runner := _runner.get():
        # Raised inside a model call, a fault of ours would pass for the provider's or the agent's.
        with contextlib.suppress(Exception):
            masked = runner.masker.for_remarks().text(detail)[:_LONGEST_DETAIL]
            runner.emit(RequestFailed(episode_id=runner.entry.episode_id, detail=masked))


def replied() -> None:
    if runner := _runner.get():
        with contextlib.suppress(Exception):
            runner.emit(Replied(episode_id=runner.entry.episode_id, usage=runner.usage()))
