"""Refuses a fork whose earlier steps no longer replay, before any agent is asked."""

from orchestrate_scorers.evidence import TraceLine
from orchestrate_scorers.workspace import Files, changed_paths
from orchestrator._episode.dialogue import Dialogue
from orchestrator._episode.episode import open_episode
from orchestrator._episode.fork.catching_up import may_have_written
from orchestrator._episode.fork.divergence import ways_round
from orchestrator._episode.fork.playback import Playback
from orchestrator._episode.stops import Fault, Stop
from orchestrator._episode.verify.reward_script import ScriptVerifier
from orchestrator._errors import InputError
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backend import Runtime
from orchestrator._settings import SandboxSettings
from orchestrator._store.reader import RunFolder

from ..direct import direct_runtime, for_each
from .origin import Origin


def require_replay(origin: Origin, pack: Pack, settings: SandboxSettings) -> None:
    """Any other fault is left for the run, which retries it and reports it."""
    task = pack.tasks(origin.entry.seed)[origin.entry.task_id]
    with direct_runtime(pack, [task], settings) as runtime:
        try:
            for_each([_Rehearsal(origin, pack, runtime)], _Rehearsal.check, 1)
        except Fault as fault:
            if fault.ending.stop is Stop.PREFIX_DIVERGED:
                detail = task_masker(pack, task).text(fault.ending.detail)
                raise _refusal(origin, detail) from None


def require_some_replay(origin: Origin, played: RunFolder) -> None:
    """For a cluster, where only the nodes can replay. No agent was asked in such episodes."""
    results = list(played.results())
    if results and all(result.stop_reason == Stop.PREFIX_DIVERGED for result in results):
        raise _refusal(origin, results[0].detail)


class _Rehearsal:
    """Replays all before the step. The record has no files between steps, so two replays must agree."""

    def __init__(self, origin: Origin, pack: Pack, runtime: Runtime) -> None:
        self._origin, self._pack, self._runtime = origin, pack, runtime

    async def check(self) -> None:
        origin, pack = self._origin, self._pack
        earlier = origin.recording.trace[: origin.step - 1]
        writes = [line.step for line in earlier if not line.via and may_have_written(line, pack)]
        if origin.inexact or not pack.file.shell or not writes:
            await self._files_after([])
        elif at_the_end := await self._first_difference(writes[-1:]):
            # Only now is it worth reading the workspace after every step.
            raise Fault(Stop.PREFIX_DIVERGED, await self._first_difference(writes) or at_the_end)

    async def _first_difference(self, steps: list[int]) -> str | None:
        once, twice = await self._files_after(steps), await self._files_after(steps)
        for step in sorted(once.keys() & twice.keys()):
            if paths := changed_paths(once[step], twice[step]):
                return (
                    f"Step {step} does not replay: {paths[0]} differs each time that it is made. "
                    f"{ways_round(step, is_command=True)}"
                )
        return None

    async def _files_after(self, steps: list[int]) -> dict[int, Files]:
        origin, entry, found = self._origin, self._origin.entry, {}
        async with open_episode(
            self._runtime, self._pack, entry.task_id, entry.seed, variant=entry.variant
        ) as episode:
            if workspace := episode.workspace:
                await ScriptVerifier(self._pack, episode.task).before_agent(workspace.container)
            playback = Playback(Dialogue(episode, None, None), origin.recording, origin.point)
            await playback.start(opens=False)
            for place in range(1, playback.places.after_user + 1):
                await playback.play_to(place)
                last = playback.played[-1]
                if workspace and isinstance(last, TraceLine) and last.step in steps:
                    files: Files | None = await episode.guarded(workspace.capture())
                    found[last.step] = files or {}
        return found


def _refusal(origin: Origin, detail: str) -> InputError:
    return InputError(
        f"{origin.run.path}: {origin.result.episode_id} cannot be forked at step {origin.step}. "
        f"{detail}"
    )
