"""Puts back into stored evidence the masked values that its pack holds."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any

from orchestrate_scorers.evidence import Evidence, WorldState
from orchestrate_scorers.workspace import File, Files
from orchestrator._episode.results import StoredEvidence, StoredState
from orchestrator._packs.states import HashedState, overlaid
from orchestrator._redaction.activity import with_texts
from orchestrator._redaction.connections import with_changed_texts
from orchestrator._redaction.masking import Masker

from .stored_json import M


def unmasked(
    evidence: Evidence, stored: StoredEvidence, masker: Masker, known: Collection[HashedState]
) -> Evidence:
    """`evidence` has just been read from `stored`, so a part with no token in it needs no copy."""
    restored = masker.unmasked

    def restored_part(part: M) -> M:
        if "[masked:" not in part.model_dump_json():
            return part
        return type(part)(**restored(part.model_dump()))

    def state(own: StoredState, masked: WorldState) -> Any:
        for shared in known:
            if shared.hash == own.shared:
                return overlaid(shared.collections, restored_part(own).records)
        return restored(masked)

    return dataclasses.replace(
        evidence,
        trace=list(map(restored_part, evidence.trace)),
        conversation=list(map(restored_part, evidence.conversation)),
        first_state=state(stored.first_state, evidence.first_state),
        last_state=state(stored.last_state, evidence.last_state),
        first_files=_unmasked_files(evidence.first_files, restored),
        last_files=_unmasked_files(evidence.last_files, restored),
        observations=list(map(restored_part, evidence.observations)),
        service_logs={name: restored(log) for name, log in evidence.service_logs.items()},
        connections=with_changed_texts(evidence.connections, lambda text: str(restored(text))),
        activity=evidence.activity
        and with_texts(evidence.activity, lambda text: str(restored(text))),
    )


def _unmasked_files(files: Files | None, restored: Callable[[str], Any]) -> Files | None:
    def unmasked(file: File) -> File:
        try:
            return dataclasses.replace(file, data=str(restored(file.data.decode())).encode())
        except UnicodeError:
            return file  # Only text is masked.

    return files and {str(restored(path)): unmasked(file) for path, file in files.items()}
