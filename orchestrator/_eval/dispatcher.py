"""Hands the plan to workers, and records what they send back."""

import collections
import dataclasses

import structlog

from orchestrator._episode.events import (
    Event,
    Failed,
    Finished,
    NodeReady,
    Retrying,
    Started,
    Traced,
    episode_of,
)
from orchestrator._episode.job import Entry, Job
from orchestrator._episode.results import Usages
from orchestrator._errors import InputError
from orchestrator._sandbox import playable
from orchestrator._store.reader import RunFolder
from orchestrator._store.spending import Payment
from orchestrator._store.writer import RunWriter

from .budget import Budget, OutageWatch
from .reference_check import ReferenceCheck
from .workers.protocol import Workers

log = structlog.get_logger()


class Watcher:
    """Follows a run. This one does nothing."""

    def begin(self, run: RunFolder, episodes: int) -> None:
        """`episodes` are to be played. The folder holds those that were resumed or reused."""

    def event(self, event: Event) -> None: ...


class Dispatcher:
    """Feeds entries to the workers while the budget lasts, and writes down their events."""

    def __init__(
        self,
        workers: Workers,
        writer: RunWriter,
        budget: Budget,
        watcher: Watcher,
        references: ReferenceCheck | None = None,
    ) -> None:
        self.interrupted = False
        self.failure: str | None = None
        self._workers, self._writer, self._budget, self._watcher = workers, writer, budget, watcher
        self._references = references
        self._waiting: collections.deque[Entry] = collections.deque()
        self._in_flight: dict[str, Usages] = {}
        """With what each has been seen to use."""
        self._can_write = True
        self._has_met_version = self._has_met_other_image = False
        self._refusal: InputError | None = None
        """Only its first answer shows that a service is not the one whose run is taken up."""

    def play(self, job: Job, entries: list[Entry]) -> None:
        self._waiting.extend(entries)
        self._outages = OutageWatch(job.execution.parallel)
        self._reports_own_usage = bool(job.foreign_agent or job.service) and not job.models.agent
        if self._references and self._may_start():
            job = self._check_references(self._references, job)
        self._watcher.begin(RunFolder(self._writer.path), len(entries))
        if self._references:
            self._end_unplayable(self._references)
        if self.failure or self.interrupted or not self._may_start():
            return
        has_heard = False
        for event in self._workers.run(job, self._take):
            if isinstance(event, Failed):
                if event.exit_code == InputError.exit_code and not has_heard:
                    raise InputError(event.message)
                self._abort(event.message)
            elif self._can_write and self._is_news(event):
                try:
                    self._record(event)
                except OSError as error:
                    self._can_write = False
                    self._abort(f"{self._writer.path} cannot be written ({error.strerror}).")
                else:
                    self._show(event)
            has_heard |= not isinstance(event, NodeReady)
        if self._refusal:
            raise self._refusal
        if (self._waiting or self._in_flight) and not self.interrupted:
            self.failure = self.failure or "A worker ended before its episodes did."

    def interrupt(self) -> None:
        self.interrupted = True
        if self._references:
            self._references.stop()
        self._workers.stop()

    def _check_references(self, references: ReferenceCheck, job: Job) -> Job:
        """The job, held to the base on which a cluster's nodes have played them."""
        references.play(list(self._waiting))
        self.failure = references.failure
        self._writer.note_unchecked(references.unsteady)
        if not references.base_image:
            return job
        sandbox = dataclasses.replace(job.sandbox, base_image=references.base_image)
        return job.model_copy(update={"sandbox": sandbox})

    def _end_unplayable(self, references: ReferenceCheck) -> None:
        """Episodes of a task whose own solution did not pass are errors, and no agent is asked."""
        entries, self._waiting = self._waiting, collections.deque()
        for entry in entries:
            if not (error := references.error_for(entry)):
                self._waiting.append(entry)
                continue
            try:
                self._writer.started(entry.episode_id)
                self._writer.finished(error)
            except OSError as problem:
                self._abort(f"{self._writer.path} cannot be written ({problem.strerror}).")
                return
            self._watcher.event(Started(episode_id=entry.episode_id))
            self._watcher.event(error)

    def _show(self, event: Event) -> None:
        if not (isinstance(event, Finished) and self._is_of_another_version(event)):
            self._watcher.event(event)

    def _may_start(self) -> bool:
        if self._waiting and (spent := self._budget.spent()):
            self.failure = self.failure or spent
            return False
        return bool(self._waiting)

    def _is_news(self, event: Event) -> bool:
        """A cluster may play an episode again after it has been recorded."""
        return isinstance(event, NodeReady) or episode_of(event) in self._in_flight

    def _take(self, count: int) -> list[Entry]:
        if not self._may_start():
            return []
        taken = [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]
        self._in_flight.update({entry.episode_id: {} for entry in taken})
        return taken

    def _record(self, event: Event) -> None:
        match event:
            case NodeReady():
                known = self._writer.manifest.images
                playable.warn_of_broken({k: v for k, v in event.images.items() if k not in known})
                if not self._has_met_other_image and playable.differ(known, event.images):
                    self._has_met_other_image = True
                    log.warning("The nodes play on different builds of an image")
                self._writer.note_images(event.images, event.base_image)
            case Started():
                self._writer.started(event.episode_id)
            case Traced():
                self._writer.traced(event)
            case Retrying():
                log.warning("Retrying", episode=event.episode_id, why=event.detail[:300])
                self._pay(event.episode_id, event.usage)
                if event.verifying:
                    self._writer.note_attempt(event.episode_id, event.stop_reason, event.detail)
                else:
                    self._writer.set_aside(event.episode_id, event.stop_reason, event.detail)
            case Finished(result=result) if self._is_of_another_version(event):
                self._pay(result.episode_id, result.usage)
                self._stop_for_version(event)
            case Finished(result=result):
                self._pay(result.episode_id, result.usage)
                self._writer.note_agent_versions(event.agent_versions)
                self._has_met_version |= bool(event.agent_versions)
                if self._reports_own_usage:
                    self._budget.expect_usage(result)
                self._writer.finished(event)
                del self._in_flight[result.episode_id]
                if why := self._outages.hopeless(event):
                    self._abort(why)

    def _is_of_another_version(self, event: Finished) -> bool:
        return len({*self._writer.manifest.agent_versions, *event.agent_versions}) > 1

    def _stop_for_version(self, event: Finished) -> None:
        """The episode is not kept, since a run is of one agent."""
        was, *others = dict.fromkeys([*self._writer.manifest.agent_versions, *event.agent_versions])
        why = (
            f"The service answered as version {others[0]!r}, but this run's episodes are of "
            f"{was!r}, and their scores must not mix. Bring that version back, or start another "
            "run, with no --resume or --reuse."
        )
        if self._writer.manifest.agent_versions and not self._has_met_version:
            self._refusal = InputError(why)
        self._abort(why)

    def _pay(self, episode_id: str, so_far: Usages) -> None:
        payment = Payment.between(episode_id, self._in_flight[episode_id], so_far)
        self._in_flight[episode_id] = so_far
        if payment.tokens or payment.cost_usd:
            self._budget.add(payment)
            self._writer.paid(payment)

    def _abort(self, why: str) -> None:
        self.failure = self.failure or why
        self._workers.stop()
