"""The one writer of a run folder. An episode's result is written last, and commits it."""

import base64
import contextlib
import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from orchestrate_scorers.evidence import TraceLine
from orchestrator._episode.events import Finished, Traced
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Result, Usages
from orchestrator._errors import InputError
from orchestrator._files.writing import remove_drafts, write_whole
from orchestrator._packs.folder import files_of
from orchestrator._packs.pack import Pack
from orchestrator._sandbox import playable

from .activity_file import ACTIVITY, write_activity
from .connections_file import CONNECTIONS, write_connections
from .derived import remove_derived
from .lock import RunLock
from .manifest import Manifest
from .reader import ATTEMPTS, DIFF, EVIDENCE, MANIFEST, RESULTS, SERVICE_LOGS, TRACE, RunFolder
from .replaced import with_replaced_usage
from .snapshot import Snapshot
from .spending import SPENDING, Payment
from .storing import append, append_lines, write_json, write_lines


class RunWriter:
    """Holds a run folder's lock, and records what happens in the run."""

    manifest: Manifest

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = RunFolder(path)
        self._lock = RunLock(path)
        self._blobs_written: set[str] = set()

    def require_empty(self) -> None:
        if (self.path / MANIFEST).exists():
            raise InputError(
                f"{self.path}: already holds a run. Add --resume, or choose another --out."
            )
        if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
            raise InputError(f"{self.path}: is not empty. Choose a new or empty folder for --out.")

    def create(self, manifest: Manifest, pack: Pack, plan: list[Entry]) -> None:
        """On a resume this is done again, since the first time may have been cut short."""
        pack_files = files_of(pack.root, apart_from=pack.left_out)
        remove_derived(self.path)
        self.manifest = manifest
        self._save_manifest()
        (self.path / RESULTS).touch()
        self._snapshot = Snapshot(self.path)
        self._snapshot.copy_pack(pack, pack_files)
        self._snapshot.write_plan(pack, plan)

    def extend(self, pack: Pack, entries: list[Entry]) -> None:
        """Add to the plan. The caller has brought the manifest up to date."""
        self._snapshot.write_plan(pack, entries, extend=True)
        self._save_manifest()

    def repair(self, planned: set[str]) -> set[str]:
        """Keep only the results that have a score and whole evidence. Returns their ids."""
        remove_drafts(self.path)
        scored: set[str] = set()

        def kept() -> Iterator[dict[str, Any]]:
            for result in self._folder.results_to_keep(planned):
                if result.status == "scored":
                    scored.add(result.episode_id)
                    yield result.model_dump()
                else:
                    self.set_aside(
                        result.episode_id, result.stop_reason, result.detail, result.usage
                    )

        write_lines(self.path / RESULTS, kept())
        return scored

    def paid(self, payment: Payment) -> None:
        append(self.path / SPENDING, payment)

    def repair_spending(self) -> Iterator[Payment]:
        """What earlier commands paid, whatever became of their episodes."""
        if not (self.path / SPENDING).exists():
            return
        line = b"\n"
        with (self.path / SPENDING).open("r+b") as lines:
            for line in lines:
                with contextlib.suppress(ValidationError):
                    yield Payment.model_validate_json(line)
            if not line.endswith(b"\n"):
                lines.write(b"\n")

    def note_images(self, images: dict[str, str], base_image: str | None) -> None:
        manifest = self.manifest
        images, base_image = (
            playable.joined(manifest.images, images),
            manifest.base_image or base_image,
        )
        if (images, base_image) != (manifest.images, manifest.base_image):
            manifest.images, manifest.image = images, playable.first_tag(images)
            manifest.base_image = base_image
            self._save_manifest()

    def note_agent_versions(self, versions: list[str]) -> None:
        if versions and not self.manifest.agent_versions:
            self.manifest.agent_versions = versions
            self._save_manifest()

    def note_unchecked(self, tasks: dict[str, str]) -> None:
        if tasks:
            self.manifest.unchecked_tasks |= tasks
            self._save_manifest()

    def started(self, episode_id: str) -> None:
        folder = self._folder.episode_folder(episode_id)
        if folder.exists():
            self.set_aside(episode_id, "interrupted", "The attempt left no result.")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / TRACE).touch()

    def traced(self, event: Traced) -> None:
        append(self._folder.episode_folder(event.episode_id) / TRACE, event.line)

    def keep_trace(self, episode_id: str, trace: Iterable[TraceLine]) -> None:
        file = self._folder.episode_folder(episode_id) / TRACE
        append_lines(file, (line.model_dump() for line in trace))

    def set_aside(
        self, episode_id: str, stop_reason: str, detail: str, usage: Usages | None = None
    ) -> None:
        """Keep a failed attempt's reason and trace, and clear the way for the next."""
        folder = self._folder.episode_folder(episode_id)
        if (folder / TRACE).exists():
            trace = []
            with contextlib.suppress(InputError):
                trace = [line.model_dump() for line in self._folder.trace(episode_id)]
            self.note_attempt(episode_id, stop_reason, detail, trace, usage)
        self.clear(episode_id)

    def clear(self, episode_id: str) -> None:
        """Remove an episode's evidence, but not the record of its attempts."""
        for name in (EVIDENCE, DIFF, ACTIVITY, CONNECTIONS, TRACE):
            (self._folder.episode_folder(episode_id) / name).unlink(missing_ok=True)
        shutil.rmtree(self._folder.episode_folder(episode_id) / SERVICE_LOGS, ignore_errors=True)

    def note_attempt(
        self,
        episode_id: str,
        stop_reason: str,
        detail: str,
        trace: Iterable[Any] = (),
        usage: Usages | None = None,
    ) -> None:
        file = self._folder.episode_folder(episode_id) / ATTEMPTS
        earlier = file.read_bytes() if file.exists() else b""
        record: dict[str, Any] = {
            "stop_reason": stop_reason,
            "detail": detail,
            "trace": list(trace),
        }
        if usage:
            record["usage"] = {role: used.model_dump() for role, used in usage.items()}
        write_whole(file, earlier + json.dumps(record).encode() + b"\n")

    def finished(self, event: Finished) -> None:
        self.keep_result(self.keep_evidence(event))

    def keep_evidence(self, event: Finished) -> Result:
        """Gives the result that will commit it."""
        folder = self._folder.episode_folder(event.result.episode_id)
        for name, content in event.blobs.items():
            # One that an earlier command left may be damaged.
            if name not in self._blobs_written:
                write_whole(self._folder.blob(name), base64.b64decode(content))
                self._blobs_written.add(name)
        if event.diff is not None:
            write_whole(folder / DIFF, event.diff.encode())
        if event.activity is not None:
            file = folder / ACTIVITY
            write_activity(file, event.activity)
        if event.connections:
            file = folder / CONNECTIONS
            write_connections(file, event.connections)
        if event.stored_evidence:
            logs = folder / SERVICE_LOGS
            for service, log in event.stored_evidence.service_logs.items():
                write_whole(logs / f"{service}.log", log.encode())
            file = folder / EVIDENCE
            write_json(file, event.stored_evidence.model_dump_json())
        return with_replaced_usage(event.result, folder / ATTEMPTS)

    def keep_result(self, result: Result) -> None:
        """Of an episode whose files are in place."""
        append(self.path / RESULTS, result)
        for role, usage in result.usage.items():
            model = self.manifest.models.get(f"user:{result.simulator}" if role == "user" else role)
            if model and (new := set(usage.models) - set(model.resolved)):
                model.resolved = sorted({*model.resolved, *new})
                self._save_manifest()

    def discard(self) -> None:
        """Take back a run in which nothing ran. The folder was empty before."""
        for entry in self.path.iterdir():
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()

    def close(self) -> None:
        self._lock.close()

    def _save_manifest(self) -> None:
        write_json(self.path / MANIFEST, self.manifest.model_dump_json(indent=2))
