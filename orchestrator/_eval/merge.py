"""Joins the shards of a run into the run that they were cut from."""

import contextlib
import shutil
from pathlib import Path

import structlog

from orchestrator._analysis.overview import write_summary
from orchestrator._analysis.summary import Summary
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Result
from orchestrator._errors import InputError
from orchestrator._files.locks import is_locked
from orchestrator._sandbox import playable
from orchestrator._store import aspects, compatibility, same_scoring
from orchestrator._store import manifest as stamps
from orchestrator._store.compatibility import Identity
from orchestrator._store.figure_stamps import AuditStamp
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import RunFolder
from orchestrator._store.spending import SPENDING
from orchestrator._store.writer import RunWriter

from .agent_files import run_differences
from .direct import for_each
from .plan import joined_shards
from .rescorer import open_rescorer
from .rescoring_work import AtHand, Work, require_at_hand, work_needed

log = structlog.get_logger()


def merge(shards: list[RunFolder], out: Path) -> Summary:
    """Shards that were scored differently are all scored as the latest's pack scores today."""
    by_number = _numbered(shards)
    if running := next((shard for shard in shards if is_locked(shard.path)), None):
        raise InputError(f"{running.path}: is still running. Wait for it, or leave it out.")
    latest = max(reversed(shards), key=lambda shard: shard.manifest.pack_date)
    identities = {shard: Identity.of_stored(shard) for shard in shards}
    pack = identities[latest].pack
    for shard, identity in identities.items():
        shard.require_whole(identity.pack)
    plan = _whole_plan([by_number[number] for number in sorted(by_number)])
    manifest = _manifest(by_number, latest)
    manifest.pack_since = latest.manifest.pack_date
    manifest.run_id, manifest.created = stamps.new_identity(pack)
    if any(same_scoring.scoring_differences(s.manifest, latest.manifest) for s in shards):
        manifest = stamps.scored_by(manifest, pack, {entry.seed for entry in plan})
    whole = Identity(manifest, lambda: pack, lambda: plan)
    for shard, identity in identities.items():
        differences = compatibility.shard_differences(identity, whole, identities.values())
        _refuse(latest, shard, compatibility.described(differences, aspects.TO_MERGE))
    work = {shard: _rescoring(shard, identities[shard], whole, latest) for shard in shards}
    if any(needed and needed.to_read for needed in work.values()):
        manifest = stamps.with_words_unread(manifest, [shard.manifest for shard in shards])

    with contextlib.closing(RunWriter(out)) as writer:
        writer.require_empty()
        writer.create(manifest, pack, plan)
        for shard in shards:
            _copy_files(shard, out)
            if (needed := work[shard]) is not None:
                reasons = "; ".join(
                    same_scoring.scoring_differences(shard.manifest, whole.manifest)
                )
                log.info(
                    f"{shard.path} is scored again from its evidence, by the pack of "
                    f"{latest.path}, since {reasons}"
                )
                _score_again(shard, identities[shard], whole, needed, writer)
            else:
                for result in shard.results():
                    writer.keep_result(result)
        if manifest.missing_shards:
            log.warning(f"Shards are missing: {', '.join(manifest.missing_shards)}")
        return write_summary(writer.path)


def shared_audit(shards: list[RunFolder]) -> AuditStamp | None:
    """That of the newest shard that has one. Each covers the whole pack."""
    audited = [shard.manifest for shard in shards if shard.manifest.audit]
    return max(audited, key=lambda manifest: manifest.created).audit if audited else None


def _whole_plan(shards: list[RunFolder]) -> list[Entry]:
    plan = joined_shards(shard.plan() for shard in shards)
    if len({entry.episode_id for entry in plan}) < len(plan):
        raise InputError(
            f"{shards[0].path} and the other shards overlap, as their packs list the tasks in "
            "another order. Run them all on one pack."
        )
    return plan


def _manifest(by_number: dict[int, RunFolder], latest: RunFolder) -> Manifest:
    shards = [by_number[number].manifest for number in sorted(by_number)]
    manifest = latest.manifest.model_copy(deep=True)
    assert manifest.shard
    count = manifest.shard[1]
    manifest.shard, manifest.planned = None, manifest.planned_in_all_shards
    manifest.merged_from = [shard.run_id for shard in shards]
    manifest.missing_shards = [f"{n}/{count}" for n in range(1, count + 1) if n not in by_number]
    manifest.agent_named = all(shard.agent_named for shard in shards)
    manifest.agent_versions = sorted({one for shard in shards for one in shard.agent_versions})
    manifest.images = playable.joined(*(shard.images for shard in shards))
    manifest.image = playable.first_tag(manifest.images)
    if manifest.sweep:
        obeyed = (shard.sweep.obeyed_before_error for shard in shards if shard.sweep)
        manifest.sweep.obeyed_before_error = sorted(set[str]().union(*obeyed))
    manifest.audit = shared_audit([by_number[number] for number in sorted(by_number)])
    for shard in shards:
        if shard.audit and shard.audit != manifest.audit:
            log.warning(f"{shard.run_id} had another audit, and the newest shard's is used")
        if playable.differ(shard.images, manifest.images):
            log.warning(f"{shard.run_id} was played on another build of an image than the others")
        if shard.prices != latest.manifest.prices:
            log.warning(f"{shard.run_id} had other prices, and its episodes keep their costs")
        manifest.agent_files = manifest.agent_files or shard.agent_files
        manifest.base_image = manifest.base_image or shard.base_image
        manifest.unchecked_tasks |= shard.unchecked_tasks
        if judge := shard.models.get("judge"):
            manifest.models.setdefault("judge", judge)
    return manifest


def _rescoring(
    shard: RunFolder, identity: Identity, whole: Identity, latest: RunFolder
) -> Work | None:
    """What it takes to score the shard as the whole is scored. None, if it is so already."""
    if not same_scoring.scoring_differences(shard.manifest, whole.manifest):
        return None
    work = work_needed(identity, whole, identity.tasks)
    require_at_hand(work, AtHand(), shard, whole, str(latest.path / "pack"))
    return work


def _score_again(
    shard: RunFolder, identity: Identity, whole: Identity, work: Work, writer: RunWriter
) -> None:
    async def carry(result: Result) -> None:
        if result.status != "scored":
            writer.keep_result(result)
            return
        episode = await rescorer.rescored(result)
        writer.clear(result.episode_id)
        episode.write(writer)

    with open_rescorer(shard, identity, whole, work, AtHand()) as rescorer:
        for_each(shard.results(), carry, 1)


def _copy_files(shard: RunFolder, out: Path) -> None:
    for part in ("episodes", "files", "logs"):
        if (shard.path / part).is_dir():
            shutil.copytree(shard.path / part, out / part, symlinks=True, dirs_exist_ok=True)
    if (shard.path / SPENDING).exists():
        with (out / SPENDING).open("ab") as spending:
            spending.write((shard.path / SPENDING).read_bytes().rstrip() + b"\n")


def _refuse(one: RunFolder, other: RunFolder, changed: list[str]) -> None:
    if changed:
        raise InputError(
            f"{one.path} and {other.path} are not shards of one run. They differ in:\n  "
            + "\n  ".join(changed[:10])
        )


def _numbered(shards: list[RunFolder]) -> dict[int, RunFolder]:
    by_number: dict[int, RunFolder] = {}
    first = shards[0]
    for shard in shards:
        if not shard.manifest.shard or not first.manifest.shard:
            raise InputError(f"{shard.path}: is not a shard. Merge runs made with --shard I/N.")
        number, count = shard.manifest.shard
        changed = run_differences(first.manifest, shard.manifest, aspects.TO_MERGE)
        if count != first.manifest.shard[1]:
            changed.append(f"number of shards: {first.manifest.shard[1]}, against {count}")
        sizes = first.manifest.planned_in_all_shards, shard.manifest.planned_in_all_shards
        if sizes[0] != sizes[1]:
            changed.append("planned episodes: {}, against {}".format(*sizes))
        _refuse(first, shard, changed)
        if number in by_number:
            raise InputError(
                f"{by_number[number].path} and {shard.path} overlap: both are shard {number}. Drop one."
            )
        by_number[number] = shard
    # What the first did not record, the others are held to among themselves.
    for recorded in aspects.OPTIONAL:
        having = [shard for shard in shards if recorded(shard.manifest) is not None]
        for shard in having[1:]:
            changed = run_differences(having[0].manifest, shard.manifest, aspects.TO_MERGE)
            _refuse(having[0], shard, changed)
    return by_number
