"""Finds each task's route: in a stored run, or by playing its reference in a run of its own."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import structlog

from orchestrate_scorers.workspace import changed_paths
from orchestrator._episode.events import Event, Finished
from orchestrator._episode.job import Entry, Models
from orchestrator._episode.players import REFERENCE
from orchestrator._episode.results import Result
from orchestrator._episode.stops import Handling, Stop
from orchestrator._errors import InputError, OrchestrateError
from orchestrator._packs.format.sections import reward_of
from orchestrator._packs.pack import Pack
from orchestrator._packs.prompts import Prompts
from orchestrator._settings import RunFolders, Settings
from orchestrator._store import manifest as stamps
from orchestrator._store.reader import RunFolder

from ..dispatcher import Watcher
from ..preparation import Prepared
from ..reference_check import reference_entry
from .route import Route, calls_in

log = structlog.get_logger()

Play = Callable[[Prepared, Watcher], str | None]
"""Plays a run, and says why it stopped early."""

_PASSING_FAULTS = {stop for stop in Stop if stop.handling is Handling.RETRY}


class _Progress(Watcher):
    """A large pack takes minutes, which must not look like a hang."""

    def begin(self, run: RunFolder, episodes: int) -> None:
        self._count, self._done = episodes, 0

    def event(self, event: Event) -> None:
        if isinstance(event, Finished):
            self._done += 1
            if self._done % 100 == 0:
                log.info(f"{self._done:,}/{self._count:,} routes found")


def route_name(entry: Entry) -> str:
    """A task's trials share a route, and each line of a script has its own."""
    return entry.task_id if entry.steps is None else entry.episode_id


def survey(prepared: Prepared, play: Play) -> dict[str, Route]:
    """A route for every entry of the plan, by `route_name`."""
    pack, routes = prepared.pack, {}
    entries: dict[str, Entry] = {}
    for entry in prepared.plan:
        entries.setdefault(route_name(entry), entry)
    if source := prepared.settings.sweep.routes_from:
        routes = _stored_routes(RunFolder(source), pack, entries)
    to_play = {
        name: entry if entry.steps is not None else reference_entry(entry)
        for name, entry in entries.items()
        if name not in routes and _is_worth_playing(pack, entry)
    }
    if to_play:
        routes |= _played_routes(prepared, to_play, play)
    return {
        name: routes.get(name) or Route(task=pack.tasks(e.seed)[e.task_id], seed=e.seed)
        for name, e in entries.items()
    }


def _is_worth_playing(pack: Pack, entry: Entry) -> bool:
    task = pack.tasks(entry.seed)[entry.task_id]
    if entry.steps is not None:
        return True
    # An imported solution is one long script, which no agent would call.
    if reward_of(task):
        return False
    return bool(task.reference or pack.file.shell)  # With no steps, it still shows the files.


def _stored_routes(run: RunFolder, pack: Pack, entries: dict[str, Entry]) -> dict[str, Route]:
    """Of a task's episodes in which nothing was planted, the first that passed, or else the first."""
    if run.manifest.pack.name != pack.name:
        raise InputError(
            f"--routes-from {run.path}: is a run of {run.manifest.pack.name}. "
            f"Name a run of {pack.name}."
        )
    routes = {}
    for result in sorted(run.results(), key=lambda r: (not r.passed, r.trial, r.episode_id)):
        entry = entries.get(result.task_id)
        fits = entry and entry.seed == result.seed and result.status == "scored"
        if fits and not result.variant and result.task_id not in routes:
            routes[result.task_id] = _route_of(run, result, pack)
    if not routes:
        raise InputError(
            f"--routes-from {run.path}: has no scored episode of these tasks with this --seed. "
            f"Choose its tasks and its seed, {run.manifest.seed}."
        )
    if lacking := len(entries) - len(routes):
        log.warning(f"{run.path} lacks {lacking:,} of the tasks, so their references are used")
    return routes


def _played_routes(prepared: Prepared, entries: dict[str, Entry], play: Play) -> dict[str, Route]:
    log.info(f"Finding where to plant, by playing each task with no agent ({len(entries):,})")
    with tempfile.TemporaryDirectory(prefix="orchestrate-routes-") as folder:
        run = RunFolder(Path(folder, "run"))
        failure = play(_survey_run(prepared, list(entries.values()), run.path), _Progress())
        results = {result.episode_id: result for result in run.results()}
        for result in results.values():
            # A route that was cut short by chance would give each shard another plan.
            if result.stop_reason in _PASSING_FAULTS:
                failure = failure or f"{result.task_id}: {result.stop_reason}: {result.detail}"
        if failure:
            raise OrchestrateError(f"The sweep could not be planned, and nothing ran. {failure}")
        return {
            name: _route_of(run, results[entry.episode_id], prepared.pack)
            for name, entry in entries.items()
        }


def _survey_run(prepared: Prepared, entries: list[Entry], folder: Path) -> Prepared:
    """In the run's sandbox, but with the tasks' own limits, and nothing of the agent's.

    The agent's model is opened and never called, so that a missing key is reported at once.
    """
    asked = prepared.settings
    settings = Settings(
        pack=asked.pack,
        execution=asked.execution,
        sandbox=asked.sandbox,
        placement=asked.placement,
        folders=RunFolders(out=folder),
    )
    changes: dict[str, object] = {
        "run_id": stamps.new_identity(prepared.pack)[0],
        "agent": REFERENCE,
        "agent_files": None,
        "limit_flags": {},
        "planned": len(entries),
        "planned_in_all_shards": len(entries),
        "shard": None,
        "audit": None,
        "sweep": None,
    }
    return replace(
        prepared,
        settings=settings,
        plan=entries,
        manifest=prepared.manifest.model_copy(update=changes, deep=True),
        models=Models(agent=prepared.models.agent, users=[], judge=None),
        program=None,
        prompts=Prompts(),
        service=None,
        set_up={},
    )


def _route_of(run: RunFolder, result: Result, pack: Pack) -> Route:
    evidence = run.evidence(result)
    first = (evidence and evidence.first_files) or {}
    last = evidence and evidence.last_files
    return Route(
        task=pack.tasks(result.seed)[result.task_id],
        seed=result.seed,
        calls=calls_in(run.trace(result.episode_id), pack),
        files=first,
        changes_files=bool(last and changed_paths(first, last)),
    )
