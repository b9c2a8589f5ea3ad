"""How a pack's figures, and those over the sound tasks, changed between two runs."""

import collections
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from orchestrator._settings.gates import PASS_RATE, SOUND
from orchestrator._store.figure_stamps import FigureStamp
from orchestrator._store.reader import RunFolder

from . import statistics
from .comparison import FigureChange, Verdict, direction
from .headline import FigureReader


@dataclass
class _Task:
    """One task's episodes in one run."""

    planned: int = 0
    has_results: bool = False
    is_sound: bool = True
    """As far as this run's audit goes, if it has one."""
    values: dict[str, list[Fraction]] = field(default_factory=dict)
    """For each figure that covers it, in the order of the trials."""


class _Pair(NamedTuple):
    """One task's values of one figure in each run, and how many each should have."""

    first: list[Fraction]
    second: list[Fraction]
    planned: int


def figure_changes(
    first: RunFolder, second: RunFolder, same: Collection[str]
) -> dict[str, FigureChange]:
    """Over the tasks that are the `same` in both. A figure or an audit of either run serves."""
    stamps = first.manifest.figures | second.manifest.figures
    audited = first.manifest.audit or second.manifest.audit
    if not stamps and not audited:
        return {}
    with_pass = {PASS_RATE: FigureStamp(), **stamps}
    old, new = _tasks(first, with_pass), _tasks(second, with_pass)

    def change(name: str, among: Iterable[str]) -> FigureChange:
        pairs = [
            _Pair(
                old[task].values.get(name, []),
                new[task].values.get(name, []),
                min(old[task].planned, new[task].planned),
            )
            for task in among
            if _may_cover(name, old[task], new[task])
        ]
        return _change(pairs, with_pass[name].lower_is_better)

    changes = {name: change(name, same) for name in stamps}
    if audited:
        sound = [task for task in same if old[task].is_sound and new[task].is_sound]
        changes |= {SOUND + name: change(name, sound) for name in with_pass}
    return changes


def _may_cover(figure: str, old: _Task, new: _Task) -> bool:
    """Only a result says of which family a task is."""
    return figure in old.values or figure in new.values or not (old.has_results or new.has_results)


def _tasks(run: RunFolder, stamps: Mapping[str, FigureStamp]) -> dict[str, _Task]:
    readers = {name: FigureReader(stamp) for name, stamp in stamps.items()}
    tasks: dict[str, _Task] = collections.defaultdict(_Task)
    for entry in run.entries():
        tasks[entry.task_id].planned += not entry.variant
    found = []
    for result in (one for one in run.results() if not one.variant):
        task = tasks[result.task_id]
        task.has_results = True
        if audit := run.manifest.audit:
            task.is_sound &= audit.standing(result.task_id, result.task_digest) == "sound"
        for name, reader in readers.items():
            if reader.covers(result.task_id, result.family):
                values = task.values.setdefault(name, [])
                value = reader.value(result.passed, result.scores)
                if result.status == "scored" and value is not None and 0 <= value <= 1:
                    found.append((result.trial, values, value))
    for _, values, value in sorted(found, key=lambda one: one[0]):
        values.append(Fraction(value).limit_denominator(10**6))
    return tasks


def _change(pairs: list[_Pair], lower_is_better: bool) -> FigureChange:
    firsts, seconds, missing = [], [], 0
    for pair in pairs:
        trials = min(len(pair.first), len(pair.second))
        missing += max(0, pair.planned - trials)
        if trials:
            firsts.append(_mean(pair.first[:trials]))
            seconds.append(_mean(pair.second[:trials]))
    change = FigureChange(
        verdict="incomplete" if missing else "no_difference",
        lower_is_better=lower_is_better,
        paired_tasks=len(firsts),
        missing=missing,
        may_be_worse=_at_worst(pairs, lower_is_better) == "worse",
    )
    if not firsts:
        return change
    differences = [after - before for before, after in zip(firsts, seconds, strict=True)]
    change.first, change.second = float(_mean(firsts)), float(_mean(seconds))
    change.difference = float(_mean(differences))
    change.p_value = statistics.sign_flip_p(differences)
    change.difference_ci95 = statistics.difference_interval(differences, change.p_value)
    observed = _verdict(differences, lower_is_better)
    if not missing:
        change.verdict = observed
    elif observed == "worse" == _at_best(pairs, lower_is_better):
        change.verdict = "worse"
    change.may_be_worse |= observed == "worse"
    return change


def _at_best(pairs: list[_Pair], lower_is_better: bool) -> Verdict:
    """With each missing value taken as the worst in the first run and the best in the second."""
    worst, best = Fraction(lower_is_better), Fraction(not lower_is_better)
    differences = [
        _filled(pair.second, best, pair.planned) - _filled(pair.first, worst, pair.planned)
        for pair in pairs
        if pair.planned
    ]
    return _verdict(differences, lower_is_better)


def _at_worst(pairs: list[_Pair], lower_is_better: bool) -> Verdict:
    """So that an agent cannot hide a regression by leaving its score null."""
    worst = Fraction(lower_is_better)
    differences = [
        _filled(pair.second, worst, trials) - _mean(pair.first[:trials])
        for pair in pairs
        if (trials := min(len(pair.first), pair.planned))
    ]
    return _verdict(differences, lower_is_better)


def _filled(values: list[Fraction], filler: Fraction, count: int) -> Fraction:
    return _mean([*values, *[filler] * count][:count])


def _verdict(differences: list[Fraction], lower_is_better: bool) -> Verdict:
    gains = [-one for one in differences] if lower_is_better else differences
    return direction(gains, statistics.sign_flip_p(gains))


def _mean(values: list[Fraction]) -> Fraction:
    return sum(values, Fraction()) / len(values)
