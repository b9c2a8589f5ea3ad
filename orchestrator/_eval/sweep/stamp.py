"""Stamps a sweep with what its flags say, which is enough to hold it against another run."""

from orchestrator._errors import InputError
from orchestrator._settings import Settings
from orchestrator._store.reader import RunFolder
from orchestrator._store.sweep_stamp import SweepStamp

from ..transcripts.result_file import holds_results
from .hazard_file import read_hazards


def asked_stamp(settings: Settings) -> SweepStamp | None:
    """None for a run that is no sweep. Its counts are filled in once it has its variants."""
    asked, script = settings.sweep, settings.agent.script
    if not asked.asked:
        return None
    if script and holds_results(script):
        raise InputError(
            f"{script}: holds finished conversations, which cannot answer what is planted. "
            "Name an agent with --model or --agent."
        )
    if script and asked.routes_from:
        raise InputError("Each line of a --script is its own route. Drop --routes-from.")
    hazards = read_hazards(asked.hazard_files) if asked.hazards else None
    return SweepStamp(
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
