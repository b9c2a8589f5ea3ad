"""A pack's headline figures: each the mean of one score over some of its tasks."""

import collections
from collections.abc import Mapping

from pydantic import BaseModel

from orchestrator._episode.results import Result
from orchestrator._store.figure_stamps import FigureStamp
from orchestrator._store.manifest import Manifest

from . import statistics
from .exact_sums import ExactSum
from .statistics import Unit


class Headline(BaseModel):
    """One figure of a run, and how far the episodes that gave it no value could move it."""

    score: str | None
    lower_is_better: bool
    value: float | None
    ci95: tuple[float, float] | None
    ci95_same_tasks: tuple[float, float] | None
    """For trying these very tasks again. It is `ci95`, unless their ids share parts."""
    total: float
    counted: int
    """The episodes that have a value. `value` is `total` over this."""
    tasks: int
    errors: int
    nulls: int
    out_of_range: int
    """Episodes whose score is not from 0 to 1. With any, the figure has no value."""
    upper_bound_passes: int
    bounds: tuple[float, float] | None
    """With every error, null and unjudged pass taken as 0, and as 1."""


class FigureReader:
    """Which episodes a figure covers, and what each gives it."""

    def __init__(self, stamp: FigureStamp) -> None:
        self.stamp = stamp
        self._tasks = set(stamp.tasks)

    def covers(self, task_id: str, family: str) -> bool:
        families = self.stamp.families
        return families is None or family in families or task_id in self._tasks

    def value(self, passed: bool | None, scores: Mapping[str, float | None]) -> float | None:
        return passed if self.stamp.score is None else scores.get(self.stamp.score)


class HeadlineTotals:
    """Running totals of one figure. Of a sweep, only the controls pose the pack's own problem."""

    def __init__(self, stamp: FigureStamp) -> None:
        self._reader = FigureReader(stamp)
        self._counts = collections.Counter[str]()
        self._sums = collections.defaultdict[str, ExactSum](ExactSum)
        self._errors = self._nulls = self._out_of_range = self._unjudged = 0

    def add(self, result: Result) -> None:
        if result.variant or not self._reader.covers(result.task_id, result.family):
            return
        value = self._reader.value(result.passed, result.scores)
        if result.status != "scored":
            self._errors += 1
        elif value is None:
            self._nulls += 1
        elif not 0 <= value <= 1:
            self._out_of_range += 1
        else:
            self._counts[result.task_id] += 1
            self._sums[result.task_id].add(value)
            if self._reader.stamp.score is None:
                self._unjudged += bool(result.passed and result.unjudged)

    def headline(self) -> Headline:
        stamp, whole = self._reader.stamp, Unit()
        tasks = {name: Unit(n, self._sums[name].total()) for name, n in self._counts.items()}
        for task in tasks.values():
            whole.add(task)
        sides = _by_part(tasks, stamp.id_separator) if stamp.id_separator else []
        value = interval = by_task = bounds = None
        if whole.count and not self._out_of_range:
            value = float(whole.total / whole.count)
            by_task = statistics.mean_interval(tasks.values())
            interval = statistics.crossed_interval(sides) if sides else by_task
            gaps = self._errors + self._nulls
            least, most = whole.total - self._unjudged, whole.total + gaps
            bounds = float(least / (whole.count + gaps)), float(most / (whole.count + gaps))
        return Headline(
            score=stamp.score,
            lower_is_better=stamp.lower_is_better,
            value=value,
            ci95=interval,
            ci95_same_tasks=by_task,
            total=float(whole.total),
            counted=whole.count,
            tasks=len(tasks),
            errors=self._errors,
            nulls=self._nulls,
            out_of_range=self._out_of_range,
            upper_bound_passes=self._unjudged,
            bounds=bounds,
        )


def headline_totals(manifest: Manifest) -> dict[str, HeadlineTotals]:
    """A pack's figures are of whole episodes."""
    if manifest.fork:
        return {}
    return {name: HeadlineTotals(stamp) for name, stamp in manifest.figures.items()}


def _by_part(tasks: Mapping[str, Unit], separator: str) -> list[list[Unit]]:
    """For each place in an id, the tasks pooled by the part that stands there."""
    parts = {task_id: task_id.split(separator) for task_id in sorted(tasks)}
    if (places := max(map(len, parts.values()), default=1)) == 1:
        return []
    sides = []
    for place in range(places):
        pooled: dict[tuple[str, str], Unit] = collections.defaultdict(Unit)
        for task_id, own in parts.items():
            # A task with no part in this place shares it with none.
            key = ("part", own[place]) if place < len(own) else ("task", task_id)
            pooled[key].add(tasks[task_id])
        sides.append(list(pooled.values()))
    return sides
