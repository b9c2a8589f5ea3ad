"""Pairs two runs' tasks, and first scores either run again if their scoring differs."""

import collections
import json
from collections.abc import Iterator
from dataclasses import replace

import structlog

from orchestrator._analysis.compare import RunPair
from orchestrator._analysis.comparison import ScoredAgain
from orchestrator._analysis.own_prompts import with_own_prompts
from orchestrator._analysis.prompt_changes import prompt_changes
from orchestrator._analysis.settling import rescore_command
from orchestrator._episode.results import Result, StoredEvidence
from orchestrator._errors import InputError
from orchestrator._store import aspects, compatibility, same_scoring
from orchestrator._store import manifest as stamps
from orchestrator._store.compatibility import Identity, TaskDifferences
from orchestrator._store.reader import RunFolder

from .direct import for_each
from .rescorer import Rescorer, open_rescorer
from .rescoring_work import AtHand, require_at_hand, work_needed

log = structlog.get_logger()


class _RescoredRun(RunFolder):
    """A stored run, seen with new scores for some of its episodes. Its folder is left alone."""

    def __init__(self, run: RunFolder) -> None:
        super().__init__(run.path)
        self.manifest = run.manifest  # It may hold an audit that the folder lacks.
        self._new_results: dict[str, str] = {}
        self._new_evidence: dict[str, str] = {}

    def replace(self, result: Result, evidence: StoredEvidence | None) -> None:
        # As JSON, which takes a fraction of the memory.
        self._new_results[result.episode_id] = result.model_dump_json()
        if evidence:
            self._new_evidence[result.episode_id] = evidence.model_dump_json(
                include={"scores", "observations", "judgements"}
            )

    def results(self) -> Iterator[Result]:
        for result in super().results():
            new = self._new_results.get(result.episode_id)
            yield Result.model_validate_json(new) if new else result

    def stored_evidence(self, episode_id: str) -> StoredEvidence | None:
        stored = super().stored_evidence(episode_id)
        if not stored or episode_id not in self._new_evidence:
            return stored
        return StoredEvidence.model_validate(
            stored.model_dump() | json.loads(self._new_evidence[episode_id])
        )


def paired(
    first: RunFolder, second: RunFolder, at_hand: AtHand, *, by_second: bool = False
) -> RunPair:
    """Both runs, scored as the later one's pack scores today. `by_second` names the later."""
    identities = {run: Identity.of_stored(run) for run in (first, second)}
    require_one_pack(first, identities[second])
    pair = _scored_alike(first, second, identities, at_hand, by_second)
    changes = prompt_changes(identities[first], identities[second], pair.differences)
    paired = compatibility.unchanged_tasks(pair.differences, aspects.TO_COMPARE)
    changes = with_own_prompts(changes, first, second, paired)
    return replace(pair, prompt_changes=changes)


def _scored_alike(
    first: RunFolder,
    second: RunFolder,
    identities: dict[RunFolder, Identity],
    at_hand: AtHand,
    by_second: bool,
) -> RunPair:
    one, other = identities[first], identities[second]
    if not same_scoring.scoring_differences(first.manifest, second.manifest):
        return RunPair(first, second, compatibility.task_differences(one, other))
    earlier, later = first, second
    if not by_second and second.manifest.pack_date < first.manifest.pack_date:
        earlier, later = second, first
    try:
        standard = _standard(identities[later], identities[earlier], later)
        reasons = {
            run: same_scoring.scoring_differences(run.manifest, standard.manifest)
            for run in identities
        }
        differences = compatibility.task_differences(one, other)
        to_match: set[str] = set()
        if not at_hand.judge:
            to_match = _match_where_unread(identities, standard, differences, reasons)
        for run in filter(reasons.get, identities):
            run.require_whole(identities[run].pack)
    except InputError as lost:
        return RunPair(first, second, differences_as_recorded(first, one, other, lost))

    views, notes = {}, {}
    for run in filter(reasons.get, identities):
        same = compatibility.unchanged_tasks(differences, aspects.TO_COMPARE)
        work = replace(work_needed(identities[run], standard, same), to_match=to_match)
        require_at_hand(work, at_hand, run, standard, str(later.path / "pack"))
        with open_rescorer(run, identities[run], standard, work, at_hand) as rescorer:
            views[run], changed = _scored_again(rescorer, differences, at_hand.parallel)
        notes[run] = ScoredAgain(because=reasons[run], verdicts_changed=changed)
    scored_again = notes.get(first), notes.get(second)
    return RunPair(views.get(first, first), views.get(second, second), differences, scored_again)


def _match_where_unread(
    identities: dict[RunFolder, Identity],
    standard: Identity,
    differences: TaskDifferences,
    reasons: dict[RunFolder, list[str]],
) -> set[str]:
    """With no judge at hand: the tasks whose words one run has only matched, so that both must.

    Changes `reasons` to say so.
    """
    same = compatibility.unchanged_tasks(differences, aspects.TO_COMPARE)
    unread = {run: work_needed(old, standard, same).to_read for run, old in identities.items()}
    tasks = {task_id for each in unread.values() for task_id in each}
    commands = [rescore_command(run.path, standard.manifest) for run in unread if unread[run]]
    for run in identities:
        reasons[run] = [one for one in reasons[run] if one != same_scoring.OTHER_READER]
        if tasks and stamps.WORDS_JUDGE in run.manifest.scorers:
            reasons[run].append(
                f"one judge has not read both runs' words on {len(tasks):,} of the tasks, where "
                f"both are only matched. To compare by meaning: {' and '.join(commands)}"
            )
    return tasks


def require_one_pack(first: RunFolder, second: Identity) -> None:
    if first.manifest.pack.name != second.manifest.pack.name:
        raise InputError(
            f"{first.path}: is a run of {first.manifest.pack.name}, and cannot be compared with "
            f"one of {second.manifest.pack.name}. Give two runs of one pack."
        )
    parts = aspects.TO_COMPARE
    if differences := compatibility.run_differences(first.manifest, second.manifest, parts):
        raise InputError(
            f"{first.path}: poses other problems than the other run ({'; '.join(differences)}). "
            "Give two runs of whole episodes, two sweeps, or two forks from one step."
        )


def _standard(later: Identity, earlier: Identity, run: RunFolder) -> Identity:
    """The later run as today's scorers would score it, with a judge if either run had one."""
    manifest = later.manifest.model_copy(deep=True)
    if judge := earlier.manifest.models.get("judge"):
        manifest.models.setdefault("judge", judge)
    seeds = {seed for record in later.tasks.values() for seed in record.digests}
    return Identity(stamps.scored_by(manifest, later.pack, seeds), lambda: later.pack, run.plan)


def differences_as_recorded(
    first: RunFolder, old: Identity, new: Identity, lost: InputError
) -> TaskDifferences:
    """With a pack or evidence lost, scores stand only where neither task nor scorer changed."""
    reasons = same_scoring.scorer_differences(old.manifest, new.manifest)
    if same_scoring.own_scorers_differ(old.manifest, new.manifest):
        reasons.append("the code of the pack's scorers changed")
    if reasons:
        raise InputError(
            f"{first.path}: was scored differently from the other run ({'; '.join(reasons)}), and "
            f"there is no way to rescore them alike. {lost}"
        ) from None
    return compatibility.recorded_task_differences(old, new)


def _scored_again(
    rescorer: Rescorer, differences: TaskDifferences, parallel: int
) -> tuple[RunFolder, int]:
    """The run with its paired tasks scored again, and how many verdicts that changed.

    A task that cannot be scored fairly leaves the pairing, by an addition to `differences`.
    """
    same = compatibility.unchanged_tasks(differences, aspects.TO_COMPARE)
    view = _RescoredRun(rescorer.source)
    changed = collections.Counter[str]()
    failures: list[str] = []
    varied = not compatibility.same_system_prompt(rescorer.old.manifest, rescorer.new.manifest)

    def has_new_rules(differing: set[str]) -> bool:
        """If so, an old episode that scores otherwise may be held to one that it was never told."""
        told_otherwise = varied or aspects.INSTRUCTIONS in differing
        return told_otherwise and aspects.CRITERIA in differing

    async def score(result: Result) -> None:
        episode = await rescorer.rescored(result)
        now, differing = episode.finished.result, differences[result.task_id]
        if episode.needs_playing:
            differing.add(aspects.LOST_VALUES)
        elif now.passed != result.passed and has_new_rules(differing):
            differing.add(aspects.UNTOLD_CRITERIA)
        else:
            view.replace(now, episode.finished.stored_evidence)
            changed[result.task_id] += now.passed != result.passed
            if now.status != "scored":
                failures.append(f"{now.episode_id}: {now.detail[:300]}")

    results = rescorer.source.results()
    for_each((r for r in results if r.status == "scored" and r.task_id in same), score, parallel)
    if failures:
        log.warning(
            f"{view.path}: {len(failures):,} could not be scored again, such as {failures[0]}"
        )
    still_same = compatibility.unchanged_tasks(differences, aspects.TO_COMPARE)
    return view, sum(changed[task_id] for task_id in still_same)
