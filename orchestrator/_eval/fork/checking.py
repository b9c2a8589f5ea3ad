"""Refuses a fork whose earlier steps no longer replay, before any agent is asked."""

from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.episode import open_episode
from orchestrator._episode.fork.takeover import Takeover
from orchestrator._episode.stops import Fault, Stop
from orchestrator._episode.verify.reward_script import ScriptVerifier
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings
from orchestrator._store.reader import RunFolder

from ..direct import direct_runtime, for_each
from .planning import Fork


def require_replay(fork: Fork, pack: Pack, settings: SandboxSettings) -> None:
    """Any other fault is left for the run, which retries it and reports it."""
    entry = fork.origin.entry

    async def replay(_: object) -> None:
        try:
            async with open_episode(
                runtime, pack, entry.task_id, entry.seed, variant=entry.variant
            ) as episode:
                if episode.workspace:
                    verifier = ScriptVerifier(pack, episode.task)
                    await verifier.before_agent(episode.workspace.container)
                takeover = Takeover(Dialogue(episode, None, None), fork.recording, fork.origin.step)
                await takeover.replay(opens=False)
                await takeover.replay_all_before_step()
        except Fault as fault:
            if fault.ending.stop is Stop.PREFIX_DIVERGED:
                raise _refusal(fork, fault.ending.detail) from None

    with direct_runtime(pack, [pack.tasks(entry.seed)[entry.task_id]], settings) as runtime:
        for_each([entry], replay, 1)


def require_some_replay(fork: Fork, played: RunFolder) -> None:
    """For a cluster, where only the nodes can replay. No agent was asked in such episodes."""
    results = list(played.results())
    if results and all(result.stop_reason == Stop.PREFIX_DIVERGED for result in results):
        raise _refusal(fork, results[0].detail)


def _refusal(fork: Fork, detail: str) -> InputError:
    origin = fork.origin
    return InputError(
        f"{origin.run.path}: {origin.result.episode_id} cannot be forked at step {origin.step}. {detail}"
    )
