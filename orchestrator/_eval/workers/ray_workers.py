"""The driver's side of a run on Ray."""

import importlib.metadata
import logging
import os
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from orchestrator._episode.events import Event, Failed, NodeReady
from orchestrator._episode.job import Entry, Job
from orchestrator._errors import EngineError, InputError, OrchestrateError
from orchestrator._packs.format.sandbox import Sandbox

from .job_bundle import AgentCode, JobBundle
from .ray_mailbox import Mailbox, Message
from .ray_pickling import pickled

SLOTS = 8
"""Episodes at once in one Ray task, which holds one CPU."""
BATCH = 3 * SLOTS

_RETRIES = 8
_BATCHES_A_PROCESS = 40  # Each leaves a little memory behind.
_SECONDS_TO_STOP = 45
_SILENCE_SECONDS = 2 * 3600
_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


class RayWorkers:
    """Ray tasks that each play a batch of the episodes."""

    def __init__(
        self,
        address: str,
        sandboxes: list[Sandbox],
        agent_files: Collection[str] = (),
        function: Callable[..., Any] | None = None,
    ) -> None:
        if address == "local":
            raise InputError("--ray needs a running cluster. On one machine, drop it.")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise InputError(
                "--ray needs Ray. Install it: pip install 'orchestrate[ray]'"
            ) from None
        self._agent = AgentCode(agent_files, pickled(function) if function else None)
        try:
            # The nodes' output would otherwise mix with our results on stdout.
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:
            raise OrchestrateError(
                f"No Ray cluster answers at {address} ({error}). On one of its nodes give `auto`, "
                "and from elsewhere ray://HEAD:10001. Set RAY_AUTH_TOKEN if the cluster has one."
            ) from None
        self._ray = ray
        self._sandboxes = sandboxes
        self._stopping = False

    def run(self, job: Job, take: Callable[[int], list[Entry]]) -> Iterator[Event]:
        try:
            yield from self._run(job, take)
        except (self._ray.exceptions.RayError, ConnectionError) as error:
            yield Failed(message=f"The Ray cluster was lost ({str(error)[:300]}).", exit_code=3)

    def stop(self) -> None:
        self._stopping = True

    def close(self) -> None:
        self._ray.shutdown()

    def _run(self, job: Job, take: Callable[[int], list[Entry]]) -> Iterator[Event]:
        ray = self._ray
        bundle = ray.put(JobBundle.packed(job, self._sandboxes, self._agent))
        # On the head, whose loss ends the run anyway.
        on_head = {"node:__internal_head__": 0.001}
        mailbox = ray.remote(Mailbox).options(num_cpus=0, resources=on_head).remote()
        batch = ray.remote(max_calls=_BATCHES_A_PROCESS)(_play_batch).options(
            num_cpus=1,
            max_retries=_RETRIES,
            retry_exceptions=[EngineError],
            scheduling_strategy="SPREAD",
        )
        version = importlib.metadata.version("orchestrate")
        idle = [
            min(SLOTS, job.execution.parallel - used)
            for used in range(0, job.execution.parallel, SLOTS)
        ]
        running: dict[Any, tuple[int, list[str]]] = {}
        last_heard, give_up_at = time.monotonic(), None
        while True:
            while idle and not self._stopping and (entries := take(idle[-1] * BATCH // SLOTS)):
                task = batch.remote(version, bundle, entries, idle[-1], mailbox)
                running[task] = (idle.pop(), [entry.episode_id for entry in entries])
            if self._stopping and give_up_at is None:
                give_up_at = time.monotonic() + _SECONDS_TO_STOP
                for task in running:
                    ray.cancel(task, recursive=False)
            if not running or time.monotonic() > (give_up_at or float("inf")):
                return
            done, _ = ray.wait(list(running), timeout=0.1)
            settled = [name for task in done for name in running[task][1]]
            messages = ray.get(mailbox.collect.remote(settled), timeout=600)
            yield from _opened(messages, Path(job.log_folder))
            for task in done:
                idle.append(running.pop(task)[0])
                yield from self._failure_of(task)
            if messages:
                last_heard = time.monotonic()
            if time.monotonic() - last_heard > _SILENCE_SECONDS:
                yield Failed(message="No node has been heard from for two hours.", exit_code=3)

    def _failure_of(self, task: Any) -> Iterator[Event]:
        try:
            self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            if not self._stopping:
                why = getattr(error, "cause", error)
                yield Failed(
                    message=f"A batch failed on the cluster: {str(why)[:1000]}", exit_code=3
                )


def _play_batch(version: str, *batch: Any) -> None:
    """Runs on a node. Its scorers must be the ones that the manifest names."""
    if (own := importlib.metadata.version("orchestrate")) != version:
        raise RuntimeError(f"a node has Orchestrate {own}, and the driver {version}")
    from .ray_batch import play_batch

    play_batch(*batch)


def _opened(messages: list[Message], log_folder: Path) -> Iterator[Event]:
    for kind, content in messages:
        if kind == "event":
            yield _EVENT.validate_json(content)
        elif kind == "images":
            yield NodeReady(images=content[0], base_image=content[1])
        else:
            try:
                log_folder.mkdir(exist_ok=True)
                (log_folder / Path(content[0]).name).write_bytes(content[1])
            except OSError as error:
                yield Failed(
                    message=f"{log_folder} cannot be written ({error.strerror}).", exit_code=3
                )
