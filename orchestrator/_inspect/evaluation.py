"""Runs entries of the plan under one Inspect eval."""

import contextlib
from collections.abc import Awaitable, Callable

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample

from orchestrator._episode.events import Event
from orchestrator._episode.job import Entry, Job
from orchestrator._errors import OrchestrateError
from orchestrator._packs.pack import Pack
from orchestrator._redaction.masking import Masker
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._stalls.loops import plain_loops

from . import compat
from .models.opening import open_model
from .task import PackTask

Take = Callable[[int], Awaitable[list[Entry]]]

_SDK_OF_PROVIDER = {"openai": "openai", "openai-api": "openai", "anthropic": "anthropic"}


def evaluate(job: Job, take: Take, emit: Callable[[Event], None]) -> None:
    """Play the entries that `take` hands out, until it has no more."""
    pack = Pack(job.pack_folder, limits=job.limits, prompts=job.prompts)
    runtime = BACKENDS[job.sandbox.runtime].runtime(
        pack, job.images, job.run_id, job.sandbox, var_tmp=job.foreign_agent
    )
    with contextlib.closing(runtime), contextlib.ExitStack() as stack:
        if job.expected:
            runtime.expect(pack.file.sandbox, job.expected, job.execution.parallel)
        stack.enter_context(compat.unattended())
        connections = _connections(job)
        model = open_model(job.models.agent, connections) if job.models.agent else "none"
        episodes = stack.enter_context(contextlib.closing(PackTask(job, pack, runtime, emit)))
        if not episodes.has_solver:  # It may open any model.
            stack.enter_context(compat.hide_sdks(_unneeded_sdks(job)))
        task = episodes.task(_Feed(episodes, take, job.execution.parallel))
        # Ray installs uvloop, and so may the agent's file, which has been imported by now.
        stack.enter_context(plain_loops())
        logs = inspect_ai.eval(
            task,
            model=model,
            max_samples=job.execution.parallel,
            max_connections=connections,
            fail_on_error=False,
            epochs=inspect_ai.Epochs(1, []),
            display="none",
            log_dir=job.log_folder,
            log_format="eval",
            log_realtime=False,
            # Each flush copies the whole log, and for a source of samples the default is one.
            log_buffer=25,
            log_model_api=False,  # The raw exchange repeats the messages. A failed one is kept.
            log_header_only=True,
            score_display=False,
            ctl_server=False,
        )
    for log in logs:
        if log.error:
            raise OrchestrateError(Masker().text(f"Inspect stopped: {log.error.message}"))


def _unneeded_sdks(job: Job) -> set[str]:
    providers = {model.name.split("/")[0] for model in job.models.by_role().values()}
    if not providers <= _SDK_OF_PROVIDER.keys():
        return set()
    return {*_SDK_OF_PROVIDER.values()} - {_SDK_OF_PROVIDER[name] for name in providers}


def _connections(job: Job) -> int:
    if not job.program:
        return job.execution.parallel
    from .relay.model_calls import REQUESTS_AT_ONCE  # Other runs need none of the relay.

    return job.execution.parallel * REQUESTS_AT_ONCE


class _Feed(inspect_ai.SampleSource):
    """Takes an entry only when a slot is free, so that no worker sits on work that it can't start."""

    def __init__(self, episodes: PackTask, take: Take, slots: int) -> None:
        self._episodes, self._take, self._slots = episodes, take, slots

    async def next_samples(self) -> list[Sample] | None:
        return await self._samples(self._slots)

    async def sample_complete(self, sample: EvalSample) -> list[Sample] | None:
        return await self._samples(1)

    async def _samples(self, count: int) -> list[Sample] | None:
        return [self._episodes.sample(entry) for entry in await self._take(count)] or None
