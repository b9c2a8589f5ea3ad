"""What `compare` finds, as `--json` prints it."""

from fractions import Fraction
from typing import Literal

from pydantic import BaseModel, Field

from orchestrator._store.manifest import PackStamp

from .statistics import ALPHA

Verdict = Literal["worse", "better", "no_difference", "incomplete"]


def direction(gains: list[Fraction], p_value: float) -> Verdict:
    if p_value >= ALPHA:
        return "no_difference"
    return "worse" if sum(gains) < 0 else "better"


class ScoredAgain(BaseModel):
    """Why a run's stored scores did not stand, and what its evidence gave instead."""

    because: list[str]
    verdicts_changed: int


class Side(BaseModel):
    """One of the two runs, with its figures over the paired episodes."""

    run_id: str
    folder: str
    pack: PackStamp
    agent: str
    model: str | None
    transcripts_of: str | None = Field(None, exclude_if=lambda agent: agent is None)
    """Whose recorded transcripts it played."""
    planned: int
    scored: int
    pass_rate: float | None
    """The mean over paired tasks. This and all below count only the paired episodes."""
    upper_bound_passes: int
    tokens_per_episode: float | None
    cost_usd_per_episode: float | None
    seconds_per_episode: float | None
    scored_again: ScoredAgain | None = None


class TaskPair(BaseModel):
    """One task's passes in each run, over as many trials."""

    task_id: str
    trials: int
    first_passes: int
    second_passes: int

    @property
    def difference(self) -> Fraction:
        return Fraction(self.second_passes - self.first_passes, self.trials)


class Unpaired(BaseModel):
    """The tasks that count for neither run, by the reason."""

    changed: list[str] = []
    only_in_first: list[str] = []
    only_in_second: list[str] = []
    unscored: list[str] = []
    """Planned in both runs, with no score in one of them."""


class PromptChange(BaseModel):
    """One text that the second run's agent was told otherwise than the first's."""

    of: str
    """`system prompt`, or `tool NAME`."""
    only_for: list[str] = []
    """The paired tasks that it touches, unless that is all of them."""
    diff: list[str]
    """Each line starts with `-`, `+` or a space, or with `…` where some are left out."""


class FigureChange(BaseModel):
    """One figure in each run, over the paired tasks that it covers."""

    verdict: Verdict
    lower_is_better: bool
    paired_tasks: int
    missing: int
    """Pairs of episodes that lack a value on either side."""
    may_be_worse: bool = False
    """It is worse, or would be if each value that only the second run lacks were the worst."""
    first: float | None = None
    second: float | None = None
    difference: float | None = None
    difference_ci95: tuple[float, float] | None = None
    p_value: float | None = None


class Comparison(BaseModel):
    """The verdict on the second run, and all that it rests on."""

    verdict: Verdict
    """`incomplete` where episodes without a score could change the answer."""
    first: Side
    second: Side
    paired_tasks: int
    difference: float | None
    """Second minus first."""
    difference_ci95: tuple[float, float] | None
    p_value: float | None
    detectable_difference: float | None
    regressed: list[TaskPair]
    fixed: list[TaskPair]
    unpaired: Unpaired
    surplus_episodes: int
    """Left out of paired tasks, so that each has as many trials on both sides."""
    new_blocking_violations: dict[str, list[str]]
    """On paired tasks, each rule that only the second run broke, with its episodes."""
    setup_differences: list[str]
    prompt_changes: list[PromptChange] = []
    moved_scores: dict[str, tuple[float, float]] = {}
    """Each score whose mean over the paired episodes differs, with its mean in each run."""
    figures: dict[str, FigureChange] = {}
    """The pack's own, and with an audit `sound.NAME`. One that is worse makes the verdict so."""

    @property
    def worse_figures(self) -> list[str]:
        return [name for name, change in self.figures.items() if change.verdict == "worse"]

    @property
    def exit_code(self) -> int:
        return {"worse": 1, "incomplete": 3}.get(self.verdict, 0)
