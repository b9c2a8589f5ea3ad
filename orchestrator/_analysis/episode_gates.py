"""The gates that read a run's episodes, and the episodes that failed each gate."""

import shlex
from collections.abc import Iterable

from orchestrator._packs.task_globs import names_task
from orchestrator._settings.gates import Gates, Threshold
from orchestrator._store.reader import RunFolder
from orchestrator._terminal import as_argument

from .comparison import Comparison
from .gate_figure import Episode, Measure, by_task, upper_bound
from .gates import NO_JUDGE, Decision, Gate, Status, undecide_unless_whole
from .measures import measure
from .summary import Summary


def completed(decision: Decision, run: RunFolder, summary: Summary, asked: Gates) -> Decision:
    """With the gates of `must_pass` and `gate`, and with each failed gate's episodes."""
    gates = []
    for gate in decision.gates:
        if gate.status == "failed":
            gate = _naming(gate, _failures(gate, decision.comparison, run), run)
        gates.append(gate)
    accept = asked.accept_upper_bound
    added = [_must_pass(glob, run, accept) for glob in dict.fromkeys(asked.must_pass)]
    undecide_unless_whole(added, summary)
    for threshold in asked.thresholds:
        found = measure(threshold, run, summary)
        added.append(_threshold(threshold, found, run, accept))
        # An outage in another episode must not hide a breach.
        if not found.broken:
            undecide_unless_whole(added[-1:], summary)
    return decision.model_copy(update={"gates": [*gates, *added]})


def matching(glob: str, task_ids: Iterable[str]) -> set[str]:
    return {name for name in task_ids if names_task(glob, name)}


def _must_pass(glob: str, run: RunFolder, accept_upper_bound: bool) -> Gate:
    def gate(status: Status, why: str) -> Gate:
        return Gate(name=f"must-pass {glob}", status=status, why=why)

    plan = run.plan()
    tasks = matching(glob, {entry.task_id for entry in plan})
    planned = {entry.episode_id for entry in plan if entry.task_id in tasks}
    passed, unjudged, failed = 0, 0, []
    for result in run.results():
        if result.episode_id not in planned or result.status != "scored":
            continue
        if result.passed:
            passed += 1
            unjudged += bool(result.unjudged)
        else:
            failed.append(Episode.of(result))
    why = f"{passed:,} of {len(planned):,} passed."
    if failed:
        why = f"{len(failed):,} of {len(planned):,} failed."
        return _naming(gate("failed", why), by_task(failed), run)
    if not planned:
        return gate("undecided", "It matches no task of the run.")
    if passed < len(planned):
        return gate("undecided", f"{why} The rest have no score.")
    if not unjudged:
        return gate("passed", why)
    if accept_upper_bound:
        return gate("passed", f"{why} {upper_bound(unjudged)}")
    return gate("undecided", f"{why} {upper_bound(unjudged)} {NO_JUDGE}")


def _threshold(
    threshold: Threshold, found: Measure, run: RunFolder, accept_upper_bound: bool
) -> Gate:
    def gate(status: Status, why: str) -> Gate:
        return Gate(name=str(threshold), status=status, why=why)

    if found.value is None:
        return gate("undecided", found.doubt)
    why = f"It is {_shown(found.value, threshold)} ({found.basis})."
    ends = threshold.holds(found.least), threshold.holds(found.most)
    if all(ends):
        return gate("passed", why)
    if not any(ends):
        return _naming(gate("failed", why), found.episodes, run)
    why += f" {found.doubt}"
    if not found.lacks_only_a_judge:
        return gate("undecided", why)
    if not threshold.at_least and not found.is_difference:
        return gate("undecided", f"{why} Add a judge model.")
    if accept_upper_bound and not threshold.holds(found.value):
        return _naming(gate("failed", why), found.episodes, run)
    if accept_upper_bound:
        return gate("passed", why)
    return gate("undecided", f"{why} {NO_JUDGE}")


def _shown(value: float, threshold: Threshold) -> str:
    """With enough digits to be on the same side of the limit as the value is."""
    for digits in range(4, 17):
        if threshold.holds(float(text := f"{value:.{digits}g}")) == threshold.holds(value):
            return f"{float(text):.15g}"
    return repr(value)


def _failures(gate: Gate, comparison: Comparison | None, run: RunFolder) -> list[Episode]:
    """For the gates that figures decided."""
    if comparison and gate.name == "policy":
        broke = {name for names in comparison.new_blocking_violations.values() for name in names}
        return by_task(Episode.of(r) for r in run.results() if r.episode_id in broke)
    failed = by_task(Episode.of(result) for result in run.results() if result.passed is False)
    if not comparison or gate.name != "baseline":
        return failed
    ranks = {pair.task_id: rank for rank, pair in enumerate(comparison.regressed)}
    regressed = [episode for episode in failed if episode.task_id in ranks]
    # Where the run was scored again for the comparison, a task's stored verdicts may all be passes.
    others = ranks.keys() - {episode.task_id for episode in regressed}
    if others:
        regressed += sorted(Episode.of(r) for r in run.results() if r.task_id in others)
    return sorted(regressed, key=lambda episode: ranks[episode.task_id])


def _naming(gate: Gate, episodes: list[Episode], run: RunFolder) -> Gate:
    if not episodes:
        return gate
    folder = as_argument(run.path)
    return gate.model_copy(
        update={
            "tasks": list(dict.fromkeys(episode.task_id for episode in episodes)),
            "episodes": [episode.episode_id for episode in episodes],
            "command": shlex.join(["orchestrate", "show", folder, episodes[0].episode_id]),
        }
    )
