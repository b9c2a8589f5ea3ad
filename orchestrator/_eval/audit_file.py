"""Reads what `validate --json` printed, for a run that leaves out the tasks it found unsound."""

import collections
from collections.abc import Iterable
from pathlib import Path

import structlog
from pydantic import BaseModel, StrictBool, TypeAdapter

from orchestrator._episode.job import Entry
from orchestrator._errors import InputError
from orchestrator._files import Document, read_text
from orchestrator._files.document import parse_document
from orchestrator._packs.pack import Pack
from orchestrator._store.figure_stamps import AuditStamp, Flaw, Standing
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import RunFolder

log = structlog.get_logger()

_LONGEST_MESSAGE = 300
_MAKE_ONE = "Make one with `orchestrate validate PACK --out FILE`."
_WHY: dict[Standing, str] = {
    "unsound": "unsound",
    "changed": "changed since the audit",
    "audit_failed": "with an error in the audit",
    "not_audited": "not in the audit",
}


class _Finding(BaseModel):
    task_id: str | None
    check: str
    message: str
    unsound: StrictBool
    unless_judged: bool = False


class _Unchecked(BaseModel):
    task_id: str


class _Audit(BaseModel):
    """The part of it that a run needs."""

    pack: str
    seed: int
    pack_digest: str | None = None
    task_digests: dict[str, str]
    findings: list[_Finding]
    waived: list[_Finding] = []
    errors: list[_Finding] = []
    unchecked: list[_Unchecked] = []


_AUDIT = TypeAdapter(_Audit)


def audit_for_plan(file: Path, manifest: Manifest, pack: Pack, plan: list[Entry]) -> AuditStamp:
    distinct = {(entry.task_id, entry.seed) for entry in plan}
    digests = {(name, seed): pack.task_digest(pack.tasks(seed)[name]) for name, seed in distinct}
    return _checked(file, manifest, [(e.task_id, digests[e.task_id, e.seed]) for e in plan])


def audited(run: RunFolder, file: Path | None) -> RunFolder:
    """A stored run, seen with this audit in place of its own. Its folder is left as it is."""
    if file:
        episodes = [(result.task_id, result.task_digest) for result in run.results()]
        run.manifest.audit = _checked(file, run.manifest, episodes)
    return run


def _checked(file: Path, manifest: Manifest, episodes: list[tuple[str, str]]) -> AuditStamp:
    """`episodes` has the task's id and digest for each of the run's."""
    audit = _read(file)
    if audit.pack != manifest.pack.name:
        raise InputError(
            f"{file}: is an audit of {audit.pack}, not of {manifest.pack.name}. {_MAKE_ONE}"
        )
    stamp = _stamp(audit)
    counts = collections.Counter(stamp.standing(*task) for task in set(episodes))
    found = ", ".join(f"{counts[kind]:,} {words}" for kind, words in _WHY.items() if counts[kind])
    fix = "Run `orchestrate validate` on the run's pack and tasks"
    if counts["changed"] and audit.seed != manifest.seed:
        fix += f", with --seed {manifest.seed}"
    unknown = counts.total() - counts["sound"] - counts["unsound"]
    # What is only a part of a run may hold none of its sound tasks.
    if not counts["sound"] and len(episodes) >= manifest.planned_in_all_shards:
        if not unknown:
            fix = "Mend the tasks, choose others, or leave out --audit"
        raise InputError(f"{file}: leaves no sound task in this run ({found}). {fix}.")
    if unknown:
        log.warning(f"{file}: says nothing of some of this run's tasks ({found}). {fix}.")
    return stamp


def _read(file: Path) -> _Audit:
    document = _parsed(file)
    keys = document.value.keys() if isinstance(document.value, dict) else set()
    if not keys >= {"pack", "findings"}:
        raise InputError(f"{file}: is not an audit, as it has no `findings`. {_MAKE_ONE}")
    if "task_digests" not in keys:
        raise InputError(
            f"{file}: is from an earlier Orchestrate, and does not say which tasks it audited. "
            + _MAKE_ONE
        )
    return document.read_as(_AUDIT)


def _parsed(file: Path) -> Document:
    text = read_text(file)
    if not text.strip():
        raise InputError(f"{file}: is empty, so `validate` may not have finished. {_MAKE_ONE}")
    try:
        return parse_document(str(file), text, ".json")
    except InputError as error:
        raise InputError(f"{error}\nAn audit is one JSON object. {_MAKE_ONE}") from None


def _stamp(audit: _Audit) -> AuditStamp:
    def tasks_of(finding: _Finding) -> Iterable[str]:
        """One that names no task is of the whole pack."""
        return audit.task_digests if finding.task_id is None else [finding.task_id]

    flaws: dict[str, dict[str, Flaw]] = collections.defaultdict(dict)
    for finding in audit.findings:
        flaw = Flaw(
            check=finding.check,
            message=finding.message[:_LONGEST_MESSAGE],
            unless_judged=finding.unless_judged,
        )
        for task_id in tasks_of(finding) if finding.unsound else ():
            flaws[task_id].setdefault(finding.check, flaw)
    return AuditStamp(
        seed=audit.seed,
        pack_digest=audit.pack_digest,
        task_digests=audit.task_digests,
        unsound={task_id: list(by_check.values()) for task_id, by_check in flaws.items()},
        failed={name: e.message[:_LONGEST_MESSAGE] for e in audit.errors for name in tasks_of(e)},
        waived=sorted({name for one in audit.waived if one.unsound for name in tasks_of(one)}),
        partly_audited=sorted({one.task_id for one in audit.unchecked}),
    )
