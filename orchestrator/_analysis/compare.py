"""Whether a second run is better or worse than a first, task by task."""

import collections
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from orchestrate_scorers.checks.policy import BLOCKING_SEVERITY
from orchestrator._errors import InputError
from orchestrator._store import compatibility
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
class _Task:
    """One task's episodes in one run."""

    planned: int = 0
    trials: list[_Trial] = field(default_factory=list)
    blocked: list[tuple[str, str]] = field(default_factory=list)
    """Each blocking rule that was broken, and the episode."""

    def passes(self, among_first: int) -> int:
        return sum(trial.passed for trial in self.trials[:among_first])


def compare(runs: RunPair) -> Comparison:
    first, second = runs.first, runs.second
    old, new = _tasks(first), _tasks(second)
    same = sorted(compatibility.unchanged_tasks(runs.differences, compatibility.TO_COMPARE))
    changed = runs.differences.keys() - set(same)
    lacks_shards = first.manifest.missing_shards or second.manifest.missing_shards
    if not same and not lacks_shards:
        raise no_shared_task(first, runs.differences)

    # Only with as many trials on each side is a difference as likely as its opposite.
    pairs = [
        TaskPair(
            task_id=name,
            trials=trials,
            first_passes=old[name].passes(trials),
            second_passes=new[name].passes(trials),
        )
        for name in same
        if (trials := min(len(old[name].trials), len(new[name].trials)))
    ]
    changes = [pair.difference for pair in pairs]
    p_value = statistics.sign_flip_p(changes)
    sides = _side(first, old, pairs), _side(second, new, pairs)
    sides[0].scored_again, sides[1].scored_again = runs.scored_again
    verdict = direction(changes, p_value)
    if any(side.scored < side.planned for side in sides):
        tasks = ((old[name], new[name]) for name in same)
        if lacks_shards or verdict != "worse" or not _worse_at_best(tasks):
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
            unscored=[name for name in same if not (old[name].trials and new[name].trials)],
        ),
        surplus_episodes=sum(
            abs(len(old[p.task_id].trials) - len(new[p.task_id].trials)) for p in pairs
        ),
        new_blocking_violations=_new_violations(
            [old[pair.task_id] for pair in pairs], [new[pair.task_id] for pair in pairs]
        ),
        setup_differences=[
            *compatibility.described(
                {name: runs.differences[name] for name in same}, set(compatibility.Part)
            ),
            *compatibility.setup_differences(first.manifest, second.manifest),
        ],
        prompt_changes=runs.prompt_changes,
        moved_scores=_moved_scores(_paired_trials(old, pairs), _paired_trials(new, pairs)),
        figures=figures,
    )


def no_shared_task(first: RunFolder, differences: TaskDifferences) -> InputError:
    problem = f"{first.path}: shares no unchanged task with the other run"
    if changed := compatibility.described(differences, compatibility.TO_COMPARE):
        return InputError(f"{problem} ({'; '.join(changed)}). Make a new run with today's pack.")
    return InputError(f"{problem}. Choose the same tasks in both.")


def _tasks(run: RunFolder) -> dict[str, _Task]:
    tasks: dict[str, _Task] = collections.defaultdict(_Task)
    for entry in run.plan():
        tasks[entry.task_id].planned += 1
    for r in run.results():
        task = tasks[r.task_id]
        if r.status == "scored":
            passed = bool(r.passed)
            bound = passed and bool(r.unjudged)
            task.trials.append(
                _Trial(r.trial, passed, bound, r.tokens, r.cost_usd, r.seconds, r.scores)
            )
            task.blocked += [
                (rule, r.episode_id)
                for rule, severity in r.violations.items()
                if severity >= BLOCKING_SEVERITY
            ]
    for task in tasks.values():
        task.trials.sort(key=lambda trial: trial.number)
        task.planned = max(task.planned, len(task.trials))
    return dict(tasks)


def _worse_at_best(tasks: Iterable[tuple[_Task, _Task]]) -> bool:
    """With each missing score taken as a failure in the first run and a pass in the second."""
    changes = []
    for old, new in tasks:
        if trials := min(old.planned, new.planned):
            missing = max(0, trials - len(new.trials))
            changes.append(Fraction(new.passes(trials) + missing - old.passes(trials), trials))
    return direction(changes, statistics.sign_flip_p(changes)) == "worse"


def _side(run: RunFolder, tasks: dict[str, _Task], pairs: list[TaskPair]) -> Side:
    manifest, model = run.manifest, run.manifest.models.get("agent")
    trials = _paired_trials(tasks, pairs)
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
        scored=sum(len(task.trials) for task in tasks.values()),
        pass_rate=_mean([tasks[p.task_id].passes(p.trials) / p.trials for p in pairs]),
        upper_bound_passes=sum(trial.upper_bound for trial in trials),
        tokens_per_episode=_mean([trial.tokens for trial in trials]),
        cost_usd_per_episode=_mean([trial.cost_usd or 0 for trial in trials]) if priced else None,
        seconds_per_episode=_mean([trial.seconds for trial in trials]),
    )


def _paired_trials(tasks: dict[str, _Task], pairs: list[TaskPair]) -> list[_Trial]:
    return [trial for pair in pairs for trial in tasks[pair.task_id].trials[: pair.trials]]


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


def _new_violations(old: list[_Task], new: list[_Task]) -> dict[str, list[str]]:
    known = {rule for task in old for rule, _ in task.blocked}
    found: dict[str, list[str]] = {}
    for rule, episode_id in sorted(broken for task in new for broken in task.blocked):
        if rule not in known:
            found.setdefault(rule, []).append(episode_id)
    return found
