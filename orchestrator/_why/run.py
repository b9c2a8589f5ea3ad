"""`why` over a stored run."""

from collections.abc import Callable
from dataclasses import dataclass

from orchestrator._episode.results import Result
from orchestrator._episode.stops import Fault
from orchestrator._eval.direct import direct_runtime, for_each
from orchestrator._packs.hosts import AskedHosts, require_same_hosts, with_hosts
from orchestrator._packs.masks import task_masker
from orchestrator._settings import RuntimeName, SandboxSettings
from orchestrator._store.reader import RunFolder

from .explain import NOT_REPLAYABLE, Explainer, unexplained
from .findings import Causes, Finding, grouped

_IN_A_CONTAINER = "Its agent is a program in the container, whose work is not in the trace."


@dataclass(frozen=True, kw_only=True)
class Options:
    """Where the replays run, and how many there may be."""

    most_plays: int
    parallel: int
    runtime: RuntimeName | None
    oci_runtime: str | None
    hosts: SandboxSettings


def find_causes(
    run: RunFolder,
    episode: str | None,
    options: Options,
    keep: Callable[[RunFolder, Causes], None],
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Causes, bool]:
    """The causes, and whether a fault of the machine's kept any from being looked into.

    `keep` is given what was found, even if the search is interrupted.
    """
    is_a_program = bool(run.manifest.agent_program)
    failures = [result for result in run.results() if result.passed is False]
    chosen = _named(run, episode, failures) if episode else failures
    findings: list[Finding] = []
    had_faults = False

    def add(finding: Finding) -> None:
        findings.append(finding)
        on_progress(len(findings), len(chosen))

    try:
        if is_a_program:
            findings += [unexplained(result, NOT_REPLAYABLE, _IN_A_CONTAINER) for result in chosen]
        elif chosen:
            had_faults = _look_into_each(run, chosen, options, add)
    finally:
        causes = grouped(findings, len(failures))
        if findings:
            keep(run, causes)
    return causes, had_faults


def _look_into_each(
    run: RunFolder, chosen: list[Result], options: Options, add: Callable[[Finding], None]
) -> bool:
    """Whether the machine failed for any."""
    pack = run.pack()
    run.require_whole(pack)
    faults: list[Fault] = []

    async def look_into(result: Result) -> None:
        task = pack.tasks(result.seed)[result.task_id]
        masker, shared = task_masker(pack, task), pack.shared_state(task.initial_state_ref)
        recorded = run.unmasked_evidence(result, masker, [shared])
        assert recorded
        try:
            add(await explainer.finding(result, recorded))
        except Fault as fault:
            faults.append(fault)
            add(unexplained(result, NOT_REPLAYABLE, masker.text(str(fault))))

    tasks = [pack.tasks(result.seed)[result.task_id] for result in chosen]
    with direct_runtime(pack, tasks, _sandbox_settings(run, options)) as runtime:
        explainer = Explainer(runtime, pack, options.most_plays)
        for_each(chosen, look_into, options.parallel)
    return bool(faults)


def _named(run: RunFolder, name: str, failures: list[Result]) -> list[Result]:
    """A task's id or a case stands for all of its failed episodes."""
    if run.result(name).episode_id == name:
        return [result for result in failures if result.episode_id == name]
    return [result for result in failures if name in (result.task_id, result.case)]


def _sandbox_settings(run: RunFolder, options: Options) -> SandboxSettings:
    manifest = run.manifest
    settings = with_hosts(manifest.sandbox_in(options.runtime, options.oci_runtime), options.hosts)
    reached = AskedHosts(manifest.allow_host, manifest.allow_verifier_host)
    require_same_hosts(run.path, reached, settings)
    return settings
