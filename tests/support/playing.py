"""Plays one episode in the process runtime, without Inspect or a run folder."""

import asyncio
import contextlib
import functools
import os

from orchestrator._episode import players
from orchestrator._episode.job import Entry
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._packs.format.pack_file import Step
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backends.process import ProcessRuntime


@functools.cache
def load(name):
    return Pack(name)


def run_all(pack, plays, runtime=None):
    """`plays` holds (task_id, steps or an agent's name, seed). Returns each episode's EpisodeRunner."""
    pack = pack if isinstance(pack, Pack) else load(str(pack))

    async def one(slots, runtime, task_id, how, seed):
        if isinstance(how, str):
            player = players.named_player(how, pack)
        else:
            player = players.steps_player([Step.model_validate(step) for step in how])
        runner = EpisodeRunner(
            runtime, pack, Entry(episode_id="test", task_id=task_id, trial=1, seed=seed)
        )
        async with slots:
            await runner.run(player)
        return runner

    async def everything(runtime):
        slots = asyncio.Semaphore(4)
        return await asyncio.gather(*(one(slots, runtime, *play) for play in plays))

    with contextlib.closing(runtime or ProcessRuntime(pack)) as runtime:
        return asyncio.run(everything(runtime))


def play(pack, task_id, steps=None, agent=None, seed=0):
    """(evidence, verdict) for these steps, this agent or, given neither, the reference."""
    [runner] = run_all(pack, [(task_id, (agent or "reference") if steps is None else steps, seed)])
    assert runner.verdict, runner.ending
    return runner.evidence, runner.verdict


def sampled(names, step):
    """Each costs containers, so `make test` plays every `step`th, and `make test-slow` all."""
    return list(names)[:: 1 if os.environ.get("EVERY_TASK") else step]
