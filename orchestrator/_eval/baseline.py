"""Holds a run against an earlier one, which is first scored again if their scoring differs."""

import json
from collections.abc import Iterator
from pathlib import Path

from orchestrator._analysis import gates
from orchestrator._analysis.compare import RunPair, compare, no_shared_task
from orchestrator._analysis.comparison import Comparison, ScoredAgain
from orchestrator._analysis.gates import Decision
from orchestrator._analysis.summary import Summary, summarise
from orchestrator._episode.results import Result, StoredEvidence
from orchestrator._errors import InputError, OrchestrateError
from orchestrator._settings import Gates
from orchestrator._store import compatibility
from orchestrator._store import manifest as stamps
from orchestrator._store.compatibility import Identity, TaskDifferences
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import RunFolder

from .direct import for_each
from .preparation import Prepared
from .rescorer import AtHand, open_rescorer, require_at_hand, work_needed


class _RescoredRun(RunFolder):
    """A stored run, seen with new scores for some of its episodes. Its folder is left alone."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._results: dict[str, str] = {}
        self._evidence: dict[str, str] = {}

    def replace(self, result: Result, evidence: StoredEvidence | None) -> None:
        # As JSON, which takes a fraction of the memory.
        self._results[result.episode_id] = result.model_dump_json()
        if evidence:
            self._evidence[result.episode_id] = evidence.model_dump_json(
                include={"scores", "observations", "judgements"}
            )

    def results(self) -> Iterator[Result]:
        for result in super().results():
            new = self._results.get(result.episode_id)
            yield Result.model_validate_json(new) if new else result

    def stored_evidence(self, episode_id: str) -> StoredEvidence | None:
        stored = super().stored_evidence(episode_id)
        if not stored or episode_id not in self._evidence:
            return stored
        return StoredEvidence.model_validate(
            stored.model_dump() | json.loads(self._evidence[episode_id])
        )


def paired(
    first: RunFolder, second: RunFolder, at_hand: AtHand, *, by_second: bool = False
) -> RunPair:
    """Both runs, scored as the later one's pack scores today. `by_second` names the later."""
    runs = first, second
    one, other = identities = Identity.of_stored(first), Identity.of_stored(second)
    _require_one_pack(first, other)
    if not compatibility.scoring_differences(first.manifest, second.manifest):
        return RunPair(first, second, compatibility.task_differences(one, other))
    later = 1 if by_second or second.manifest.created >= first.manifest.created else 0
    try:
        standard = _standard(identities[later], identities[1 - later], runs[later])
        outdated = [compatibility.scoring_differences(r.manifest, standard.manifest) for r in runs]
        for run, identity, reasons in zip(runs, identities, outdated, strict=True):
            if reasons:
                run.require_whole(identity.pack)
        differences = compatibility.task_differences(one, other)
    except InputError as lost:
        return RunPair(first, second, _as_recorded(first, one, other, lost))

    same = compatibility.unchanged_tasks(differences, compatibility.TO_COMPARE)
    pack_folder = str(runs[later].path / "pack")
    sides: list[tuple[RunFolder, ScoredAgain | None]] = [(first, None), (second, None)]
    for index, reasons in enumerate(outdated):
        if reasons and same:
            view, changed = _scored_as(
                standard, runs[index], identities[index], same, at_hand, pack_folder
            )
            sides[index] = view, ScoredAgain(because=reasons, verdicts_changed=changed)
    return RunPair(sides[0][0], sides[1][0], differences, (sides[0][1], sides[1][1]))


def check_before_run(asked: Gates, prepared: Prepared) -> None:
    """Refuses gates that could not be decided, before anything is paid for."""
    gates.require_named_agent(prepared.manifest)
    if asked.asked:
        require_whole_run(prepared.manifest)
    if asked.baseline:
        baseline, out = RunFolder(asked.baseline), prepared.settings.folders.out
        if out and out.resolve() == asked.baseline.resolve():
            raise InputError(f"{out}: cannot be its own baseline. Choose another --out.")
        if not shared_tasks(baseline, prepared.identity, prepared.at_hand):
            raise no_shared_task(baseline)


def require_whole_run(manifest: Manifest) -> None:
    if manifest.shard:
        raise InputError(
            "A shard is only part of a run. Give --min-pass-rate and --baseline to `merge`."
        )


def check_before_merge(asked: Gates, shards: list[RunFolder]) -> None:
    for shard in shards:
        gates.require_named_agent(shard.manifest)
    if asked.baseline:
        baseline, manifest = RunFolder(asked.baseline), shards[0].manifest
        shared = [shared_tasks(baseline, Identity.of_stored(shard), AtHand()) for shard in shards]
        # A missing shard may hold the shared ones, and that is an outage, not bad input.
        whole = sum(shard.manifest.planned for shard in shards) >= manifest.planned_in_all_shards
        if whole and not any(shared):
            raise no_shared_task(baseline)


def shared_tasks(baseline: RunFolder, new: Identity, at_hand: AtHand) -> set[str]:
    """Those on which a run could be held to this baseline. Refuses one that cannot serve."""
    _require_one_pack(baseline, new)
    if not (summary := summarise(baseline)).whole:
        raise InputError(
            f"{baseline.path}: has {summary.scored:,} of {summary.planned:,} episodes scored, so "
            "as a baseline it could hide a regression. Finish it with --resume, or choose another."
        )
    old, needed = Identity.of_stored(baseline), compatibility.TO_COMPARE
    if not compatibility.scoring_differences(old.manifest, new.manifest):
        return compatibility.unchanged_tasks(compatibility.task_differences(old, new), needed)
    try:
        baseline.require_whole(old.pack)
        same = compatibility.unchanged_tasks(compatibility.task_differences(old, new), needed)
    except InputError as lost:
        return compatibility.unchanged_tasks(_as_recorded(baseline, old, new, lost), needed)
    require_at_hand(work_needed(old, new, same), at_hand, baseline, new, str(new.pack.root))
    return same


def decide(run: RunFolder, summary: Summary, asked: Gates, at_hand: AtHand) -> Decision:
    against_baseline: Comparison | OrchestrateError | None = None
    if asked.baseline:
        try:
            pair = paired(RunFolder(asked.baseline), run, at_hand, by_second=True)
            against_baseline = compare(pair)
        except OrchestrateError as error:
            against_baseline = error
    return gates.decide(summary, asked, against_baseline)


def _require_one_pack(first: RunFolder, second: Identity) -> None:
    if compatibility.run_differences(first.manifest, second.manifest, compatibility.TO_COMPARE):
        raise InputError(
            f"{first.path}: is a run of {first.manifest.pack.name}, and cannot be compared with "
            f"one of {second.manifest.pack.name}. Give two runs of one pack."
        )


def _standard(later: Identity, earlier: Identity, run: RunFolder) -> Identity:
    """The later run as today's scorers would score it, with a judge if either run had one."""
    manifest = later.manifest.model_copy(deep=True)
    if judge := earlier.manifest.models.get("judge"):
        manifest.models.setdefault("judge", judge)
    seeds = {seed for record in later.tasks.values() for seed in record.digests}
    return Identity(stamps.scored_by(manifest, later.pack, seeds), lambda: later.pack, run.plan)


def _as_recorded(
    first: RunFolder, old: Identity, new: Identity, lost: InputError
) -> TaskDifferences:
    """With a pack or evidence lost, scores stand only where neither task nor scorer changed."""
    reasons = compatibility.scorer_differences(old.manifest, new.manifest)
    if compatibility.own_scorers_differ(old.manifest, new.manifest):
        reasons.append("the code of the pack's scorers changed")
    if reasons:
        raise InputError(
            f"{first.path}: was scored differently from the other run ({'; '.join(reasons)}), and "
            f"there is no way to rescore them alike. {lost}"
        ) from None
    return compatibility.recorded_task_differences(old, new)


def _scored_as(
    standard: Identity,
    run: RunFolder,
    identity: Identity,
    task_ids: set[str],
    at_hand: AtHand,
    pack_folder: str,
) -> tuple[RunFolder, int]:
    """The run with these tasks scored again, and how many verdicts that changed."""
    work = work_needed(identity, standard, task_ids)
    require_at_hand(work, at_hand, run, standard, pack_folder)
    view, changed = _RescoredRun(run.path), 0

    async def score(result: Result) -> None:
        nonlocal changed
        finished = (await rescorer.rescored(result)).finished
        view.replace(finished.result, finished.stored_evidence)
        changed += finished.result.passed != result.passed

    with open_rescorer(run, identity, standard, work, at_hand) as rescorer:
        scored = (r for r in run.results() if r.status == "scored" and r.task_id in task_ids)
        for_each(scored, score, at_hand.parallel)
    return view, changed
