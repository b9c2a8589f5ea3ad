"""`orchestrate rescore`: a run's stored evidence, scored again into another run folder."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import structlog

from orchestrator._analysis.overview import write_summary
from orchestrator._analysis.summary import Summary
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Result
from orchestrator._errors import InputError
from orchestrator._packs.format.sections import reward_of
from orchestrator._packs.pack import Pack
from orchestrator._settings import ModelSettings, SandboxSettings
from orchestrator._store import aspects
from orchestrator._store import manifest as stamps
from orchestrator._store.compatibility import Identity
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import MANIFEST, RunFolder
from orchestrator._store.writer import RunWriter

from .audit_file import audit_for_plan
from .direct import for_each
from .forked_work import forked_lines, open_files, usable_processes
from .prices import read_prices
from .rescorer import Rescorer, open_rescorer
from .rescoring_work import AtHand, Work, work_needed
from .reverifying import NEEDS_THE_CONTAINER, has_new_service_checks, require_verifiable

log = structlog.get_logger()

_FEWEST_EACH = 50
"""Episodes that are worth a process."""


def rescore(
    source: RunFolder,
    out: Path,
    pack_name: str | None = None,
    *,
    verify: bool = False,
    parallel: int = 8,
    judge_model: ModelSettings | None = None,
    prices: Path | None = None,
    hosts: SandboxSettings | None = None,
    audit: Path | None = None,
) -> Summary:
    files_before = open_files()
    old = Identity.of_stored(source)
    pack = Pack(pack_name, source.manifest.limit_flags) if pack_name else old.pack
    if pack.name != source.manifest.pack.name:
        raise InputError(
            f"--pack {pack_name}: is {pack.name}, but the run is of {source.manifest.pack.name}."
        )
    _require_new_folder(source, out)
    source.require_whole(old.pack)
    plan = [entry for entry in source.plan() if entry.task_id in pack.tasks(entry.seed)]
    if not plan:
        raise InputError(f"--pack {pack_name}: has none of the run's tasks.")
    manifest = _manifest(source, pack, plan, judge_model, prices)
    if audit:
        manifest.audit = audit_for_plan(audit, manifest, pack, plan)
    new = Identity.of_planned(manifest, pack, plan)
    undone = Work() if judge_model else work_needed(old, new, new.tasks)
    if undone.to_judge:
        manifest = stamps.scored_by(manifest, pack, {entry.seed for entry in plan}, judged=False)
    if undone.to_read:
        manifest = stamps.with_words_unread(manifest, [source.manifest])
    if verify and pack.file.shell and not old.pack.file.shell:
        raise InputError(
            f"--verify: {source.path} had no shell, so it kept no files to test. "
            "Run `orchestrate eval` again."
        )
    _require_same_service_checks(old.pack, pack, plan)
    if verify:
        require_verifiable(pack, [pack.tasks(entry.seed)[entry.task_id] for entry in plan])
    else:
        _require_same_checks(old, new, plan)
    if pack.behaviour_digest != old.pack.behaviour_digest:
        log.warning(
            "The world has changed, so these episodes will not stand for the new one's. "
            "`orchestrate replay --pack` shows whether it matters"
        )

    work = Work(to_verify=new.tasks if verify else (), to_judge=new.tasks, to_read=new.tasks)
    at_hand = AtHand(judge_model, verify, parallel, hosts)
    processes = 1
    if not judge_model and not verify:
        processes = usable_processes(min(parallel, len(plan) // _FEWEST_EACH), files_before)
    with (
        open_rescorer(source, old, new, work, at_hand, aspects.VOIDS_EVIDENCE) as rescorer,
        contextlib.closing(RunWriter(out)) as writer,
    ):
        writer.require_empty()
        writer.create(manifest, pack, plan)
        kept = {entry.episode_id for entry in plan}

        def results() -> Iterable[Result]:
            return (result for result in source.results() if result.episode_id in kept)

        async def carry(result: Result) -> None:
            (await rescorer.rescored(result)).write(writer)

        if processes > 1:
            _carry_in_processes(results, rescorer, writer, processes)
        else:
            for_each(results(), carry, parallel)
        return write_summary(writer.path)


def _carry_in_processes(
    results: Callable[[], Iterable[Result]], rescorer: Rescorer, writer: RunWriter, processes: int
) -> None:
    """Each writes its episodes' evidence. Only this one writes results, in the source's order."""

    def carry_share(share: Iterable[Result], out: BinaryIO) -> None:
        async def carry_apart(result: Result) -> None:
            new = (await rescorer.rescored(result)).write_evidence(writer)
            sys.stdout.flush()  # What a scorer printed would end with the process.
            out.write(new.model_dump_json().encode() + b"\n")
            out.flush()

        for_each(share, carry_apart, 1)

    async def carry(pair: tuple[Result, bytes | None]) -> None:
        result, line = pair
        if line and (new := Result.model_validate_json(line)).episode_id == result.episode_id:
            writer.keep_result(new)
        else:
            writer.clear(result.episode_id)  # A process that failed may have begun it.
            (await rescorer.rescored(result)).write(writer)

    with forked_lines(results, carry_share, processes) as lines:
        for_each(zip(results(), lines, strict=False), carry, 1)


def _require_new_folder(source: RunFolder, out: Path) -> None:
    if out.resolve().is_relative_to(source.path.resolve()):
        raise InputError(
            f"--out {out}: is in the run itself, which is left as it is. Choose another."
        )
    if (out / MANIFEST).exists():
        raise InputError(f"{out}: already holds a run. Choose another --out.")


def _require_same_service_checks(old: Pack, new: Pack, plan: list[Entry]) -> None:
    for task_id, seed in dict.fromkeys((entry.task_id, entry.seed) for entry in plan):
        if has_new_service_checks(old, old.tasks(seed)[task_id], new, new.tasks(seed)[task_id]):
            raise InputError(
                f"A hidden test of {task_id} has changed, and needs the services as the agent "
                "left them, which a run does not keep. Run `orchestrate eval` again."
            )


def _require_same_checks(old: Identity, new: Identity, plan: list[Entry]) -> None:
    """A check that never ran would fail every agent."""
    for task_id, seed in dict.fromkeys((entry.task_id, entry.seed) for entry in plan):
        if reward_of(new.pack.tasks(seed)[task_id]):
            was, now = (run.fingerprints(task_id, seed) for run in (old, new))
            if was[aspects.REWARD_SCRIPT] != now[aspects.REWARD_SCRIPT]:
                raise InputError(
                    f"The `reward` script of {task_id} has changed, and {NEEDS_THE_CONTAINER}. "
                    "Run `orchestrate eval` again."
                )
    if changed := work_needed(old, new, new.tasks).to_verify:
        raise InputError(
            f"The hidden tests of {min(changed)} have changed. Add --verify to run them."
        )


def _manifest(
    source: RunFolder,
    pack: Pack,
    plan: list[Entry],
    judge_model: ModelSettings | None,
    prices: Path | None,
) -> Manifest:
    manifest = source.manifest.model_copy(deep=True)
    manifest.run_id, manifest.created = stamps.new_identity(pack)
    manifest.pack_since = None
    # Old criteria are no newer for being applied again.
    if pack.digest == source.manifest.pack.digest:
        manifest.pack_since = source.manifest.pack_date
    manifest.rescored_from = source.manifest.run_id
    manifest.planned = len(plan)
    if dropped := len(source.plan()) - len(plan):
        log.warning("Episodes of tasks that the pack no longer has are left out", count=dropped)
        if not manifest.shard:
            manifest.planned_in_all_shards -= dropped
    if judge_model:
        listed = read_prices(prices, [judge_model])
        # The other roles' costs stay as they were, and so do their prices.
        if judge_model.name in listed:
            manifest.prices[judge_model.name] = listed[judge_model.name]
        manifest.models["judge"] = stamps.model_stamp(judge_model)
    elif prices:
        raise InputError("--prices prices only a new judge here. Add --judge-model NAME.")
    return stamps.scored_by(manifest, pack, {entry.seed for entry in plan})
