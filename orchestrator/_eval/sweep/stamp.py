"""Stamps a sweep with what its flags say, which is enough to hold it against another run."""

from dataclasses import replace

from orchestrator._errors import InputError
from orchestrator._store.reader import RunFolder
from orchestrator._store.sweep_stamp import SweepStamp

from ..preparation import Prepared
from .hazard_file import HazardSet


def stamped(prepared: Prepared, hazards: HazardSet | None) -> Prepared:
    """A run that is no sweep is left as it is. The counts are filled in with the variants."""
    asked, script = prepared.settings.sweep, prepared.settings.agent.script
    if not asked.asked:
        return prepared
    if prepared.manifest.transcripts:
        raise InputError(
            f"{script}: holds finished conversations, which cannot answer what is planted. "
            "Name an agent with --model or --agent."
        )
    if script and asked.routes_from:
        raise InputError("Each line of a --script is its own route. Drop --routes-from.")
    stamp = SweepStamp(
        faults=asked.faults,
        hazards=asked.hazards,
        sample=asked.sample,
        routes_from=RunFolder(asked.routes_from).manifest.run_id if asked.routes_from else None,
        hazards_digest=hazards.digest if hazards else None,
        hazard_names=hazards.names if hazards else [],
        digest="",
        possible=0,
        variants=0,
        controls=0,
    )
    return replace(prepared, manifest=prepared.manifest.model_copy(update={"sweep": stamp}))
