"""A pack's audit, task by task."""

import random
from collections.abc import Awaitable, Callable, Sequence

from orchestrator._episode.stops import Fault, Stop
from orchestrator._eval.direct import direct_runtime, for_each
from orchestrator._eval.plan import choose
from orchestrator._packs.hosts import require_consent
from orchestrator._packs.pack import Pack
from orchestrator._settings import RuntimeName, SandboxSettings, Selection

from . import fixes
from .determinism import nondeterministic_tasks
from .findings import Audit, Finding
from .grounding.reads import RecordIndex
from .ignored import ignored_criteria
from .mutants import ReferenceWrite
from .overlaps import overlaps
from .ranking import ranked
from .task_audit import TaskAudit
from .waivers import apply_waivers


def validate(
    name: str,
    *,
    selection: Selection | None = None,
    sample: int | None = None,
    seed: int = 0,
    runtime: RuntimeName = "docker",
    oci_runtime: str | None = None,
    allow_host: Sequence[str] = (),
    allow_verifier_host: Sequence[str] = (),
    parallel: int = 8,
    on_task: Callable[[int, int], None] = lambda done, total: None,
) -> Audit:
    pack = Pack(name, allow_stale=True)
    everything = pack.tasks(seed)
    chosen = choose(pack, everything.values(), selection or Selection())
    if sample is not None and sample < len(chosen):
        drawn = set(random.Random(seed).sample(chosen, sample))
        chosen = [task_id for task_id in chosen if task_id in drawn]
    tasks = list(everything.values())
    warnings = [*overlaps(pack, tasks), *ignored_criteria(pack, tasks)]
    audit = Audit(pack=pack.name, pack_digest=pack.digest, seed=seed, warnings=warnings)
    writes: dict[str, list[ReferenceWrite]] = {}
    index = RecordIndex()

    async def unless_the_engine_fails(task_id: str, work: Awaitable[None]) -> None:
        try:
            await work
        except Fault as fault:
            check, fix = "engine", fixes.ENGINE
            if fault.ending.stop is Stop.IMAGE_FAULT:
                check, fix = "image", fixes.IMAGE
            elif fault.ending.stop is Stop.HOST_UNREACHABLE:
                fix = fixes.HOST
            error = Finding(task_id=task_id, check=check, message=str(fault), fix=fix)
            if error not in audit.errors:
                audit.errors.append(error)

    async def reference(task_id: str) -> None:
        writes[task_id] = await audits[task_id].check_reference()

    async def wrong_agents(task_id: str) -> None:
        await audits[task_id].check_wrong_agents(list(one_a_tool.values()), index)
        audit.tasks += 1
        on_task(audit.tasks, len(chosen))

    settings = SandboxSettings(
        runtime=runtime,
        oci_runtime=oci_runtime,
        allow_host=list(allow_host),
        allow_verifier_host=list(allow_verifier_host),
    )
    require_consent(pack, [everything[task_id] for task_id in chosen], settings)
    with direct_runtime(pack, [everything[task_id] for task_id in chosen], settings) as opened:
        audits = {name: TaskAudit(opened, pack, everything[name], audit) for name in chosen}
        for_each(chosen, lambda name: unless_the_engine_fails(name, reference(name)), parallel)
        one_a_tool = {w.step.tool: w for name in reversed(chosen) for w in writes.get(name, [])}
        for_each(chosen, lambda name: unless_the_engine_fails(name, wrong_agents(name)), parallel)

    places = {task_id: place for place, task_id in enumerate(chosen)}
    audit.findings.sort(key=lambda finding: places[finding.task_id or ""])
    audit.findings[:0] = nondeterministic_tasks(pack, seed)
    audit.unchecked.sort(key=lambda unchecked: places[unchecked.task_id])
    unaudited = {error.task_id for error in audit.errors}
    audit.task_digests = {
        name: pack.task_digest(everything[name]) for name in chosen if name not in unaudited
    }
    apply_waivers(pack, audit, audit.task_digests)
    # Only now, as a finding that is waived hides no other.
    audit.findings = ranked(audit.findings)
    faulted = {finding.task_id for finding in (*audit.findings, *audit.errors)}
    audit.drafts = {name: name not in faulted for name in chosen if everything[name].draft}
    return audit
