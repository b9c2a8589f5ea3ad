"""What driven episodes share: a pack, a runtime, an event loop and perhaps a run folder."""

import asyncio
import collections
import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog

from orchestrator import _logs
from orchestrator._episode import players
from orchestrator._episode.job import Entry
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._errors import InputError, suggest
from orchestrator._eval.plan import episode_id
from orchestrator._eval.preparation import prepare
from orchestrator._eval.user_assignment import assign_users
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.hosts import require_consent
from orchestrator._sandbox import playable
from orchestrator._sandbox.backend import Runtime
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._sandbox.image_names import image_keys
from orchestrator._settings import PlanSettings
from orchestrator._settings.checking import check, settings_of
from orchestrator._stalls.loops import new_plain_loop

from .driven import DrivenEpisode
from .growing_run import GrowingRun

if TYPE_CHECKING:
    from .driven_user import DrivenUser

log = structlog.get_logger()

_SEEDS_KEPT = 16


def log_to_stderr() -> None:
    if not structlog.is_configured():
        _logs.configure()


class Driver:
    """Plays one episode at a time. Nothing is started before the first."""

    def __init__(self, pack: str | Path, runtime: str, agent: str, **settings: Any) -> None:
        log_to_stderr()
        asked = settings_of(pack, runtime=runtime, agent=players.NOOP, **settings)
        prepared = prepare(asked, with_drafts=True, consent_later=True)
        self.pack = prepared.pack
        self.pack.checks_on_demand = True
        self.manifest = prepared.manifest.model_copy(update={"agent": agent})
        self.episode: DrivenEpisode | None = None
        self.run: GrowingRun | None = None
        self._settings = prepared.sandbox_settings
        self._stack = contextlib.ExitStack()
        self._runtime: Runtime | None = None
        self._trials = collections.Counter[str]()
        self._seeds: dict[int, None] = {}
        self._closed = False
        self._users: dict[str, DrivenUser] = {}
        for name, model in prepared.models.simulators().items():
            # Imported here, since Inspect takes seconds to load.
            from . import driven_user

            self._users[name] = driven_user.DrivenUser(model, self.manifest.prices)

    def record_in(self, folder: Path) -> None:
        self.run = GrowingRun(folder, self.manifest, self.pack)

    def task(self, task_id: str, seed: int) -> Task:
        check("seed", seed)
        if task_id not in (tasks := self.pack.tasks(seed)):
            fix = suggest(str(task_id), tasks)
            raise InputError(f"{self.pack.name} has no task '{task_id}'. {fix}")
        if (user := tasks[task_id].user) and user.needs_model and not self._users:
            raise InputError(
                f"The user of task {task_id} is described in free text, which only a model can "
                "play. Give `--user-model NAME` to `eval` or `serve`, or `user_model` to Environment."
            )
        require_consent(self.pack, [tasks[task_id]], self._settings)
        return tasks[task_id]

    def begin(self, task_id: str, seed: int) -> DrivenEpisode:
        if self._closed:
            raise InputError("This environment is closed. Make a new one.")
        task = self.task(task_id, seed)
        self._settle()
        self._keep_few_seeds(seed)
        runtime = self._ready_for(task)
        self._trials[task_id] += 1
        trial = self._trials[task_id]
        entry = Entry(
            episode_id=episode_id(task_id, trial), task_id=task_id, trial=trial, seed=seed
        )
        users = list(self._users) if task.user else []
        [entry] = assign_users([entry], self.pack, PlanSettings(), users, self.manifest.agent)
        runner = EpisodeRunner(runtime, self.pack, entry)
        if user := self._users.get(entry.simulator or ""):
            user.join(runner)
        if self.run:
            self.run.plan(entry)
            runner.emit = self.run.record
        self.episode = DrivenEpisode(runner, self._loop)
        return self.episode

    def close(self, *, score: bool) -> None:
        """An episode still in play is scored as it stands, or else left with no result."""
        if self._closed:
            return
        self._closed = True
        with self._stack as stack:
            if self.run:
                stack.callback(self.run.close)
            if self.episode:
                stack.callback(self.episode.abandon)
            if score:
                self._settle()

    def _settle(self) -> None:
        """Walking away from an episode must not take it out of the pass rate."""
        if self.episode and not self.episode.fault_raised:
            self.episode.finish()

    def _keep_few_seeds(self, seed: int) -> None:
        """A training loop may never use one twice."""
        self._seeds[seed] = None
        if len(self._seeds) > _SEEDS_KEPT:
            oldest = next(kept for kept in self._seeds if kept != seed)
            del self._seeds[oldest]
            self.pack.forget(oldest)

    def _ready_for(self, task: Task) -> Runtime:
        self._runtime = self._runtime or self._start()
        manifest, sandboxes = self.manifest, self.pack.sandboxes(task)
        if any(key not in manifest.images for one in sandboxes for key in image_keys(one)):
            manifest.base_image = self._host.base_image(self.pack, sandboxes, manifest.base_image)
            images = self._host.images(self.pack, sandboxes, manifest.base_image)
            playable.require_some_task(images, [sandboxes])  # The next reset tries it again.
            manifest.images.update(images)
            manifest.image = playable.first_tag(manifest.images)
        return self._runtime

    def _start(self) -> Runtime:
        manifest, stack = self.manifest, self._stack
        backend = BACKENDS[manifest.runtime]
        self._host = stack.enter_context(backend.open_host(manifest.run_id, self._settings))
        stack.callback(self._host.sweep)
        manifest.versions.update(self._host.versions())
        if not backend.isolates:
            log.warning(f"The {manifest.runtime} runtime isolates nothing")
        runtime = backend.runtime(self.pack, manifest.images, manifest.run_id, self._settings)
        stack.callback(runtime.close)
        self._loop = stack.enter_context(_background_loop())
        return runtime


@contextlib.contextmanager
def _background_loop() -> Iterator[asyncio.AbstractEventLoop]:
    loop, stop = new_plain_loop(), asyncio.Event()

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(stop.wait())

    thread = threading.Thread(target=run, name="orchestrate-episodes", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
