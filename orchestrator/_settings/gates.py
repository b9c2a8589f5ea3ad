"""The settings that decide a run's exit code."""

from dataclasses import dataclass
from pathlib import Path

from .declaration import setting


def _share(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError("give a share from 0 to 1, such as 0.9.")
    return value


@dataclass(frozen=True, kw_only=True)
class Gates:
    """What a finished run must reach."""

    min_pass_rate: float | None = setting(
        None, "Exit 1 below this share, such as 0.9.", "X", check=_share
    )
    baseline: Path | None = setting(
        None, "Exit 1 on a significant regression or a new blocking violation.", "RUN"
    )
    accept_upper_bound: bool = setting(False, "Let passes that lack a judge satisfy the gates.")

    @property
    def asked(self) -> bool:
        return self.min_pass_rate is not None or self.baseline is not None
