"""A run folder whose plan is not known beforehand, and grows by an episode at a time."""

from pathlib import Path

from orchestrator._analysis.overview import write_summary
from orchestrator._analysis.summary import Summary
from orchestrator._episode.events import Event, Finished, Started, Traced
from orchestrator._episode.job import Entry
from orchestrator._errors import InputError, OrchestrateError
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._settings import Selection
from orchestrator._simulator.versions import SCRIPTED_VERSION
from orchestrator._store import manifest as stamps
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import MANIFEST
from orchestrator._store.writer import RunWriter


class GrowingRun:
    """Records driven episodes as an ordinary run."""

    def __init__(self, path: Path, manifest: Manifest, pack: Pack) -> None:
        self.path = path
        self.summary: Summary | None = None
        self._manifest, self._pack = manifest, pack
        self._tasks: dict[str, Task] = {}
        """Each as it was last played."""
        self._failure: OSError | None = None
        if (path / MANIFEST).exists():
            raise InputError(f"{path}: already holds a run. Choose a new or empty folder.")
        self._writer = RunWriter(path.absolute())
        try:
            self._writer.require_empty()
        except InputError:
            self._writer.close()
            raise

    def plan(self, entry: Entry) -> None:
        manifest, first = self._manifest, not self._tasks
        if first:
            manifest.planned, manifest.seed = 0, entry.seed
            manifest.simulators, manifest.scorers = {}, {}
        self._tasks[entry.task_id] = self._pack.tasks(entry.seed)[entry.task_id]
        manifest.planned = manifest.planned_in_all_shards = manifest.planned + 1
        manifest.trials = max(manifest.trials, entry.trial)
        manifest.selection = Selection(globs=sorted(self._tasks))
        manifest.limits = stamps.limits_of(self._pack, self._tasks.values())
        manifest.scorers.update(stamps.scored_by(manifest, self._pack, {entry.seed}).scorers)
        if entry.simulator:
            manifest.simulators[entry.simulator] = SCRIPTED_VERSION
        if first:
            self._writer.create(manifest, self._pack, [entry])
        else:
            self._writer.extend(self._pack, [entry])

    def record(self, event: Event) -> None:
        """A failure waits for the episode's end: raised sooner, it could pass for the world's."""
        try:
            if isinstance(event, Started):
                self._writer.started(event.episode_id)
            elif isinstance(event, Traced):
                self._writer.traced(event)
            elif isinstance(event, Finished) and not self._failure:
                self._writer.finished(event)
        except OSError as error:
            self._failure = error
        if self._failure and isinstance(event, Finished):
            raise OrchestrateError(f"{self.path} cannot be written ({self._failure.strerror}).")

    def close(self) -> None:
        try:
            if self._tasks and not self._failure:
                self.summary = write_summary(self._writer.path)
        finally:
            self._writer.close()
