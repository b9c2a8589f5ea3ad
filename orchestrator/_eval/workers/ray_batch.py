"""What a node does with one batch of the plan."""

import contextlib
import secrets
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray

from orchestrator import _logs
from orchestrator._episode.events import Event, Failed, Finished, episode_of
from orchestrator._episode.job import Entry, Job
from orchestrator._errors import EngineError, OrchestrateError
from orchestrator._eval.run_images import sandboxes_by_task
from orchestrator._eval.workers.startup import quick_start
from orchestrator._packs.pack import Pack
from orchestrator._sandbox import playable
from orchestrator._sandbox.backends import BACKENDS

from .job_bundle import JobBundle

_SECONDS_BEFORE_RETRY = 30


def play_batch(bundle: JobBundle, entries: list[Entry], slots: int, mailbox: Any) -> None:
    player = secrets.token_hex(8)
    unfinished = set(ray.get(mailbox.claim.remote(player, [entry.episode_id for entry in entries])))
    waiting = [entry for entry in entries if entry.episode_id in unfinished]

    async def take(count: int) -> list[Entry]:
        return [waiting.pop(0) for _ in range(min(count, len(waiting)))]

    def emit(event: Event) -> None:
        last = isinstance(event, Finished)
        message = "event", event.model_dump_json()
        posted = mailbox.post.remote(player, episode_of(event), message, last)
        if last:
            ray.get(posted)  # Once it has arrived, losing this node cannot cost the episode.

    _logs.configure()
    with tempfile.TemporaryDirectory(prefix="orchestrate-batch-") as scratch:
        job = bundle.unpack(Path(scratch))
        try:
            with _host_readied(bundle, job, waiting, mailbox) as (tags, base):
                mailbox.post.remote(player, None, ("images", (tags, base)))
                with quick_start():
                    from orchestrator._inspect.evaluation import evaluate

                if waiting:
                    evaluate(job.with_slots(slots, images=tags), take, emit)
        except EngineError:
            # Another node's engine may be well, so Ray tries the batch again. Failing at once
            # would free this node first, and bring every retry back to it.
            time.sleep(_SECONDS_BEFORE_RETRY)
            raise
        except OrchestrateError as error:
            emit(Failed(message=str(error), exit_code=error.exit_code))
        finally:
            for log in Path(job.log_folder).glob("*.eval"):
                mailbox.post.remote(player, None, ("log", (log.name, log.read_bytes())))
            ray.get(mailbox.claim.remote(player, []))  # All that we posted has now arrived.


@contextlib.contextmanager
def _host_readied(
    bundle: JobBundle, job: Job, entries: list[Entry], mailbox: Any
) -> Iterator[tuple[dict[str, str], str | None]]:
    """The images, and their base. Where tasks have their own, only those of this batch."""
    pack, sandboxes = Pack(job.pack_folder), bundle.sandboxes
    is_shared = len(sandboxes) <= (2 if job.program else 1)
    if not is_shared:
        sandboxes = [one for task in sandboxes_by_task(pack, entries, job.program) for one in task]
    with BACKENDS[job.sandbox.runtime].open_host(job.run_id, job.sandbox, shared=True) as host:
        named = job.sandbox.base_image or ray.get(mailbox.agree_on_base.remote(None))
        base = host.base_image(pack, sandboxes, named)
        if (agreed := ray.get(mailbox.agree_on_base.remote(base))) != base:
            base = host.base_image(pack, sandboxes, agreed)
        images = host.images(pack, sandboxes, base)
        if is_shared:
            playable.require_some_task(images, [sandboxes])
        yield images, base
        host.sweep()
