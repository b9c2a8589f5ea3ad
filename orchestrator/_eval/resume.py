"""Taking up an earlier run's work: in its own folder, or from another."""

import contextlib
from collections.abc import Iterable
from typing import NoReturn

import structlog

from orchestrator._analysis.sweep_figures import was_obeyed_before_error
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Result
from orchestrator._episode.variants.variant import Variant
from orchestrator._errors import InputError
from orchestrator._store import aspects, compatibility, same_scoring, staging
from orchestrator._store.compatibility import Identity
from orchestrator._store.manifest import WORDS_JUDGE, Manifest
from orchestrator._store.reader import RunFolder
from orchestrator._store.writer import RunWriter

from .agent_files import run_differences
from .direct import for_each
from .preparation import Prepared
from .rescorer import open_rescorer
from .rescoring_work import Work, judge_left_out, require_at_hand, work_needed

log = structlog.get_logger()


def _refuse_resume(stored: RunFolder, changed: list[str], fix: str = "") -> NoReturn:
    raise InputError(
        f"{stored.path}: cannot be resumed, since its scores would mix with others. The run and "
        "this command differ in:\n  " + "\n  ".join(changed[:10]) + "\nRepeat the run's own "
        f"command, or start another run{fix}."
    )


def require_same_settings(stored: RunFolder, asked: Manifest) -> None:
    if changed := run_differences(stored.manifest, asked, aspects.TO_RESUME):
        _refuse_resume(stored, changed)


def check_resumable(stored: RunFolder, prepared: Prepared) -> tuple[Identity, Work]:
    """The stored run's identity, and what scoring it again would take. Changes nothing."""
    was, new, needed = stored.manifest, prepared.identity, aspects.TO_RESUME
    require_same_settings(stored, new.manifest)
    or_reuse = f", which can --reuse {stored.path}"
    if was.pack.digest == new.manifest.pack.digest:
        # The run may have been cut short before its copy and its plan were written.
        old = Identity(was, lambda: prepared.pack, lambda: prepared.plan, stored.readable_results)
    else:
        old = Identity(was, stored.pack, stored.plan, stored.readable_results)
        if changed := _plan_differences(stored, prepared):
            _refuse_resume(stored, changed, or_reuse)
    if changed := compatibility.described(compatibility.task_differences(old, new), needed):
        _refuse_resume(stored, changed, or_reuse)
    work = work_needed(old, new, old.tasks.keys() & new.tasks.keys())
    require_at_hand(work, prepared.at_hand, stored, new, str(prepared.pack.root))
    if WORDS_JUDGE in was.scorers and work.to_read and not prepared.at_hand.judge:
        raise judge_left_out(stored)  # Its rulings would be thrown away.
    return old, work


def take_over(writer: RunWriter, prepared: Prepared) -> None:
    """Make the stored run this command's, with its finished episodes scored as the rest will be."""
    staging.finish(writer.path)
    stored = RunFolder(writer.path)
    old, work = check_resumable(stored, prepared)
    _adopt(stored.manifest, prepared.manifest)
    _remember_obeyed(stored, prepared.manifest)
    reasons = same_scoring.scoring_differences(stored.manifest, prepared.manifest)
    if work.to_judge and not reasons:
        reasons = ["some lacked the judge's verdict"]
    if reasons:
        _score_again(stored, old, work, prepared, reasons)


def _plan_differences(stored: RunFolder, prepared: Prepared) -> list[str]:
    was, now = stored.manifest.planned_in_all_shards, prepared.manifest.planned_in_all_shards
    if was != now:
        return [f"planned episodes: {was}, against {now}"]
    planned = {entry.episode_id: _as_stored(entry) for entry in prepared.plan}
    return [
        f"the plan: {entry.episode_id} is gone, or has another user"
        for entry in stored.plan()
        if planned.get(entry.episode_id) != entry
    ]


def _as_stored(entry: Entry) -> Entry:
    return entry.model_copy(update={"steps": None})


def _adopt(old: Manifest, asked: Manifest) -> None:
    same_pack = asked.pack.digest == old.pack.digest
    asked.pack_since = old.pack_since if same_pack else asked.created
    asked.run_id, asked.created, asked.rescored_from = old.run_id, old.created, old.rescored_from
    asked.reused_from, asked.merged_from = old.reused_from or asked.reused_from, old.merged_from
    asked.unchecked_tasks = old.unchecked_tasks | asked.unchecked_tasks
    asked.agent_named |= old.agent_named
    asked.agent_versions = asked.agent_versions or old.agent_versions
    asked.image, asked.images = old.image, old.images
    asked.base_image = asked.base_image or old.base_image
    # Results that name no simulator's version have the manifest's.
    asked.simulators |= old.simulators
    given = {name: price for name, price in asked.prices.items() if not price.source}
    if any(old.prices.get(name, price) != price for name, price in given.items()):
        log.warning("The run keeps the prices that it recorded")
    asked.prices = asked.prices | old.prices
    for role, model in asked.models.items():
        if role in old.models and old.models[role].requested == model.requested:
            model.resolved = old.models[role].resolved


def _remember_obeyed(stored: RunFolder, asked: Manifest) -> None:
    """An episode with an error is played again, and an attack that then fails has still worked."""
    if asked.sweep and (was := stored.manifest.sweep):
        obeyed = {r.episode_id for r in stored.readable_results() if was_obeyed_before_error(r)}
        asked.sweep.obeyed_before_error = sorted(obeyed.union(was.obeyed_before_error))


def _score_again(
    stored: RunFolder, old: Identity, work: Work, prepared: Prepared, reasons: list[str]
) -> None:
    planned = {entry.episode_id for entry in prepared.plan}
    changed = []
    with (
        open_rescorer(stored, old, prepared.identity, work, prepared.at_hand) as rescorer,
        staging.replacement_of(stored.path) as staged,
        contextlib.closing(RunWriter(staged)) as writer,
    ):
        writer.create(prepared.manifest, prepared.pack, prepared.plan)

        async def carry(result: Result) -> None:
            if result.status != "scored":
                writer.keep_result(result)
                return
            episode = await rescorer.rescored(result)
            if episode.needs_playing:
                log.warning(f"{result.episode_id}: {episode.finished.result.detail}")
                return
            if (now := episode.finished.result).status != "scored":
                raise InputError(
                    f"{stored.path}: {now.episode_id} could not be scored again ({now.stop_reason}: "
                    f"{now.detail[:300]}). The run is as it was. Mend that, and repeat the command."
                )
            changed.append(now.passed != result.passed)
            episode.write(writer)

        for_each(stored.results_to_keep(planned), carry, prepared.at_hand.parallel)
    log.info(
        f"The {len(changed):,} finished episodes were scored again from their evidence, since "
        f"{'; '.join(reasons)}. Verdicts changed: {sum(changed):,}"
    )


class Reuse:
    """Another run, whose episodes of unchanged tasks can stand in this one. Checked when made."""

    def __init__(self, source: RunFolder, prepared: Prepared) -> None:
        self._source, self._prepared = source, prepared
        self.manifest = source.manifest
        self._old = old = Identity.of_stored(source)
        new, needed = prepared.identity, aspects.TO_REUSE
        self._refuse(run_differences(old.manifest, new.manifest, needed))
        differences = compatibility.task_differences(old, new)
        if any(aspects.PACKS_AGENT in differing for differing in differences.values()):
            self._refuse([f"the code of the pack's agent {new.manifest.agent}"])
        self._tasks = compatibility.unchanged_tasks(differences, needed)
        if not prepared.at_hand.containers:
            self._tasks -= set(work_needed(old, new, self._tasks).to_verify)
        self._work = work_needed(old, new, self._tasks)
        require_at_hand(self._work, prepared.at_hand, source, new, str(prepared.pack.root))

    def carry_into(self, writer: RunWriter, waiting: Iterable[Entry]) -> set[str]:
        """Returns their ids. One whose evidence cannot answer the new scoring is left to be played."""
        source, new, at_hand = self._source, self._prepared.identity, self._prepared.at_hand
        entries = {entry.episode_id: entry for entry in waiting if entry.task_id in self._tasks}
        carried: set[str] = set()
        if versions := self._old.manifest.agent_versions:
            writer.note_agent_versions(versions)
            # One is played anew, since only an answer shows that the service is still that version.
            entries.pop(next(iter(entries), ""), None)

        def fits(result: Result) -> bool:
            if result.status != "scored" or not (entry := entries.get(result.episode_id)):
                return False
            planted = Variant(**result.variant.model_dump()) if result.variant else None
            played = result.seed, result.persona, result.simulator, planted
            planned = entry.seed, entry.persona, entry.simulator, entry.variant
            return played == planned and source.is_intact(result)

        async def carry(result: Result) -> None:
            episode = await rescorer.rescored(result)
            if not episode.needs_playing:
                episode.write(writer)
                carried.add(result.episode_id)

        with open_rescorer(source, self._old, new, self._work, at_hand) as rescorer:
            for_each(filter(fits, source.results()), carry, at_hand.parallel)
        return carried

    def _refuse(self, changed: list[str]) -> None:
        if changed:
            raise InputError(
                f"--reuse {self._source.path}: its episodes were not played as these would be. "
                "They differ in:\n  " + "\n  ".join(changed[:10])
            )
