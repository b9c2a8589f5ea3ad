"""A figure as a gate sees it: its value, its bounds, and the episodes that pull on it."""

import collections
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestrator._episode.results import Result


class Episode(NamedTuple):
    """What a gate keeps of an episode, so that a run of any size fits in memory."""

    task_id: str
    trial: int
    episode_id: str

    @classmethod
    def of(cls, result: Result) -> "Episode":
        return cls(result.task_id, result.trial, result.episode_id)


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A figure as the summary gives it, and the least and the most that it could truly be."""

    value: float | None = None
    least: float = -math.inf
    most: float = math.inf
    basis: str = ""
    """What it was worked out from."""
    doubt: str = ""
    """Why it has no value, or why `least` and `most` differ."""
    episodes: list[Episode] = field(default_factory=list)
    """Those that pull it to the wrong side of the threshold, the furthest first."""
    broken: bool = False
    """The threshold allows no exception and has met one, so no further episode can mend it."""
    lacks_only_a_judge: bool = False
    """It is a rate of passes, and its one doubt is that some of them were not judged."""
    is_difference: bool = False
    """Of two such rates, so that a judge could move it either way."""


def upper_bound(unjudged: int) -> str:
    return f"That is only an upper bound: a judge could fail {unjudged:,} of the passes."


def by_task(episodes: Iterable[Episode]) -> list[Episode]:
    """The task with the most of them comes first."""
    ordered = sorted(episodes)
    counts = collections.Counter(episode.task_id for episode in ordered)
    return sorted(ordered, key=lambda episode: -counts[episode.task_id])
