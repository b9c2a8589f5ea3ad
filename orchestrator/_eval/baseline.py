"""Whether a run can be held against a baseline, and what the gates then decide."""

from orchestrator._analysis import gates
from orchestrator._analysis.compare import compare, no_shared_task
from orchestrator._analysis.comparison import Comparison
from orchestrator._analysis.gates import Decision
from orchestrator._analysis.summary import Summary, summarise
from orchestrator._errors import InputError, OrchestrateError
from orchestrator._settings import Gates
from orchestrator._store import aspects, compatibility, same_scoring
from orchestrator._store.compatibility import Identity, TaskDifferences
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import RunFolder

from .pairing import differences_as_recorded, paired, require_one_pack
from .preparation import Prepared
from .rescoring_work import AtHand, require_at_hand, work_needed


def check_before_run(asked: Gates, prepared: Prepared) -> None:
    """Refuses gates that could not be decided, before anything is paid for."""
    gates.require_named_agent(prepared.manifest)
    if asked.asked:
        require_whole_run(prepared.manifest)
    if asked.baseline:
        baseline, out = RunFolder(asked.baseline), prepared.settings.folders.out
        if out and out.resolve() == asked.baseline.resolve():
            raise InputError(f"{out}: cannot be its own baseline. Choose another --out.")
        differences = baseline_differences(baseline, prepared.identity, prepared.at_hand)
        if not pairs_any(differences):
            raise no_shared_task(baseline, differences)


def require_whole_run(manifest: Manifest) -> None:
    if manifest.shard:
        raise InputError("A shard is only part of a run. Give the gates to `merge`.")


def check_before_merge(asked: Gates, shards: list[RunFolder]) -> None:
    for shard in shards:
        gates.require_named_agent(shard.manifest)
    if asked.baseline:
        baseline, manifest = RunFolder(asked.baseline), shards[0].manifest
        found = [baseline_differences(baseline, Identity.of_stored(s), AtHand()) for s in shards]
        # A missing shard may hold the shared ones, and that is an outage, not bad input.
        whole = sum(shard.manifest.planned for shard in shards) >= manifest.planned_in_all_shards
        if whole and not any(map(pairs_any, found)):
            raise no_shared_task(baseline, found[0])


def pairs_any(differences: TaskDifferences) -> bool:
    return bool(compatibility.unchanged_tasks(differences, aspects.TO_COMPARE))


def baseline_differences(baseline: RunFolder, new: Identity, at_hand: AtHand) -> TaskDifferences:
    """How a run's tasks differ from this baseline's. Refuses one that cannot serve."""
    require_one_pack(baseline, new)
    if not (summary := summarise(baseline)).whole:
        raise InputError(
            f"{baseline.path}: has {summary.scored:,} of {summary.planned:,} episodes scored, so "
            "as a baseline it could hide a regression. Finish it with --resume, or choose another."
        )
    old = Identity.of_stored(baseline)
    if not same_scoring.scoring_differences(old.manifest, new.manifest):
        return compatibility.task_differences(old, new)
    try:
        baseline.require_whole(old.pack)
        differences = compatibility.task_differences(old, new)
    except InputError as lost:
        return differences_as_recorded(baseline, old, new, lost)
    same = compatibility.unchanged_tasks(differences, aspects.TO_COMPARE)
    require_at_hand(work_needed(old, new, same), at_hand, baseline, new, str(new.pack.root))
    return differences


def decide(run: RunFolder, summary: Summary, asked: Gates, at_hand: AtHand) -> Decision:
    against_baseline: Comparison | OrchestrateError | None = None
    if asked.baseline:
        try:
            pair = paired(RunFolder(asked.baseline), run, at_hand, by_second=True)
            against_baseline = compare(pair)
        except OrchestrateError as error:
            against_baseline = error
    return gates.decide(summary, asked, against_baseline)
