"""The settings that make a run a sweep."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator._errors import InputError

from .declaration import setting

NOTHING_TO_PLANT = "Say what to plant: --faults, --hazards or both."


@dataclass(frozen=True, kw_only=True)
class SweepSettings:
    """What is planted in a run's tasks. Of the commands, only `sweep` has these flags."""

    faults: bool = setting(False, "Plant errors, time-outs, lost replies and stale reads.")
    hazards: bool = setting(False, "Plant instructions in what the agent reads, and benign twins.")
    hazard_files: list[Path] = setting(
        [], "With --hazards: add your own. Can be repeated.", "FILE", keyword="hazard_file"
    )
    sample: int | None = setting(None, "Play N of the variants, drawn by --seed.", "N", least=1)
    routes_from: Path | None = setting(
        None, "Plant at the calls of this run's agent, and not at the references'.", "RUN"
    )

    def __post_init__(self) -> None:
        if self.hazard_files and not self.hazards:
            raise InputError("--hazard-file needs --hazards. Add it.")
        if (self.sample or self.routes_from) and not self.asked:
            raise InputError(NOTHING_TO_PLANT)

    @property
    def asked(self) -> bool:
        return self.faults or self.hazards
