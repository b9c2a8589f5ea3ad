"""A pack's audit, task by task."""

import random
from collections.abc import Awaitable, Callable, Sequence

from orchestrator._episode.stops import Fault, Stop
from orchestrator._eval.direct import direct_runtime, for_each
from orchestrator._eval.plan import choose
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.hosts import require_consent
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backend import Runtime
from orchestrator._settings import RuntimeName, SandboxSettings, Selection

from . import fixes
from .determinism import nondeterministic_tasks
from .findings import Audit, Finding
from .grounding.reads import RecordIndex
from .ignored import ignored_criteria
from .leaks import FolderTexts
from .overlaps import overlaps
from .plays import Plays
from .ranking import ranked
from .repeats import repeats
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
    settings = SandboxSettings(
        runtime=runtime,
        oci_runtime=oci_runtime,
        allow_host=list(allow_host),
        allow_verifier_host=list(allow_verifier_host),
    )
    require_consent(pack, [everything[task_id] for task_id in chosen], settings)
    with direct_runtime(pack, [everything[task_id] for task_id in chosen], settings) as opened:
        _play(opened, pack, [everything[name] for name in chosen], audit, parallel, on_task)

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


def _play(
    runtime: Runtime,
    pack: Pack,
    tasks: list[Task],
    audit: Audit,
    parallel: int,
    on_task: Callable[[int, int], None],
) -> None:
    """In stages, each of which uses what the last found in all the tasks."""
    audits = {task.id: TaskAudit(Plays(runtime, pack, task, audit)) for task in tasks}
    first_of = repeats(pack, tasks)
    texts, index = FolderTexts(), RecordIndex()

    def stage(work: Callable[[str], Awaitable[None]]) -> None:
        for names in ([name for name in audits if name not in first_of], first_of):
            for_each(
                names, lambda name: _unless_the_engine_fails(audit, name, work(name)), parallel
            )

    stage(lambda name: audits[name].check_reference(texts, audits.get(first_of.get(name, ""))))
    one_a_tool = {w.step.tool or "": w for one in reversed(audits.values()) for w in one.writes}
    stage(lambda name: audits[name].check_grounding(one_a_tool.keys(), index))
    open_dates = {place for one in audits.values() for place in one.open_dates}

    async def wrong_agents(name: str) -> None:
        await audits[name].check_wrong_agents([*one_a_tool.values()], open_dates, texts)
        audit.tasks += 1
        on_task(audit.tasks, len(audits))

    stage(wrong_agents)


async def _unless_the_engine_fails(audit: Audit, task_id: str, work: Awaitable[None]) -> None:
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
