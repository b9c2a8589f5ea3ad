"""Counts and rates over a group of episodes: a whole run, a family, a persona."""

import collections

from pydantic import BaseModel

from orchestrator._episode.results import Result

from . import statistics
from .exact_sums import ScoreSums, ratio
from .statistics import Tally


class Figures(BaseModel):
    """Counts and rates over a group of episodes."""

    episodes: int
    scored: int
    errors: int
    passed: int
    tasks: int
    """Those with a scored episode."""
    pass_rate: float | None
    pass_rate_ci95: tuple[float, float] | None
    pass_rate_with_errors_as_failures: float | None
    scores: dict[str, float | None]


class Group:
    """Running totals, so that a run of any size is summed without being held in memory."""

    def __init__(self) -> None:
        self.episodes = 0
        self.tasks: dict[str, Tally] = collections.defaultdict(Tally)
        self.repeats: dict[str, Tally] = collections.defaultdict(Tally)
        """As `tasks`, without a sweep's variants, which are not further tries of one problem."""
        self.scores = ScoreSums()

    def add(self, result: Result) -> None:
        self.episodes += 1
        if result.status == "scored":
            statistics.count_trial(self.tasks[result.task_id], bool(result.passed))
            if not result.variant:
                statistics.count_trial(self.repeats[result.task_id], bool(result.passed))
            self.scores.add(result.scores)

    def figures(self) -> Figures:
        scored = sum(task.trials for task in self.tasks.values())
        passed = sum(task.passes for task in self.tasks.values())
        return Figures(
            episodes=self.episodes,
            scored=scored,
            errors=self.episodes - scored,
            passed=passed,
            tasks=len(self.tasks),
            pass_rate=ratio(passed, scored),
            pass_rate_ci95=statistics.pass_interval(self.tasks.values()),
            pass_rate_with_errors_as_failures=ratio(passed, self.episodes),
            scores=self.scores.means(),
        )
