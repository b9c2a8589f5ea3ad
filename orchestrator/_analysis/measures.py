"""The figure that a threshold names, with how far the run's gaps could move it."""

import collections
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from orchestrator._episode.results import Result
from orchestrator._settings.gates import COST, FAMILY, PASS_HAT_K, PASS_RATE, Threshold
from orchestrator._store.figure_stamps import AuditStamp
from orchestrator._store.reader import RunFolder
from orchestrator._wording import counted

from . import statistics
from .gate_figure import Episode, Measure, by_task, upper_bound
from .groups import Figures
from .headline import FigureReader, Headline
from .repeated_trials import pass_hat_ks
from .sound_tasks import Sound
from .statistics import Tally
from .summary import Summary, summarise
from .sweep_measures import SWEEP_FIGURES, sweep_measure

_COSTLIEST = 10


class _SoundRun(RunFolder):
    """A run, seen without the tasks that its audit did not find sound."""

    def __init__(self, run: RunFolder, audit: AuditStamp) -> None:
        super().__init__(run.path)
        self.manifest = run.manifest.model_copy(update={"audit": None})
        self._audit = audit

    def results(self) -> Iterator[Result]:
        standing = self._audit.standing
        return (r for r in super().results() if standing(r.task_id, r.task_digest) == "sound")


def measure(threshold: Threshold, run: RunFolder, summary: Summary) -> Measure:
    name, audit = threshold.name, run.manifest.audit
    if audit and summary.sound and (inner := threshold.over_sound_tasks(summary.scores)):
        return _over_sound_tasks(inner, _SoundRun(run, audit), summary.sound)
    scored = (result for result in run.results() if result.status == "scored")
    if summary.sweep and name in SWEEP_FIGURES:
        return sweep_measure(threshold, summary.sweep, scored)
    unvaried = (result for result in scored if not result.variant)
    if name in summary.figures:
        reader = FigureReader(run.manifest.figures[name])
        return _headline(threshold, summary.figures[name], reader, unvaried)
    if name == PASS_RATE:
        return _pass_rate(threshold, summary, scored)
    if name.startswith(FAMILY):
        family = name.removeprefix(FAMILY)
        of_family = (result for result in scored if result.family == family)
        return _pass_rate(threshold, summary.families.get(family), of_family)
    if name.startswith(PASS_HAT_K):
        return _pass_hat_k(threshold, summary, unvaried)
    if name == COST:
        return _cost(threshold, summary, scored)
    return _score(threshold, summary, scored)


def _over_sound_tasks(threshold: Threshold, run: _SoundRun, sound: Sound) -> Measure:
    found = measure(threshold, run, summarise(run))
    found = replace(found, basis=f"{found.basis}, on the sound tasks")
    if not sound.unknown or found.broken:
        return found
    # Or a task would leave the gate merely by being edited.
    doubt = (
        f"The audit says nothing of {len(sound.unknown):,} of the run's tasks. Audit them all as "
        "they are now, and give that to --audit."
    )
    return Measure(value=found.value, basis=found.basis, doubt=doubt)


def _headline(
    threshold: Threshold, figure: Headline, reader: FigureReader, scored: Iterable[Result]
) -> Measure:
    if figure.out_of_range:
        return Measure(doubt=f"Its score, {figure.score}, is not always from 0 to 1.")
    if figure.bounds is None:
        return Measure(doubt="None of its episodes has a value.")
    against = []
    for result in scored:
        value = reader.value(result.passed, result.scores)
        covered = reader.covers(result.task_id, result.family)
        if covered and value is not None and not threshold.holds(value):
            against.append((float(value), Episode.of(result)))
    doubt = upper_bound(figure.upper_bound_passes)
    if gaps := figure.errors + figure.nulls:
        doubt = f"That leaves out {gaps:,} with no value, which could turn it."
    return Measure(
        value=figure.value,
        least=figure.bounds[0],
        most=figure.bounds[1],
        basis=f"over {figure.counted:,} of the figure's {counted(figure.counted + gaps, 'episode')}",
        doubt=doubt,
        episodes=_furthest_first(against, threshold),
        broken=bool(against) and threshold.limit == (1 if threshold.at_least else 0),
        lacks_only_a_judge=not gaps,
    )


def _pass_rate(threshold: Threshold, figures: Figures | None, scored: Iterable[Result]) -> Measure:
    if figures is None or figures.pass_rate is None:
        return Measure(doubt="None of its episodes has a score.")
    unjudged, against = 0, []
    for result in scored:
        unjudged += bool(result.passed and result.unjudged)
        if result.passed != threshold.at_least:
            against.append(Episode.of(result))
    return Measure(
        value=figures.pass_rate,
        least=(figures.passed - unjudged) / figures.scored,
        most=figures.pass_rate,
        basis=f"{figures.passed:,} of {figures.scored:,} passed",
        doubt=upper_bound(unjudged),
        episodes=by_task(against),
        lacks_only_a_judge=True,
    )


def _pass_hat_k(threshold: Threshold, summary: Summary, scored: Iterable[Result]) -> Measure:
    k = threshold.name.removeprefix(PASS_HAT_K)
    if (value := summary.pass_hat_k.get(k)) is None:
        return Measure(doubt=f"No task has {k} scored trials.")
    certain: dict[str, Tally] = collections.defaultdict(Tally)
    unjudged, against = 0, []
    for result in scored:
        statistics.count_trial(certain[result.task_id], bool(result.passed and not result.unjudged))
        unjudged += bool(result.passed and result.unjudged)
        if result.passed != threshold.at_least:
            against.append(Episode.of(result))
    return Measure(
        value=value,
        least=pass_hat_ks(certain.values(), int(k))[-1] or 0,
        most=value,
        basis=f"over {summary.tasks_with_k_trials[k]:,} of {counted(summary.tasks, 'task')}",
        doubt=upper_bound(unjudged),
        episodes=by_task(one for one in against if certain[one.task_id].trials >= int(k)),
        lacks_only_a_judge=True,
    )


def _cost(threshold: Threshold, summary: Summary, scored: Iterable[Result]) -> Measure:
    costs, unknown = [], 0
    for result in scored:
        if result.cost_usd is not None:
            costs.append((result.cost_usd, Episode.of(result)))
        # We count a model's every reply. Any other agent may have spent what it never reported.
        elif result.tokens or not summary.model:
            unknown += 1
    doubt = (
        f"The cost of {unknown or summary.scored:,} of {counted(summary.scored, 'episode')} is unknown. "
        "The agent must report its usage, and its model needs a price (--prices FILE)."
    )
    if not costs:
        return Measure(doubt=doubt)
    total = math.fsum(cost for cost, _ in costs)
    basis = f"over {len(costs):,} of {counted(summary.scored, 'episode')}"
    if summary.estimated_replies:
        basis += ", in part estimated"
    return Measure(
        value=total,
        least=total,
        most=math.inf if unknown else total,
        basis=basis,
        doubt=doubt,
        episodes=_furthest_first(costs, threshold)[:_COSTLIEST],
    )


def _score(threshold: Threshold, summary: Summary, scored: Iterable[Result]) -> Measure:
    name = threshold.name
    against, failed_as_null, no_exception = [], 0, True
    for result in scored:
        if (value := result.scores.get(name)) is None:
            failed_as_null += name in result.failed_checks
            continue
        no_exception &= _allows_no_exception(threshold, value)
        if not threshold.holds(value):
            against.append((float(value), Episode.of(result)))
    broken = no_exception and bool(against)
    if not broken and (unjudged := summary.not_judged.get(name)):
        return Measure(
            doubt=f"It lacks a judge's verdict in {unjudged:,} of {counted(summary.scored, 'episode')}. "
            "`orchestrate rescore RUN --judge-model MODEL --out NEW` judges them."
        )
    if (mean := summary.scores.get(name)) is None:
        return Measure(doubt="The score applies to no episode.")
    basis = f"over {summary.scored_by[name]:,} of {counted(summary.scored, 'episode')}"
    if broken:
        basis += f", and {len(against):,} broke it"
    if failed_as_null and threshold.holds(mean):
        doubt = f"That leaves out {failed_as_null:,} that failed this check with no value."
        return Measure(value=mean, basis=basis, doubt=doubt)
    episodes = _furthest_first(against, threshold)
    return Measure(value=mean, least=mean, most=mean, basis=basis, episodes=episodes, broken=broken)


def _allows_no_exception(threshold: Threshold, value: float) -> bool:
    """It asks that a truth always hold, or that a truth or a count always be 0."""
    if threshold.at_least:
        return threshold.limit == 1 and isinstance(value, bool)
    return threshold.limit == 0 and isinstance(value, int) and value >= 0


def _furthest_first(values: list[tuple[float, Episode]], threshold: Threshold) -> list[Episode]:
    sign = 1 if threshold.at_least else -1
    return [episode for _, episode in sorted((sign * value, one) for value, one in values)]
