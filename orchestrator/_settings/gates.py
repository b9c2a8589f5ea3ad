"""The settings that decide a run's exit code."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from .declaration import setting

PASS_RATE, COST = "pass_rate", "cost_usd"
FAMILY, PASS_HAT_K = "family.", "pass_hat_k."
"""The prefixes of names. Any name but these four is a score's, or that of a pack's figure."""
SOUND = "sound."
"""Before any name, in a run that has an audit: that figure over the sound tasks alone."""
SWEEP = "sweep."
"""The prefix of a sweep's own figures."""

_COMPARISON = re.compile(r"(.+)([<>]=)(.*)")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Threshold:
    """One `--gate`: a figure's name, and the least or the most that it may be."""

    name: str
    at_least: bool
    written: str
    """The limit, as the user wrote it."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError with the fix."""
        if not (found := _COMPARISON.fullmatch(text.strip())):
            raise ValueError(
                f"{text!r} is not NAME>=X or NAME<=X. Write one such as 'pass_rate>=0.9', in "
                "quotes, or a shell takes the > for a redirection."
            )
        made = cls(found[1].strip(), found[2] == ">=", found[3].strip())
        if not _NUMBER.fullmatch(made.written) or not math.isfinite(made.limit):
            raise ValueError(f"{text!r} must end in a plain number, such as 0.9.")
        if made.is_pass_rate and not 0 <= made.limit <= 1:
            raise ValueError(f"{text!r} needs a share from 0 to 1, such as 0.9.")
        return made

    @property
    def limit(self) -> float:
        return float(self.written)

    @property
    def is_pass_rate(self) -> bool:
        return self.name == PASS_RATE or self.name.startswith((FAMILY, PASS_HAT_K))

    def over_sound_tasks(self, scores: Collection[str]) -> Self | None:
        """Itself without `sound.`, if it has that. A score's own name may start so too."""
        if not self.name.startswith(SOUND) or self.name in scores:
            return None
        return replace(self, name=self.name.removeprefix(SOUND))

    def holds(self, value: float) -> bool:
        # In floating point, 0.1 + 0.2 is above 0.3.
        if math.isclose(value, self.limit, rel_tol=1e-12):
            return True
        return (value > self.limit) == self.at_least

    def __str__(self) -> str:
        sign = ">=" if self.at_least else "<="
        return f"{self.name}{sign}{self.written}"


def _share(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError("give a share from 0 to 1, such as 0.9.")
    return value


def _thresholds(texts: list[str]) -> list[str]:
    for text in texts:
        Threshold.parse(text)
    return texts


@dataclass(frozen=True, kw_only=True)
class Gates:
    """What a finished run must reach."""

    min_pass_rate: float | None = setting(
        None, "Exit 1 below this share, such as 0.9.", "X", check=_share
    )
    must_pass: list[str] = setting(
        [], "Exit 1 if any episode of these tasks fails. Repeatable.", "GLOB"
    )
    gate: list[str] = setting(
        [],
        "Exit 1 unless 'NAME>=X' or 'NAME<=X' holds. NAME is pass_rate, a figure of the pack's, a "
        "score, family.NAME, pass_hat_k.K or cost_usd; with --audit, also sound.NAME; of a sweep, "
        "also sweep.NAME. Repeatable.",
        "RULE",
        check=_thresholds,
    )
    baseline: Path | None = setting(
        None, "Exit 1 on a significant regression or a new blocking violation.", "RUN"
    )
    accept_upper_bound: bool = setting(False, "Let passes that lack a judge satisfy the gates.")

    @property
    def asked(self) -> bool:
        return self.min_pass_rate is not None or any((self.baseline, self.must_pass, self.gate))

    @property
    def thresholds(self) -> list[Threshold]:
        return list(dict.fromkeys(map(Threshold.parse, self.gate)))
