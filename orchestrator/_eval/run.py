"""A run, from the user's settings to its summary."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from orchestrator._agents.functions.caller import offered
from orchestrator._analysis.gates import Decision
from orchestrator._analysis.overview import write_summary
from orchestrator._analysis.summary import Summary, summarise
from orchestrator._episode.job import Entry
from orchestrator._errors import InputError
from orchestrator._sandbox.backend import Host, IdleHost
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._settings import Gates, Settings
from orchestrator._store.reader import MANIFEST, RunFolder
from orchestrator._store.writer import RunWriter
from orchestrator._wording import counted

from . import gating, resume
from .budget import Budget
from .dispatcher import Dispatcher, Watcher
from .fork.checking import require_replay, require_some_replay
from .fork.planning import Fork
from .preparation import Prepared, prepare
from .reference_check import ReferenceCheck
from .rescoring_work import AtHand
from .run_images import build_images, sandboxes_by_task
from .sweep.hazard_file import hazards_of
from .sweep.planning import as_stored, as_surveyed
from .sweep.size import Size
from .sweep.stamp import stamped
from .workers.child import discard_spare
from .workers.local import LocalWorkers, worker_count
from .workers.protocol import Workers
from .workers.ray_workers import RayWorkers

log = structlog.get_logger()


@dataclass(frozen=True)
class Outcome:
    """How a command left its run."""

    path: Path
    summary: Summary
    interrupted: bool
    failure: str | None
    """Why the run stopped early."""
    at_hand: AtHand = field(default_factory=AtHand)
    """What the run had to score with, and so what a baseline can be scored with."""

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        return 0 if self.summary.whole else 3

    def decide(self, gates: Gates) -> Decision:
        # A run that is not whole decides no gate, so its baseline is not worth a judge's fee.
        at_hand = self.at_hand if self.summary.whole else AtHand()
        return gating.decide(RunFolder(self.path), self.summary, gates, at_hand)


def run_eval(
    settings: Settings, watcher: Watcher | None = None, fork: Fork | None = None
) -> Outcome:
    if settings.folders.resume and not settings.folders.out:
        raise InputError(
            "--resume needs the run's folder. Repeat the run's command with --out RUN."
        )
    with contextlib.closing(LocalWorkers()) as local:
        if settings.placement.ray:
            discard_spare()
        else:
            local.start_early()
        prepared = planned_run(settings, fork)
        if fork and not settings.placement.ray:
            require_replay(fork.origin, prepared.pack, prepared.sandbox_settings)
        if settings.sweep.asked:
            for line in Size.of(prepared.manifest, prepared.plan).lines():
                log.info(line)
        return _run(prepared, local, watcher or Watcher())


def planned_run(settings: Settings, fork: Fork | None = None) -> Prepared:
    """With its whole plan, and its gates checked. No agent has been asked."""
    prepared = prepare(settings, fork=fork)
    hazards = hazards_of(prepared.settings.sweep)
    prepared = stamped(prepared, hazards)
    if settings.gates.asked or settings.outputs.junit:
        gating.check_planned(settings.gates, prepared)
    if settings.sweep.asked:
        _require_usable_folder(prepared)
        prepared = as_stored(prepared) or as_surveyed(prepared, hazards, _play_survey)
    return prepared


def _require_usable_folder(prepared: Prepared) -> None:
    """Said before a sweep's routes are played, which may take minutes."""
    folders = prepared.settings.folders
    if not folders.out or not folders.out.is_dir():
        return
    if folders.resume and (folders.out / MANIFEST).exists():
        resume.require_same_settings(RunFolder(folders.out), prepared.manifest)
        return
    with contextlib.closing(RunWriter(folders.out)) as writer:
        writer.require_empty()


def _play_survey(survey: Prepared, watcher: Watcher) -> str | None:
    with contextlib.closing(LocalWorkers()) as local:
        outcome = _run(survey, local, watcher)
    if outcome.interrupted:
        raise KeyboardInterrupt
    return outcome.failure


def _run(prepared: Prepared, local: LocalWorkers, watcher: Watcher) -> Outcome:
    settings, manifest = prepared.settings, prepared.manifest
    folders, ray, function = settings.folders, settings.placement.ray, settings.agent.function
    reuse = resume.Reuse(RunFolder(folders.reuse), prepared) if folders.reuse else None
    with contextlib.ExitStack() as stack:
        writer = RunWriter(folders.out or Path("runs", manifest.run_id))
        stack.callback(writer.close)
        resuming = folders.resume and (writer.path / MANIFEST).exists()
        if resuming:
            resume.take_over(writer, prepared)
        else:
            writer.require_empty()

        workers: Workers
        host: Host
        if ray:  # The nodes have the engines, and this machine needs none.
            files = manifest.agent_files or ()
            host, workers = IdleHost(), RayWorkers(ray, prepared.sandboxes(), files, function)
        else:
            backend = BACKENDS[manifest.runtime]
            host = stack.enter_context(
                backend.open_host(manifest.run_id, prepared.sandbox_settings)
            )
            workers = local
        stack.callback(workers.close)  # Before the host is swept, or they could start more.
        tasks = sandboxes_by_task(prepared.pack, prepared.plan, prepared.program)
        build_images(host, prepared.pack, tasks, manifest, reuse.manifest if reuse else None)

        writer.create(manifest, prepared.pack, prepared.plan)
        budget = Budget(settings.budget)
        waiting = _not_yet_scored(prepared, writer, budget, reuse)
        local.count = _worker_count(prepared, len(waiting))
        job = prepared.job(writer.path, 0 if ray else len(waiting))
        if function and not ray:
            job = job.model_copy(
                update={"function_address": stack.enter_context(offered(function))}
            )
        # Local workers serve one job and end, so the references have their own.
        checkers = workers if ray else LocalWorkers(local.count)
        if checkers is not workers:
            stack.callback(checkers.close)
        references = ReferenceCheck(checkers, prepared.pack, job)
        dispatcher = Dispatcher(workers, writer, budget, watcher, references)
        with _on_signals(dispatcher.interrupt):
            try:
                dispatcher.play(job, waiting)
                if prepared.fork and ray:
                    require_some_replay(prepared.fork.origin, RunFolder(writer.path))
            except InputError:
                if not resuming:
                    workers.close()
                    writer.discard()
                raise
            host.sweep()
            summary = _summary(writer.path)
        return Outcome(
            writer.path, summary, dispatcher.interrupted, dispatcher.failure, prepared.at_hand
        )


def _worker_count(prepared: Prepared, episodes: int) -> int:
    settings = prepared.settings
    if prepared.service:
        # Only a worker that sees all of a service's turns can tell which of them brought it down.
        return settings.placement.workers or 1
    return settings.placement.workers or worker_count(settings.execution.parallel, episodes)


def _not_yet_scored(
    prepared: Prepared, writer: RunWriter, budget: Budget, reuse: resume.Reuse | None
) -> list[Entry]:
    scored = writer.repair({entry.episode_id for entry in prepared.plan})
    for payment in writer.repair_spending():
        budget.add(payment)
    if scored:
        log.info(f"Resuming: {counted(len(scored), 'episode')} already scored")
    waiting = [entry for entry in prepared.plan if entry.episode_id not in scored]
    if prepared.settings.folders.resume:
        # Episodes that fail every time would look like an outage, and keep the others from a turn.
        folder = RunFolder(writer.path)
        waiting.sort(key=lambda entry: folder.episode_folder(entry.episode_id).exists())
    if reuse:
        carried = reuse.carry_into(writer, waiting)
        reused = counted(len(carried), "episode")
        log.info(f"Reused {reused} of unchanged tasks, scored again from the evidence")
        waiting = [entry for entry in waiting if entry.episode_id not in carried]
    return waiting


def _summary(run: Path) -> Summary:
    try:
        return write_summary(run)
    except OSError as error:
        log.warning("The summary could not be saved", why=error.strerror)
        return summarise(RunFolder(run))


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
