"""Checks what the gates name, before a run or against a stored one, and decides them all."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import structlog

from orchestrate_scorers.judges.questions import JUDGED
from orchestrator._analysis.episode_gates import completed, matching
from orchestrator._analysis.gates import Decision
from orchestrator._analysis.headline import FigureReader
from orchestrator._analysis.summary import Summary
from orchestrator._analysis.sweep_measures import SWEEP_FIGURES
from orchestrator._episode.job import Entry
from orchestrator._errors import InputError, suggest
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._settings.gates import COST, FAMILY, PASS_HAT_K, PASS_RATE, Gates, Threshold
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import RunFolder

from . import baseline
from .merge import shared_audit
from .preparation import Prepared
from .rescoring_work import AtHand

log = structlog.get_logger()


@dataclass
class _Names:
    """What a run has, or will have, for a gate to name."""

    manifest: Manifest
    tasks: set[str] = field(default_factory=set)
    families: set[str] = field(default_factory=set)
    scores: set[str] = field(default_factory=set)
    applicable: set[str] = field(default_factory=set)
    """The scores that some planned task has criteria for, or that need none."""
    judged: set[str] = field(default_factory=set)
    """The scores that only a judge gives."""

    def add_planned(self, pack: Pack, seed: int, tasks: Iterable[Task]) -> None:
        for task in tasks:
            self.tasks.add(task.id)
            self.families.add(task.family)
            criteria = task.criteria.model_dump()
            for scorer in pack.scorers(seed):
                given = set(scorer.gives)
                if scorer.reads is None or criteria.get(scorer.reads) is not None:
                    if scorer.built_in:
                        given.update(_part_scores(scorer.reads, criteria))
                    self.applicable |= given
                self.scores |= given
                if scorer in JUDGED:
                    self.judged |= given

    def add_plan(self, pack: Pack, plan: list[Entry]) -> None:
        for seed in {entry.seed for entry in plan}:
            chosen = {entry.task_id for entry in plan if entry.seed == seed}
            self.add_planned(pack, seed, (t for t in pack.tasks(seed).values() if t.id in chosen))

    def problem(self, asked: Gates, about_scores: str = "") -> str | None:
        for glob in asked.must_pass:
            if not matching(glob, self.tasks):
                return (
                    f"--must-pass {glob}: matches no task of the run. {suggest(glob, self.tasks)}"
                )
        for threshold in asked.thresholds:
            if problem := self._unfit(threshold, about_scores):
                return f"--gate '{threshold}': {problem}"
        return None

    def _unfit(self, threshold: Threshold, about_scores: str) -> str | None:
        if inner := threshold.over_sound_tasks(self.scores):
            if not self.manifest.audit:
                return "only an audit says which tasks are sound. Add --audit FILE."
            threshold = inner
        if threshold.name in SWEEP_FIGURES and threshold.name not in self.scores:
            return self._unfit_for_sweep(threshold)
        is_figure = threshold.name in self.manifest.figures
        if (is_figure or threshold.is_pass_rate) and not 0 <= threshold.limit <= 1:
            return "needs a share from 0 to 1, such as 0.9."
        return self._unknown(threshold.name, about_scores)

    def _unfit_for_sweep(self, threshold: Threshold) -> str | None:
        figure, sweep = SWEEP_FIGURES[threshold.name], self.manifest.sweep
        flag = "--faults" if figure.category == "fault" else "--hazards"
        if not sweep or not (sweep.faults if figure.category == "fault" else sweep.hazards):
            return f"only `orchestrate sweep {flag}` gives that figure."
        if not -figure.is_drop <= threshold.limit <= 1:
            return "needs a share from 0 to 1, such as 0.05."
        return None

    def _unknown(self, name: str, about_scores: str) -> str | None:
        if name.startswith(FAMILY):
            if (family := name.removeprefix(FAMILY)) in self.families:
                return None
            return f"no task of the run has that family. {suggest(family, self.families)}"
        if name.startswith(PASS_HAT_K):
            trials = self.manifest.trials
            if name.removeprefix(PASS_HAT_K) in map(str, range(1, trials + 1)):
                return None
            return f"K must be from 1 to the run's --trials, which is {trials:,}."
        if name in (known := {PASS_RATE, COST, *self.manifest.figures, *self.scores}):
            return None
        of_sweep = SWEEP_FIGURES if self.manifest.sweep else ()
        fix = suggest(name, {*known, *of_sweep, f"{FAMILY}NAME", f"{PASS_HAT_K}K"})
        return f"the run has no such figure or score. {fix}{about_scores}"


def decide(run: RunFolder, summary: Summary, asked: Gates, at_hand: AtHand) -> Decision:
    return completed(baseline.decide(run, summary, asked, at_hand), run, summary, asked)


def check_planned(asked: Gates, prepared: Prepared) -> None:
    """Before anything is paid for, refuses what cannot be decided, and warns of what may stay undecided."""
    baseline.check_before_run(asked, prepared)
    if not asked.must_pass and not asked.gate:
        return
    names = _Names(prepared.manifest)
    names.add_plan(prepared.pack, prepared.plan)
    if problem := names.problem(asked, " A scorer of your own must list it in `gives`."):
        raise InputError(problem)
    for threshold in asked.thresholds:
        if lack := _lack(threshold, names, prepared):
            log.warning(f"--gate '{threshold}' {lack}")


def check_stored(asked: Gates, runs: list[RunFolder]) -> None:
    """Refuses what cannot be decided on a run, or on the shards of one."""
    baseline.check_before_merge(asked, runs)
    if not asked.must_pass and not asked.gate:
        return
    manifest = runs[0].manifest.model_copy(update={"audit": shared_audit(runs)})
    names, scored, planned = _Names(manifest), 0, 0
    for run in runs:
        plan = run.plan()
        planned += len(plan)
        names.tasks.update(entry.task_id for entry in plan)
        for result in run.results():
            scored += result.status == "scored"
            names.families.add(result.family)
            names.scores.update(result.scores)
    problem = names.problem(asked)
    if problem and scored < manifest.planned_in_all_shards:
        # It may be among the episodes that have no score, and an outage is not bad input.
        problem = None
        with contextlib.suppress(InputError):
            pack = runs[0].pack()
            if planned < manifest.planned_in_all_shards:
                names.add_planned(pack, manifest.seed, pack.tasks(manifest.seed).values())
            names.add_plan(pack, [entry for run in runs for entry in run.plan()])
            problem = names.problem(asked)
    if problem:
        raise InputError(problem)


def _lack(threshold: Threshold, names: _Names, prepared: Prepared) -> str | None:
    threshold = threshold.over_sound_tasks(names.scores) or threshold
    name, model = threshold.name, prepared.models.agent
    if stamp := prepared.manifest.figures.get(name):
        tasks = (prepared.pack.tasks(entry.seed)[entry.task_id] for entry in prepared.plan)
        reader = FigureReader(stamp)
        if not any(reader.covers(task.id, task.family) for task in tasks):
            return "will be undecided: that figure covers no task of the run."
        name = stamp.score or PASS_RATE
    if name == COST:
        if model and model.name not in prepared.manifest.prices:
            return (
                f"will be undecided unless the provider reports costs: {model.name} has no known "
                "price. Add --prices FILE."
            )
    elif name in names.scores - names.applicable:
        return "will be undecided: no task of the run has criteria for that score."
    elif name in names.judged and not prepared.models.judge:
        return "will be undecided: only a judge gives that score. Add --judge-model NAME."
    return None


def _part_scores(section: str | None, criteria: Mapping[str, Any]) -> Iterator[str]:
    """The built-in scores that are named after the parts of a task's goal or rubric."""
    if section == "rubric":
        yield from (f"rubric.{name}" for name in criteria[section].get("dimensions", {}))
    if section != "goal_state":
        return
    goal = criteria[section]
    records = [(name, each.values()) for name, each in goal.get("records", {}).items()]
    for name, expected in (*records, *goal.get("added", {}).items()):
        for fields in expected:
            yield from [f"goal.{name}.{path}" for path in fields] or [f"goal.{name}"]
    yield from (f"goal.{name}" for name, keys in goal.get("removed", {}).items() if keys)
