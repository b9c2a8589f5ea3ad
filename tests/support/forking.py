"""Forks of a stored run, played in this process, so that every step of many episodes is cheap."""

import asyncio
import contextlib

from orchestrator._episode import players
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.seat import Seat
from orchestrator._eval.fork.origin import Origin
from orchestrator._eval.fork.planning import Fork
from orchestrator._packs.format.pack_file import Step
from orchestrator._sandbox.backends.process import ProcessRuntime
from orchestrator._store.reader import RunFolder

from .engine import docker_runtime

REFERENCE, RECORDING = "reference", "recording"


def function_of(steps):
    """A deterministic function that makes these moves, and never reads its history."""

    async def play(seat):
        for step in map(Step.model_validate, steps):
            if step.tool:
                await seat.call(step.tool, **step.args)
            else:
                await seat.say(step.say)

    return play


@contextlib.contextmanager
def forker(run):
    """Gives `fork(episode, step, agent)`, which returns the EpisodeRunner.

    An agent is REFERENCE, RECORDING, a list of steps, or an async function of a seat.
    """
    folder = RunFolder(run)
    pack = folder.pack()

    def fork(episode, step, agent):
        origin = Origin.read(run, episode, step)
        successor, player = _player(agent, pack)
        entry = origin.entry.model_copy(update={"fork": origin.point})
        recording = Fork(origin, successor).recording
        runner = EpisodeRunner(runtime, pack, entry, recording=recording, diagnose=False)
        asyncio.run(runner.play_and_score(player))
        return runner

    with contextlib.ExitStack() as stack:
        if folder.manifest.runtime == "docker":
            runtime, _ = stack.enter_context(docker_runtime(pack))
        else:
            runtime = stack.enter_context(contextlib.closing(ProcessRuntime(pack)))
        yield fork


def _player(agent, pack):
    if agent == RECORDING:
        return "recording", None
    if agent == REFERENCE:
        return "steps", players.named_player(agent, pack)
    if callable(agent):
        return "agent", lambda dialogue: agent(Seat(dialogue))
    return "steps", players.steps_player([Step.model_validate(step) for step in agent])


def hashes(trace):
    return [(line.step, line.actor, line.state_after_hash) for line in trace]
