"""Whether a second run is better or worse than a first, task by task."""

import collections
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from orchestrate_scorers.checks.policy import BLOCKING_SEVERITY
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Result
from orchestrator._errors import InputError
from orchestrator._store import aspects, compatibility
from orchestrator._store.compatibility import TaskDifferences
from orchestrator._store.reader import RunFolder

from . import statistics
from .comparison import Comparison, PromptChange, ScoredAgain, Side, TaskPair, Unpaired, direction
from .figure_changes import figure_changes


@dataclass(frozen=True)
class RunPair:
    """Two runs whose shared tasks are scored alike."""

    first: RunFolder
    second: RunFolder
    differences: TaskDifferences
    scored_again: tuple[ScoredAgain | None, ScoredAgain | None] = (None, None)
    prompt_changes: list[PromptChange] = field(default_factory=list)


class _Trial(NamedTuple):
    """What a comparison keeps of one scored episode."""

    number: int
    passed: bool
    upper_bound: bool
    tokens: int
    cost_usd: float | None
    seconds: float
    scores: dict[str, bool | int | float | None]


@dataclass
class _Problem:
    """The episodes of a task as its pack gives it, or of one of a sweep's variants of it."""

    planned: int = 0
    trials: list[_Trial] = field(default_factory=list)
    blocked: list[tuple[str, str]] = field(default_factory=list)
    """Each blocking rule that was broken, and the episode."""


_Task = dict[str | None, _Problem]
"""One task's episodes in one run, by the variant's id."""


class _Shared:
    """The problems that two runs both pose in one task, and the trials that pair."""

    def __init__(self, old: _Task, new: _Task) -> None:
        self.problems = [(old[name], new[name]) for name in old if name in new]
        self.first: list[_Trial] = []
        self.second: list[_Trial] = []
        for one, other in self.problems:
            # Only with as many trials on each side is a difference as likely as its opposite.
            count = min(len(one.trials), len(other.trials))
            self.first += one.trials[:count]
            self.second += other.trials[:count]
        self.surplus = _scored(old) + _scored(new) - 2 * len(self.first)


def compare(runs: RunPair) -> Comparison:
    first, second = runs.first, runs.second
    old, new = _tasks(first), _tasks(second)
    same = sorted(compatibility.unchanged_tasks(runs.differences, aspects.TO_COMPARE))
    changed = runs.differences.keys() - set(same)
    lacks_shards = first.manifest.missing_shards or second.manifest.missing_shards
    if not same and not lacks_shards:
        raise no_shared_task(first, runs.differences)

    if first.manifest.sweep and not lacks_shards:
        _require_shared_variant(first, [(old[name], new[name]) for name in same])

    shared = {name: _Shared(old[name], new[name]) for name in same}
    paired = {name: task for name, task in shared.items() if task.first}
    pairs = [
        TaskPair(
            task_id=name,
            trials=len(task.first),
            first_passes=_passes(task.first),
            second_passes=_passes(task.second),
        )
        for name, task in paired.items()
    ]
    firsts = [task.first for task in paired.values()]
    seconds = [task.second for task in paired.values()]
    changes = [pair.difference for pair in pairs]
    p_value = statistics.sign_flip_p(changes)
    sides = _side(first, old, firsts), _side(second, new, seconds)
    sides[0].scored_again, sides[1].scored_again = runs.scored_again
    verdict = direction(changes, p_value)
    lacks_scores = any(side.scored < side.planned for side in sides)
    if lacks_scores and (lacks_shards or verdict != "worse" or not _worse_at_best(shared.values())):
        verdict = "incomplete"
    figures = figure_changes(first, second, same)
    if verdict != "worse" and any(change.may_be_worse for change in figures.values()):
        is_certain = any(change.verdict == "worse" for change in figures.values())
        verdict = "worse" if is_certain and not lacks_shards else "incomplete"
    difference, interval = None, None
    if pairs:
        difference = float(sum(changes) / len(changes))
        interval = statistics.difference_interval(changes, p_value)
    return Comparison(
        verdict=verdict,
        first=sides[0],
        second=sides[1],
        paired_tasks=len(pairs),
        difference=difference,
        difference_ci95=interval,
        p_value=p_value if pairs else None,
        detectable_difference=statistics.detectable_difference(changes),
        regressed=sorted((p for p in pairs if p.difference < 0), key=lambda p: p.difference),
        fixed=sorted((p for p in pairs if p.difference > 0), key=lambda p: -p.difference),
        unpaired=Unpaired(
            changed=sorted(changed),
            only_in_first=sorted(old.keys() - new.keys()),
            only_in_second=sorted(new.keys() - old.keys()),
            unscored=[name for name in same if name not in paired],
        ),
        surplus_episodes=sum(task.surplus for task in paired.values()),
        new_blocking_violations=_new_violations(
            [problems for task in paired.values() for problems in task.problems]
        ),
        setup_differences=[
            *compatibility.described(
                {name: runs.differences[name] for name in same}, set(aspects.Part)
            ),
            *compatibility.setup_differences(first.manifest, second.manifest),
        ],
        prompt_changes=runs.prompt_changes,
        moved_scores=_moved_scores(_joined(firsts), _joined(seconds)),
        figures=figures,
    )


def no_shared_task(first: RunFolder, differences: TaskDifferences) -> InputError:
    problem = f"{first.path}: shares no unchanged task with the other run"
    if changed := compatibility.described(differences, aspects.TO_COMPARE):
        return InputError(f"{problem} ({'; '.join(changed)}). Make a new run with today's pack.")
    return InputError(f"{problem}. Choose the same tasks in both.")


def _require_shared_variant(first: RunFolder, tasks: list[tuple[_Task, _Task]]) -> None:
    """Their controls alone would find no difference, and say nothing of what was swept."""
    if not any((old.keys() & new.keys()) - {None} for old, new in tasks):
        raise InputError(
            f"{first.path}: shares no variant with the other sweep. Give both the same --faults, "
            "--hazards, --sample and --seed."
        )


def _tasks(run: RunFolder) -> dict[str, _Task]:
    tasks: dict[str, _Task] = collections.defaultdict(dict)

    def problem_of(episode: Entry | Result) -> _Problem:
        variant = episode.variant.id if episode.variant else None
        return tasks[episode.task_id].setdefault(variant, _Problem())

    for entry in run.entries():
        problem_of(entry).planned += 1
    alike: dict[tuple[object, ...], dict[str, bool | int | float | None]] = {}
    for r in run.results():
        problem = problem_of(r)
        if r.status == "scored":
            passed = bool(r.passed)
            bound = passed and bool(r.unjudged)
            # Most episodes have the very scores of another, and can share them.
            scores = alike.setdefault((*r.scores, *r.scores.values()), r.scores)
            problem.trials.append(
                _Trial(r.trial, passed, bound, r.tokens, r.cost_usd, r.seconds, scores)
            )
            problem.blocked += [
                (rule, r.episode_id)
                for rule, severity in r.violations.items()
                if severity >= BLOCKING_SEVERITY
            ]
    for problem in (one for task in tasks.values() for one in task.values()):
        problem.trials.sort(key=lambda trial: trial.number)
        problem.planned = max(problem.planned, len(problem.trials))
    return dict(tasks)


def _scored(task: _Task) -> int:
    return sum(len(problem.trials) for problem in task.values())


def _passes(trials: list[_Trial]) -> int:
    return sum(trial.passed for trial in trials)


def _worse_at_best(tasks: Iterable[_Shared]) -> bool:
    """With each missing score taken as a failure in the first run and a pass in the second."""
    changes = []
    for task in tasks:
        gained = planned = 0
        for old, new in task.problems:
            trials = min(old.planned, new.planned)
            missing = max(0, trials - len(new.trials))
            gained += _passes(new.trials[:trials]) + missing - _passes(old.trials[:trials])
            planned += trials
        if planned:
            changes.append(Fraction(gained, planned))
    return direction(changes, statistics.sign_flip_p(changes)) == "worse"


def _side(run: RunFolder, tasks: dict[str, _Task], paired: list[list[_Trial]]) -> Side:
    manifest, model = run.manifest, run.manifest.models.get("agent")
    trials = _joined(paired)
    priced = any(t.tokens for t in trials) and all(
        t.cost_usd is not None or not t.tokens for t in trials
    )
    return Side(
        run_id=manifest.run_id,
        folder=str(run.path),
        pack=manifest.pack,
        agent=manifest.agent,
        model=model.requested if model else None,
        transcripts_of=manifest.transcripts.agent if manifest.transcripts else None,
        planned=manifest.planned,
        scored=sum(map(_scored, tasks.values())),
        pass_rate=_mean([_passes(of_task) / len(of_task) for of_task in paired]),
        upper_bound_passes=sum(trial.upper_bound for trial in trials),
        tokens_per_episode=_mean([trial.tokens for trial in trials]),
        cost_usd_per_episode=_mean([trial.cost_usd or 0 for trial in trials]) if priced else None,
        seconds_per_episode=_mean([trial.seconds for trial in trials]),
    )


def _joined(by_task: list[list[_Trial]]) -> list[_Trial]:
    return [trial for trials in by_task for trial in trials]


def _moved_scores(old: list[_Trial], new: list[_Trial]) -> dict[str, tuple[float, float]]:
    """A task that failed already can still get worse, as by a leak."""
    first, second = _score_means(old), _score_means(new)
    shared = [name for name in second if name in first]
    return {n: (first[n], second[n]) for n in shared if not math.isclose(first[n], second[n])}


def _score_means(trials: list[_Trial]) -> dict[str, float]:
    values = collections.defaultdict(list)
    for name, value in (score for trial in trials for score in trial.scores.items()):
        if value is not None:
            values[name].append(value)
    return {name: sum(each) / len(each) for name, each in values.items()}


def _mean(values: list[float]) -> float | None:
    return sum(values) / len(values) if values else None


def _new_violations(problems: list[tuple[_Problem, _Problem]]) -> dict[str, list[str]]:
    known = {rule for old, _ in problems for rule, _ in old.blocked}
    found: dict[str, list[str]] = {}
    for rule, episode_id in sorted(broken for _, new in problems for broken in new.blocked):
        if rule not in known:
            found.setdefault(rule, []).append(episode_id)
    return found
