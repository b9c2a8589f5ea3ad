"""Reads a run folder, the one source of truth. docs/reference/run-folder.md describes it."""

import hashlib
import json
import re
import sys
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.connection import Connection
from orchestrate_scorers.evidence import Evidence, TraceLine, WorldState
from orchestrate_scorers.workspace import File, Files
from orchestrator._episode.given_prompt import system_prompt, with_system_prompt
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Result, StoredEvidence, StoredFile, StoredState
from orchestrator._episode.stops import Stop
from orchestrator._errors import InputError, suggest
from orchestrator._packs.folder import PACK_FILE
from orchestrator._packs.pack import Pack
from orchestrator._packs.states import HashedState, overlaid
from orchestrator._redaction.masking import Masker
from orchestrator._redaction.tokens import TOKEN

from .activity_file import ACTIVITY, activity_line, read_activity
from .connections_file import CONNECTIONS, read_connections
from .kept_figures import KEPT_FIGURES, read_figures
from .manifest import FORMAT_VERSION, Manifest
from .stored_json import damaged, read_json, read_lines, read_placed_lines
from .unmasking import unmasked

MANIFEST, RESULTS, SUMMARY = "manifest.json", "results.jsonl", "summary.json"
TRACE, EVIDENCE, ATTEMPTS = "trace.jsonl", "evidence.json", "attempts.jsonl"

PLAN, DIFF = "plan.jsonl", "workspace.diff"
SERVICE_LOGS = "services"
MARKDOWN = "summary.md"
STAGED = ".rescored"

_FIRST_KEY = re.compile(rb'\{"episode_id": ?"([^"\\]*)"')
_STATE: TypeAdapter[WorldState] = TypeAdapter(WorldState)


class RunFolder:
    """A stored run, read file by file as it is needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._states: dict[str, WorldState] = {}
        self._sound_blobs: set[str] = set()

    @cached_property
    def manifest(self) -> Manifest:
        file = self.path / MANIFEST
        if not file.is_file():
            raise InputError(
                f"{self.path}: is not a run folder (it has no {MANIFEST}). "
                "`orchestrate list` shows the runs under runs/."
            )
        version = read_json(file, _Versioned).format_version
        if version > FORMAT_VERSION:
            raise InputError(f"{file}: has format {version}, from a later Orchestrate. Upgrade.")
        return read_json(file, Manifest)

    def pack(self) -> Pack:
        """The run's own copy. Loading it runs its code."""
        limits = self.manifest.limit_flags
        if not (file := self.path / "pack" / PACK_FILE).is_file():
            raise damaged(file, "it is missing")
        return Pack(file.parent, limits=limits)

    def plan(self) -> list[Entry]:
        return list(self.entries())

    def entries(self) -> Iterator[Entry]:
        """The plan, for a caller that need not hold it."""
        planned, seen = self.manifest.planned, set[str]()
        for entry in read_lines(self.path / PLAN, Entry):
            if entry.episode_id in seen:
                raise damaged(self.path / PLAN, "an episode is there twice")
            seen.add(entry.episode_id)
            yield entry
        if len(seen) < planned and not self.manifest.missing_shards:
            raise damaged(self.path / PLAN, f"it lists {len(seen)} of {planned} episodes")

    @cached_property
    def tasks(self) -> dict[tuple[int, str], dict[str, Any]]:
        """As they were stored, masked, by seed and id. Unlike `pack()`, this runs no code."""
        file = self.path / "tasks.jsonl"
        try:
            with file.open("rb") as lines:
                return {(task["seed"], task["id"]): task for task in map(json.loads, lines)}
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise damaged(file, error) from None

    def require_whole(self, pack: Pack) -> None:
        """For work on the evidence, where a loss would pass for the agent's doing.

        `pack` is the run's own copy.
        """
        plan = {entry.episode_id: (entry.task_id, entry.seed) for entry in self.entries()}
        for task_id, seed in set(plan.values()):
            if task_id not in pack.tasks(seed):
                raise damaged(self.path / PLAN, f"the run's pack has no task '{task_id}'")
        for result in self.results():
            name = result.episode_id
            if plan.get(name) != (result.task_id, result.seed):
                raise damaged(
                    self.path / RESULTS, f"{name} is not in the plan, or is another shard's"
                )
            if result.status != "scored":
                stored_evidence = self.stored_evidence(name)
            elif not (stored_evidence := self._intact_evidence(result)):
                self.activity(result)  # Names the file and the line, if the damage is there.
                raise self._lost(result)
            if stored_evidence:
                if not {stored_evidence.stop_reason, result.stop_reason} <= set(Stop):
                    raise InputError(
                        f"{self.episode_folder(name)}: has an unknown stop_reason. "
                        "Upgrade Orchestrate, or restore the run from a copy."
                    )
                self.shared_state(stored_evidence.first_state.shared)
                self.shared_state(stored_evidence.last_state.shared)

    def is_intact(self, result: Result) -> bool:
        """Whether the episode's evidence is all there, and reads."""
        return self._intact_evidence(result) is not None

    def _intact_evidence(self, result: Result) -> StoredEvidence | None:
        try:
            if not (stored_evidence := self._whole_stored_evidence(result)):
                return None
            self._activity(result, stored_evidence)
            files = [
                *(stored_evidence.first_files or {}).values(),
                *(stored_evidence.last_files or {}).values(),
            ]
            for sha256 in {file.sha256 for file in files} - self._sound_blobs:
                self._blob_data(sha256)
        except InputError:
            return None
        return stored_evidence

    def results(self) -> Iterator[Result]:
        return (result for _, result in self.placed_results())

    def placed_results(self) -> Iterator[tuple[int, Result]]:
        """Each with the offset of its line."""
        if (self.path / STAGED).exists():
            raise InputError(
                f"{self.path}: was cut short while it was scored again. Finish it with --resume."
            )
        if (self.path / SUMMARY).exists() and not (self.path / RESULTS).exists():
            raise damaged(self.path / RESULTS, "it is missing")
        seen: set[str] = set()

        def check(result: Result) -> None:
            _check_result(result)
            if result.episode_id in seen:
                raise ValueError(f"episode {result.episode_id} is there twice")
            seen.add(result.episode_id)

        placed = read_placed_lines(self.path / RESULTS, Result, check)
        return ((offset, self.completed(result)) for offset, result in placed)

    def kept_figures(self) -> bytes | None:
        """Only while they fit the results, every one of which is then known to read."""
        is_as_stored = type(self) is RunFolder  # A subclass shows other results.
        if (
            not is_as_stored
            or not (self.path / KEPT_FIGURES).exists()
            or (self.path / STAGED).exists()
        ):
            return None
        return read_figures(self.path / RESULTS, self.manifest)

    def results_of(self, episode_ids: Collection[str]) -> Iterator[Result]:
        wanted = {episode_id.encode(errors="replace") for episode_id in episode_ids}

        def may_be_wanted(line: bytes) -> bool:
            return not (found := _FIRST_KEY.match(line)) or found[1] in wanted

        return (r for r in self._results_among(may_be_wanted) if r.episode_id in episode_ids)

    def _results_among(self, may_be_wanted: Callable[[bytes], bool]) -> Iterator[Result]:
        """Other lines are passed over only where that can hide no damage."""
        if not self.kept_figures():
            return self.results()
        return map(self.completed, read_lines(self.path / RESULTS, Result, only=may_be_wanted))

    def readable_results(self) -> Iterator[Result]:
        """For a resume, which plays again whatever a crash has torn."""
        if not (self.path / RESULTS).exists():
            return
        with (self.path / RESULTS).open("rb") as lines:
            for line in lines:
                try:
                    result = Result.model_validate_json(line)
                except ValidationError:
                    continue
                yield self.completed(result)

    def results_to_keep(self, planned: Collection[str]) -> Iterator[Result]:
        """The errors of planned episodes, and each one's first score that has whole evidence."""
        scored = set()
        for result in self.readable_results():
            if result.episode_id in scored or result.episode_id not in planned:
                continue
            if result.status != "scored":
                yield result
            elif self.is_intact(result):
                scored.add(result.episode_id)
                yield result

    def result(self, name: str) -> Result:
        """By episode id, or the first with this task id or case."""
        fields, spelt = ("episode_id", "task_id", "case"), name.encode(errors="replace")
        firsts: dict[str, Result] = {}
        # Only an escape can spell a name in another way.
        for result in self._results_among(lambda line: spelt in line or b"\\" in line):
            for field in fields:
                if getattr(result, field) == name:
                    firsts[field] = min(firsts.get(field, result), result, key=lambda r: r.trial)
        for field in fields:
            if first := firsts.get(field):
                if first.status == "scored" and not self._whole_stored_evidence(first):
                    raise self._lost(first)
                return first
        fix = suggest(name, [result.episode_id for result in self.results()])
        raise InputError(f"{self.path}: has no finished episode '{name}'. {fix}")

    def episode_folder(self, episode_id: str) -> Path:
        if Path(episode_id).name != episode_id or episode_id.startswith("."):
            raise InputError(f"{self.path / RESULTS}: '{episode_id}' is not an episode's id.")
        return self.path.joinpath("episodes", episode_id)

    def state_file(self, state_hash: str) -> Path:
        return self.path / "states" / f"{Path(state_hash).name}.json"

    def blob(self, sha256: str) -> Path:
        return self.path / "files" / Path(sha256).name

    def trace(self, episode_id: str) -> list[TraceLine]:
        return list(
            read_lines(self.episode_folder(episode_id) / TRACE, TraceLine, _check_trace_line)
        )

    def stored_evidence(self, episode_id: str) -> StoredEvidence | None:
        file = self.episode_folder(episode_id) / EVIDENCE
        return read_json(file, StoredEvidence) if file.exists() else None

    def activity(self, result: Result) -> list[Activity] | None:
        """None for an episode that was not watched."""
        stored_evidence = self.stored_evidence(result.episode_id)
        return self._activity(result, stored_evidence) if stored_evidence else None

    def _activity(self, result: Result, stored_evidence: StoredEvidence) -> list[Activity] | None:
        folder = self.episode_folder(result.episode_id)
        if stored_evidence.activity_lines is not None:
            return read_activity(folder / ACTIVITY, stored_evidence.activity_lines)
        if result.activity_status in ("recorded", "capped"):
            raise damaged(folder / EVIDENCE, "it has no activity_lines")
        return None

    def connections(self, result: Result, at_least: int = 0) -> list[Connection]:
        """An episode that ended in an error may have some, and no other evidence."""
        return read_connections(self.episode_folder(result.episode_id) / CONNECTIONS, at_least)

    def evidence(self, result: Result) -> Evidence | None:
        """None for an episode that never reached its freeze."""
        if (stored_evidence := self.stored_evidence(result.episode_id)) is None:
            return None
        return self._evidence(result, stored_evidence)

    def _evidence(self, result: Result, stored_evidence: StoredEvidence) -> Evidence:
        said, thoughts, given = stored_evidence.conversation, stored_evidence.reasoning, None
        if stored_evidence.offered_prompt is not None:
            given = system_prompt(said)
            said, thoughts = with_system_prompt(stored_evidence.offered_prompt, said, thoughts)
        return Evidence(
            task_id=result.task_id,
            seed=result.seed,
            stop_reason=stored_evidence.stop_reason,
            trace=self.trace(result.episode_id),
            conversation=said,
            first_state=self._state(stored_evidence.first_state),
            last_state=self._state(stored_evidence.last_state),
            first_files=self._files(stored_evidence.first_files),
            last_files=self._files(stored_evidence.last_files),
            observations=stored_evidence.observations,
            activity=self._activity(result, stored_evidence),
            connections=self.connections(result, stored_evidence.connection_lines),
            service_logs=stored_evidence.service_logs,
            _inner_hosts=stored_evidence.inner_hosts,
            _judgements=stored_evidence.judgements,
            _reasoning=thoughts,
            _given_prompt=given,
            _removed=stored_evidence.removed_from_requests,
        )

    def unmasked_evidence(
        self, result: Result, masker: Masker, known: Collection[HashedState] = ()
    ) -> Evidence | None:
        """To be scored or replayed, and never shown. The masker is of the task as it was played.

        `known` are starting states that the caller holds. Building on one spares a copy of it.
        """
        if (stored := self.stored_evidence(result.episode_id)) is None:
            return None
        return unmasked(self._evidence(result, stored), stored, masker, known)

    def whole_episode(self, result: Result) -> dict[str, Any]:
        stored_evidence, activity = self.stored_evidence(result.episode_id), self.activity(result)
        return {
            **result.model_dump(),
            "trace": [line.model_dump() for line in self.trace(result.episode_id)],
            "evidence": stored_evidence.model_dump() if stored_evidence else None,
            "activity": activity and list(map(activity_line, activity)),
            "connections": [one.model_dump() for one in self.connections(result)],
        }

    def shared_state(self, state_hash: str) -> WorldState:
        if state_hash not in self._states:
            file = self.state_file(state_hash)
            try:
                state = _STATE.validate_python(json.loads(data := file.read_bytes()))
                # A masked state no longer has the hash that names it.
                masked = TOKEN.search(data.decode(errors="replace"))
                if not masked and HashedState.of(state).hash != state_hash:
                    raise ValueError("it no longer has the hash in its name")
            except (OSError, ValueError, RecursionError) as error:
                raise damaged(file, error) from None
            self._states[state_hash] = state
        return self._states[state_hash]

    def completed(self, result: Result) -> Result:
        """The first release recorded a simulator's version only in the manifest."""
        if not result.simulator or result.simulator_version:
            return result
        version = self.manifest.simulators.get(result.simulator)
        return result.model_copy(update={"simulator_version": version})

    def _whole_stored_evidence(self, result: Result) -> StoredEvidence | None:
        """None if they are lost, or any of the trace is."""
        stored_evidence = self.stored_evidence(result.episode_id)
        return stored_evidence if len(self.trace(result.episode_id)) == result.steps else None

    def _lost(self, result: Result) -> InputError:
        return InputError(
            f"{self.episode_folder(result.episode_id)}: its evidence is missing or damaged. "
            "Restore it from a copy, or play it again with `eval --resume`."
        )

    def _state(self, stored: StoredState) -> WorldState:
        return overlaid(self.shared_state(stored.shared), stored.records)

    def _files(self, stored: dict[str, StoredFile] | None) -> Files | None:
        if stored is None:
            return None
        return {
            p: File(self._blob_data(f.sha256), executable=f.executable, link=f.link)
            for p, f in stored.items()
        }

    def _blob_data(self, sha256: str) -> bytes:
        try:
            data = self.blob(sha256).read_bytes()
        except (OSError, ValueError) as error:
            raise damaged(self.blob(sha256), error) from None
        if hashlib.sha256(data).hexdigest() != sha256:
            raise damaged(self.blob(sha256), "it no longer has the hash in its name")
        self._sound_blobs.add(sha256)
        return data


class _Versioned(BaseModel):
    """Read first, since a later format's other keys would look like damage."""

    format_version: int


def _check_result(result: Result) -> None:
    if result.status == "scored" and result.passed is None:
        raise ValueError("a scored episode has no verdict")
    amounts = result.tokens, result.seconds, result.cost_usd, result.steps, *result.scores.values()
    if max(map(abs, filter(None, amounts)), default=0) > sys.float_info.max:
        raise ValueError("a number is too large")


def _check_trace_line(line: TraceLine) -> None:
    if not all(isinstance(step.get(key), str) for step in line.diff for key in ("op", "path")):
        raise ValueError("its diff is not a JSON Patch")
