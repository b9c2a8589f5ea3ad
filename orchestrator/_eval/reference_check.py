"""Plays each task's own solution before any agent, so that a broken task costs no agent a score.

A verdict holds for this command alone. It depends on the engine, the hosts and what they serve
today, so a remembered pass could let a task that has since broken fail an agent.
"""

import collections
import tempfile
from collections.abc import Iterable

import structlog

from orchestrator._episode.events import Event, Failed, Finished, NodeReady, Retrying, Traced
from orchestrator._episode.job import Entry, Job, Models
from orchestrator._episode.outcome import Outcome
from orchestrator._episode.players import REFERENCE
from orchestrator._episode.stops import Ending, Stop
from orchestrator._errors import InputError
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sections import reward_of
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack

from .broken_tasks import missing_flags, why_broken
from .budget import OutageWatch
from .plan import episode_id
from .workers.protocol import Workers

log = structlog.get_logger()

_FEWER_AT_ONCE = 4


def _is_due(pack: Pack, task: Task, agent: str) -> bool:
    asked = pack.file.check_references
    return agent != REFERENCE and (bool(reward_of(task)) if asked is None else asked)


def unchecked_tasks(
    pack: Pack, tasks: Iterable[Task], agent: str, *, skipped: bool
) -> dict[str, str]:
    """An import gives a task with no solution an empty reference."""
    return {
        task.id: "skipped" if task.reference else "no_solution"
        for task in tasks
        if _is_due(pack, task, agent) and (skipped or not task.reference)
    }


def reference_entry(entry: Entry) -> Entry:
    """Its task as the pack gives it, with nothing of the run's own in it."""
    name = f"reference.{episode_id(entry.task_id, entry.seed)}"
    return Entry(episode_id=name, task_id=entry.task_id, trial=entry.trial, seed=entry.seed)


class ReferenceCheck:
    """Has workers play the references, and says which of a run's episodes need not be played."""

    def __init__(self, workers: Workers, pack: Pack, job: Job) -> None:
        self.failure: str | None = None
        """Why it could not be finished."""
        self.base_image: str | None = None
        """The one that a cluster's nodes chose."""
        self.unsteady: dict[str, str] = {}
        """Tasks that were passed only at the second try, as the manifest lists them."""
        self._workers, self._pack, self._job = workers, pack, job
        self._stopped = False
        self._in_flight: dict[str, Entry] = {}
        self._printed: dict[str, str] = {}
        self._endings: dict[tuple[str, int], Ending] = {}
        self._worth_another_try: list[Entry] = []

    def stop(self) -> None:
        self._stopped = True
        self._workers.stop()

    def play(self, entries: list[Entry]) -> None:
        """Once for each task among the entries, and again where a failure may not last."""
        parallel = self._job.execution.parallel
        doing = "Playing each task's own solution first, to find broken tasks"
        self._play(self._references(entries), parallel, doing)
        again, self._worth_another_try = self._worth_another_try, []
        doing = "Playing those that failed once more, in case the machine or a host was busy"
        self._play(again, max(1, parallel // _FEWER_AT_ONCE), doing)

    def _play(self, references: list[Entry], parallel: int, doing: str) -> None:
        if not references or self._stopped or self.failure:
            return
        waiting, count = collections.deque(references), len(references)
        log.info(f"{doing} ({count:,})")

        def take(most: int) -> list[Entry]:
            taken = [waiting.popleft() for _ in range(min(most, len(waiting)))]
            self._in_flight.update({entry.episode_id: entry for entry in taken})
            return taken

        outages = OutageWatch(parallel)
        has_heard = False
        with tempfile.TemporaryDirectory(prefix="orchestrate-references-") as logs:
            for event in self._workers.run(self._reference_job(logs).with_slots(parallel), take):
                if isinstance(event, Failed):
                    if event.exit_code == InputError.exit_code and not has_heard:
                        raise InputError(event.message)
                    self._fail(event.message)
                elif isinstance(event, Finished) and event.result.episode_id in self._in_flight:
                    self._conclude(event)
                    self._show_progress(count, left=len(waiting) + len(self._in_flight))
                    if why := outages.hopeless(event):
                        self._fail(why)
                else:
                    self._note(event)
                has_heard |= not isinstance(event, NodeReady)
        if (waiting or self._in_flight) and not self._stopped:
            self.failure = "A worker ended before the tasks' own solutions did."

    def error_for(self, entry: Entry) -> Finished | None:
        """The episode's result, unless its task's reference passed or was not played."""
        if not (ending := self._endings.get((entry.task_id, entry.seed))):
            return None
        return Outcome(
            pack=self._pack,
            entry=entry,
            masker=task_masker(self._pack, self._task(entry)),
            ending=ending,
            evidence=None,
            verdict=None,
            usage={},
            attempts=0,
            seconds=0,
        ).stored()

    def _task(self, entry: Entry) -> Task:
        return self._pack.tasks(entry.seed)[entry.task_id]

    def _references(self, entries: list[Entry]) -> list[Entry]:
        if self._job.execution.skip_reference_check:
            return []
        distinct = {(entry.task_id, entry.seed): entry for entry in entries}.values()
        return [
            reference_entry(entry)
            for entry in distinct
            if (task := self._task(entry)).reference and _is_due(self._pack, task, self._job.agent)
        ]

    def _reference_job(self, logs: str) -> Job:
        """In the run's sandbox, but with the tasks' own limits, and nothing of the agent's.

        The agent's model is opened and never called, so that a missing key is reported at once.
        """
        job = self._job
        return Job(
            run_id=job.run_id,
            pack_folder=job.pack_folder,
            log_folder=logs,
            sandbox=job.sandbox,
            images=job.images,
            agent=REFERENCE,
            foreign_agent=False,
            models=Models(agent=job.models.agent, users=[], judge=None),
            limits={},
            execution=job.execution,
        )

    def _note(self, event: Event) -> None:
        if isinstance(event, NodeReady):
            self.base_image = event.base_image or self.base_image
        elif isinstance(event, Retrying):
            log.warning("Retrying", episode=event.episode_id, why=event.detail[:300])
        elif isinstance(event, Traced) and isinstance(result := event.line.result, dict):
            self._printed[event.episode_id] = str(result.get("output", ""))

    def _conclude(self, finished: Finished) -> None:
        result = finished.result
        entry = self._in_flight.pop(result.episode_id)
        printed = self._printed.pop(result.episode_id, "")
        failed_before = self._endings.pop((entry.task_id, entry.seed), None)
        # A scorer that needs a judge has none here. One that is at fault will be for the agent too.
        if result.passed or result.stop_reason == Stop.SCORER_FAULT:
            if failed_before:
                self.unsteady[entry.task_id] = "unsteady"
            return
        if result.status == "error":
            stop = Stop(result.stop_reason)  # type: ignore[call-arg]
            ending = Ending(stop, f"while the task's own solution was played: {result.detail}")
        else:
            flags = missing_flags(
                self._pack, self._task(entry), self._job.sandbox, finished, printed
            )
            ending = Ending(Stop.BROKEN_TASK, why_broken(finished, printed, flags))
            if not flags:
                self._worth_another_try.append(entry)
        self._endings[entry.task_id, entry.seed] = ending

    def _show_progress(self, count: int, left: int) -> None:
        done = count - left
        if done * 10 // count != (done - 1) * 10 // count and (count >= 10 or not left):
            log.info(f"{done:,}/{count:,} solutions played: {len(self._endings):,} did not pass")

    def _fail(self, why: str) -> None:
        self.failure = self.failure or why
        self.stop()
