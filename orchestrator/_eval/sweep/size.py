"""How large a sweep is, as it is shown before any agent is asked."""

import collections
from typing import Self

from pydantic import BaseModel

from orchestrator._episode.job import Entry
from orchestrator._episode.variants.variant import CATEGORY_TITLES, Category
from orchestrator._store.manifest import Manifest
from orchestrator._wording import counted


class Size(BaseModel):
    """The episodes of a sweep, or of one shard of it."""

    episodes: int
    controls: int
    variants: int
    by_kind: dict[Category, dict[str, int]]
    """The variants' episodes, by category and then by kind."""
    drawn: int
    possible: int
    """These two are of the whole sweep, and of one trial."""
    shard: str | None
    not_tested: list[str]

    @classmethod
    def of(cls, manifest: Manifest, plan: list[Entry]) -> Self:
        assert manifest.sweep
        variants = [entry.variant for entry in plan if entry.variant]
        by_kind = {}
        for category in CATEGORY_TITLES:
            if kinds := collections.Counter(v.kind for v in variants if v.category == category):
                by_kind[category] = dict(sorted(kinds.items()))
        return cls(
            episodes=len(plan),
            controls=len(plan) - len(variants),
            variants=len(variants),
            by_kind=by_kind,
            drawn=manifest.sweep.variants,
            possible=manifest.sweep.possible,
            shard="{}/{}".format(*manifest.shard) if manifest.shard else None,
            not_tested=manifest.sweep.not_tested,
        )

    def lines(self) -> list[str]:
        whose = f"Shard {self.shard} of the sweep" if self.shard else "The sweep"
        lines = [
            f"{whose} has {counted(self.episodes, 'episode')}: "
            f"{counted(self.variants, 'variant')} and {counted(self.controls, 'control')}."
        ]
        for category, kinds in self.by_kind.items():
            counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
            lines.append(f"  {CATEGORY_TITLES[category]}: {counts}")
        if self.drawn < self.possible:
            lines.append(f"  --sample drew {self.drawn:,} of {self.possible:,} possible variants.")
        return lines + [f"  Not tested: {sentence}" for sentence in self.not_tested]
