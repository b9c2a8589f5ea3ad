"""Runs a run's recorded calls again, in fresh containers, and checks every hash.

A guided user is played again too, from its stored readings.
"""

import dataclasses
import hashlib
from collections.abc import Sequence

from pydantic import BaseModel

from orchestrate_scorers import workspace
from orchestrate_scorers.evidence import Evidence, TraceLine
from orchestrator._episode.dialogue import user_context
from orchestrator._episode.episode import Episode, open_episode
from orchestrator._episode.prefix import Diverged, Replayer, why_inexact
from orchestrator._episode.results import Result
from orchestrator._episode.stops import Fault, Stop
from orchestrator._episode.variants.planting import without_permission
from orchestrator._episode.verify.reward_script import ScriptVerifier
from orchestrator._errors import InputError
from orchestrator._packs.hosts import AskedHosts, require_same_hosts
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._redaction.tokens import TOKEN
from orchestrator._sandbox.backend import Runtime
from orchestrator._settings import RuntimeName
from orchestrator._settings.hosts import names_in
from orchestrator._store.reader import RunFolder

from .direct import direct_runtime, for_each
from .replayed_user import ReplayedUser, turns_to_replay

_NO_LIMITS = {"steps": 10**9, "seconds": 10**7}


class Divergence(BaseModel):
    """The first place at which a replayed episode differs from its record."""

    episode_id: str
    step: int | None
    """The first whose hash differs. 0 is the starting state, and None the freeze."""
    what: str
    recorded: str | None
    replayed: str | None


class Replay(BaseModel):
    """What a replay found, as `--json` prints it."""

    episodes: int = 0
    calls: int = 0
    user_turns: int = 0
    """Those of guided users, which the script has spoken again."""
    skipped: int = 0
    """Episodes that never reached their freeze."""
    divergences: list[Divergence] = []
    errors: dict[str, str] = {}

    @property
    def exit_code(self) -> int:
        if self.divergences:
            return 1
        return 3 if self.errors or not self.episodes else 0


def replay(
    run: RunFolder,
    pack_name: str | None,
    kind: RuntimeName | None,
    parallel: int,
    oci_runtime: str | None = None,
    allow_host: Sequence[str] = (),
) -> Replay:
    if run.manifest.agent_program:
        raise InputError(
            f"{run.path}: its agent is a program in the container, whose work is not in the "
            "trace, so it cannot be replayed. `orchestrate rescore` works on it."
        )
    played_with = run.pack()
    run.require_whole(played_with)
    pack = Pack(pack_name or played_with.root, run.manifest.limit_flags | _NO_LIMITS)
    tasks = []
    for entry in run.plan():
        if entry.task_id not in pack.tasks(entry.seed):
            raise InputError(f"{pack.root}: has no task '{entry.task_id}'. Give the run's pack.")
        tasks.append(pack.tasks(entry.seed)[entry.task_id])
    report = Replay()

    async def check(result: Result) -> None:
        task = played_with.tasks(result.seed)[result.task_id]
        shared = played_with.shared_state(task.initial_state_ref)
        evidence = run.unmasked_evidence(result, task_masker(played_with, task), [shared])
        if evidence is None:
            report.skipped += 1
            return
        try:
            divergence = await _first_divergence(runtime, pack, played_with, result, evidence)
        except Fault as fault:
            report.errors[result.episode_id] = str(fault)
            return
        if divergence and (why := why_inexact(evidence.trace[: divergence.step], played_with)):
            report.errors[result.episode_id] = why
            return
        report.episodes += 1
        report.calls += len(evidence.trace)
        report.user_turns += len(turns_to_replay(result, evidence))
        if divergence:
            report.divergences.append(divergence)

    settings = run.manifest.sandbox_in(kind, oci_runtime)
    # No verifier runs, so its hosts open nothing. They only bear on which of these the agent gets.
    for_verifier = names_in(run.manifest.allow_verifier_host)
    settings = dataclasses.replace(
        settings, allow_host=list(allow_host), allow_verifier_host=for_verifier
    )
    require_same_hosts(run.path, AskedHosts(agent=run.manifest.allow_host), settings)
    with direct_runtime(pack, tasks, settings) as runtime:
        for_each(run.results(), check, parallel)
    report.divergences.sort(key=lambda divergence: divergence.episode_id)
    return report


def _for_this_pack(line: TraceLine, pack: Pack, played_with: Pack) -> TraceLine:
    """A call that was malformed is tried after all, where its tool has changed since."""
    unchanged = pack.tools.get(line.tool) == played_with.tools.get(line.tool)
    if unchanged or line.args is None:
        return line
    return line.model_copy(update={"error_kind": None})


async def _first_divergence(
    runtime: Runtime, pack: Pack, played_with: Pack, result: Result, evidence: Evidence
) -> Divergence | None:
    try:
        return await _replay(runtime, pack, played_with, result, evidence)
    except Diverged as diverged:
        return Divergence(episode_id=result.episode_id, **vars(diverged))


async def _replay(
    runtime: Runtime, pack: Pack, played_with: Pack, result: Result, evidence: Evidence
) -> Divergence | None:
    """Raises `Diverged` at a step, and returns what differs after the last."""
    recorded = [_for_this_pack(line, pack, played_with) for line in evidence.trace]
    async with open_episode(
        runtime, pack, result.task_id, result.seed, variant=result.variant
    ) as episode:
        if episode.workspace:
            await ScriptVerifier(pack, episode.task).before_agent(episode.workspace.container)
        replayer = Replayer(episode, recorded, same_replies=False)
        replayer.check_start(result.initial_state_hash)
        # A request from the container is made again by the command that made it.
        for line in (line for line in recorded if not line.via):
            await replayer.call(line)
        again = await episode.freeze()
    replayer.check_to(len(recorded))

    files = None if again.last_files is None else workspace.digest(again.last_files)
    paths = workspace.changed_paths(evidence.last_files or {}, again.last_files or {})
    where = f", first at {task_masker(pack, episode.task).text(paths[0])}" if paths else ""
    comparisons = [
        ("the last state", result.final_state_hash, episode.recorder.state_hash),
        (f"the workspace{where}", result.workspace_digest, files),
    ]
    for what, old, replayed in comparisons:
        if old != replayed:
            return Divergence(
                episode_id=result.episode_id, step=None, what=what, recorded=old, replayed=replayed
            )
    return await _users_divergence(episode, result, evidence)


async def _users_divergence(
    episode: Episode, result: Result, evidence: Evidence
) -> Divergence | None:
    said = turns_to_replay(result, without_permission(evidence, result.variant))
    user = episode.task.user
    if not (said and user):
        return None
    replayed_user = ReplayedUser(user_context(episode, user, result.persona), evidence.trace)
    turns = [turn async for turn in replayed_user.turns(said)]
    for number, turn in enumerate(turns, start=1):
        if turn.recorded != turn.replayed:
            if TOKEN.search(f"{turn.recorded}{turn.replayed}"):
                why = f"the user's turn {number} holds a masked value that the pack does not"
                raise Fault(Stop.SIMULATOR_FAULT, why)
            return Divergence(
                episode_id=result.episode_id,
                step=turn.after_step,
                what=f"the user's turn {number}",
                recorded=_digest(turn.recorded),
                replayed=turn.replayed and _digest(turn.replayed),
            )
    return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
