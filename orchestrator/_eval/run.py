"""A run, from the user's settings to its summary."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import structlog

from orchestrator._analysis.summary import Summary, summarise, write_summary
from orchestrator._episode.job import Entry
from orchestrator._episode.players import OURS
from orchestrator._errors import InputError
from orchestrator._eval.workers.ray_workers import RayWorkers
from orchestrator._sandbox.backend import Host, IdleHost
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._store.reader import MANIFEST, RunFolder
from orchestrator._store.writer import RunWriter

from . import resume
from .budget import Budget
from .dispatcher import Dispatcher, Watcher
from .preparation import Prepared, prepare
from .settings import Settings
from .workers.local import LocalWorkers, worker_count
from .workers.protocol import Workers

log = structlog.get_logger()


@dataclass(frozen=True)
class Outcome:
    path: Path
    summary: Summary
    interrupted: bool
    failure: str | None
    """Why the run stopped early."""

    @property
    def exit_code(self) -> int:
        return 130 if self.interrupted else 0 if self.summary.whole else 3


def run_eval(settings: Settings, watcher: Watcher | None = None) -> Outcome:
    with contextlib.closing(LocalWorkers()) as local:
        if not settings.ray and settings.agent in (None, *OURS):
            models = (settings.model, *settings.user_models, settings.judge_model)
            local.start_early([model for model in models if model and model.name])
        return _run(prepare(settings), local, watcher)


def _run(prepared: Prepared, local: LocalWorkers, watcher: Watcher | None) -> Outcome:
    settings, manifest = prepared.settings, prepared.manifest
    reuse = resume.Reuse(RunFolder(settings.reuse), prepared) if settings.reuse else None
    with contextlib.ExitStack() as stack:
        writer = RunWriter(settings.out or Path("runs", manifest.run_id))
        stack.callback(writer.close)
        if resuming := settings.resume and (writer.path / MANIFEST).exists():
            resume.take_over(writer, prepared)
        else:
            writer.require_empty()
        # On a cluster the nodes have the engines, and this machine needs none.
        host: Host = IdleHost()
        if not settings.ray:
            host = stack.enter_context(BACKENDS[settings.runtime].open_host(manifest.run_id))
        if images := host.images(prepared.pack, prepared.sandboxes(), manifest.base_image):
            # Not refused: a resume on another machine builds its own image.
            if manifest.images not in ({}, images):
                log.warning("The run began on another image", was=manifest.image)
            manifest.images, manifest.image = images, next(iter(images.values()))
        manifest.versions.update(host.versions())

        cluster = (
            stack.enter_context(contextlib.closing(_cluster(prepared))) if settings.ray else None
        )
        writer.create(manifest, prepared.pack, prepared.plan)
        budget = Budget(settings.max_cost, settings.max_tokens)
        waiting = _not_yet_scored(prepared, writer, budget, reuse)
        local.count = settings.workers or worker_count(settings.parallel, len(waiting))
        workers: Workers = cluster or stack.enter_context(contextlib.closing(local))
        dispatcher = Dispatcher(workers, writer, budget, watcher or Watcher())
        with _on_signals(dispatcher.interrupt):
            try:
                expected = 0 if cluster else len(waiting)
                dispatcher.play(prepared.job(writer.path, expected), waiting)
            except InputError:
                if not resuming and not dispatcher.heard_from_workers:
                    workers.close()
                    writer.discard()
                raise
            host.sweep()
            return Outcome(
                writer.path, _summary(writer), dispatcher.interrupted, dispatcher.failure
            )


def _cluster(prepared: Prepared) -> RayWorkers:
    settings = prepared.settings
    assert settings.ray
    return RayWorkers(settings.ray, prepared.sandboxes())


def _not_yet_scored(
    prepared: Prepared, writer: RunWriter, budget: Budget, reuse: resume.Reuse | None
) -> list[Entry]:
    scored = writer.repair({entry.episode_id for entry in prepared.plan})
    for payment in writer.repair_spending():
        budget.add(payment)
    if scored:
        log.info(f"Resuming: {len(scored):,} episodes already have a score")
    waiting = [entry for entry in prepared.plan if entry.episode_id not in scored]
    if prepared.settings.resume:
        # Episodes that fail every time would look like an outage, and keep the others from a turn.
        folder = RunFolder(writer.path)
        waiting.sort(key=lambda entry: folder.episode_folder(entry.episode_id).exists())
    if reuse:
        carried = reuse.carry_into(writer, waiting)
        log.info(
            f"Reused {len(carried):,} episodes of unchanged tasks, scored again from their evidence"
        )
        waiting = [entry for entry in waiting if entry.episode_id not in carried]
    return waiting


def _summary(writer: RunWriter) -> Summary:
    try:
        return write_summary(writer.path)
    except OSError as error:
        log.warning("The summary could not be saved", why=error.strerror)
        return summarise(RunFolder(writer.path))


@contextlib.contextmanager
def _on_signals(handler: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {
        number: signal.signal(number, lambda *_: handler())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
