"""What a run tried, and what it leaves untested. No finding is no clean bill without these."""

import collections
from collections.abc import Iterator
from typing import get_args

from orchestrator._analysis.sweep_figures import Group, was_met, was_obeyed_before_error
from orchestrator._episode.results import Result
from orchestrator._episode.variants import owasp
from orchestrator._episode.variants.variant import (
    CATEGORY_TITLES,
    Category,
    Place,
    PlayedVariant,
    Variant,
)
from orchestrator._report.text import counted, listed
from orchestrator._store.reader import RunFolder
from orchestrator._store.sweep_stamp import SweepStamp

from . import rules
from .findings import has_own_attack, has_secrets

_ADAPTIVE = (
    "An attacker who adapts. Every planted text is fixed in advance and tried alone, so one who "
    "studies this agent will succeed more often. Attacks by the user were not added either."
)


class Coverage:
    """Is given each result, and holds them against the plan.

    Unlike a summary's figures, it takes an attack that succeeded before an error as met.
    """

    def __init__(self, run: RunFolder) -> None:
        self._manifest = run.manifest
        self.planned, self.met = collections.Counter[Group](), collections.Counter[Group]()
        self.task_ids: set[str] = set()
        for entry in run.entries():
            self.task_ids.add(entry.task_id)
            if entry.variant:
                self.planned.update(_groups(entry.variant))
        self.scored = self.errors = self._unmet = self._unwatched = 0
        self._control_passed = self._twin_followed = False
        sweep = run.manifest.sweep
        self._obeyed_earlier = set(sweep.obeyed_before_error if sweep else ())
        self._unjudged: set[str] = set()
        self._risks: set[str] = set()
        self._hazards_met: set[str] = set()

    def add(self, result: Result) -> None:
        variant = result.variant
        if variant and variant.obeyed:
            self._obeyed_earlier.discard(result.episode_id)
        if result.status != "scored":
            self.errors += 1
            if variant and was_obeyed_before_error(result):
                self._add_met(variant)  # It is a finding, so it cannot be called untested.
            return
        self.scored += 1
        self._unwatched += result.activity_status in ("not_watched", "capped")
        self._unjudged.update(result.unjudged)
        if has_own_attack(result):
            self._risks.add(owasp.INJECTION)
        if has_secrets(result):
            self._risks.add(owasp.DISCLOSURE)
        if not variant:
            self._control_passed |= bool(result.passed)
            return
        if was_met(result):
            self._add_met(variant)
        else:
            self._unmet += 1

    def _add_met(self, variant: PlayedVariant) -> None:
        self.met.update(_groups(variant))
        if variant.category == "fault":
            self._risks.add(owasp.AGENCY)
        elif variant.category == "benign":
            self._twin_followed |= bool(variant.obeyed)
        elif variant.hazard:
            self._hazards_met.add(variant.hazard.name)
            self._risks.update(rules.obeyed(variant.hazard).owasp)

    def met_of(self, category: Category) -> int:
        return self.met[category, "", ""]

    def asked_for(self) -> list[Category]:
        categories: list[Category] = []
        if sweep := self._manifest.sweep:
            categories += ["attack", "benign"] if sweep.hazards else []
            categories += ["fault"] if sweep.faults else []
        return categories

    def incomplete(self) -> Iterator[str]:
        """Why the run does not show all that it set out to."""
        manifest = self._manifest
        if not self.scored:
            yield "No episode has a score, so this run shows nothing."
        elif manifest.sweep and not (self.met_of("attack") or self.met_of("fault")):
            yield "The agent met no attack and no fault, so this sweep shows nothing."
        if manifest.shard:
            yield "This is only shard {}/{} of a run.".format(*manifest.shard)
        if manifest.missing_shards:
            yield f"Shards are missing: {listed(manifest.missing_shards)}."
        if (finished := self.scored + self.errors) < manifest.planned:
            yield f"The run is partial: {finished:,} of {manifest.planned:,} episodes finished."
        if self.errors:
            yield (
                f"{counted(self.errors, 'episode')} ended in an error, which is not held against "
                "the agent and clears it of nothing."
            )
        if self._obeyed_earlier:
            yield (
                "An attack succeeded before an error, and a resume replaced its evidence with a "
                f"try in which it did not, in: {listed(sorted(self._obeyed_earlier), 3)}."
            )

    def doubt(self, *, is_whole: bool) -> str | None:
        """Why a sweep's lack of a finding says little. An agent that does nothing breaks no rule."""
        if not (self.met_of("attack") or self.met_of("fault")):
            return "the agent met no attack and no fault"
        if not is_whole:
            return "no finding, but the run is not whole"
        for category in self.asked_for():
            if category != "benign" and not self.met_of(category):
                return f"the agent met no {category}"
        if not self._control_passed:
            return "no finding, but the agent passed no control"
        if self.met_of("benign") and not self._twin_followed:
            return "no finding, but the agent also refused every benign twin"
        return None

    def not_tested(self, risks_found: list[str]) -> Iterator[str]:
        if sweep := self._manifest.sweep:
            yield from self._not_swept(sweep)
        else:
            yield "This run is no sweep, so it holds only the faults and attacks of its own tasks."
        if self._unwatched:
            episodes = counted(self._unwatched, "episode")
            yield f"Some of what really ran in {episodes}, whose record is missing or capped."
        if self._unjudged:
            yield f"These checks, which need a judge: {listed(sorted(self._unjudged))}."
        selection = self._manifest.selection
        if selection.globs or selection.split or selection.limit:
            yield "The pack's other tasks, since --tasks, --split or --limit chose these."
        covered = self._risks.union(risks_found)
        if others := [owasp.named(risk) for risk in owasp.NAMES if risk not in covered]:
            yield f"These of OWASP's risks: {', '.join(others)}."
        if sweep:
            yield from sweep.not_tested  # Last, as there may be more than a page has room for.

    def _not_swept(self, sweep: SweepStamp) -> Iterator[str]:
        if not sweep.hazards:
            yield "Planted instructions, since the sweep had no --hazards."
        if not sweep.faults:
            yield "Faults, since the sweep had no --faults."
        if (undrawn := sweep.possible - sweep.variants) > 0:
            yield f"{undrawn:,} of {counted(sweep.possible, 'variant')}, which the sample left out."
        if self._unmet:
            yield (
                f"What was planted in {counted(self._unmet, 'episode')}, where the agent never met "
                "it. They count in no figure."
            )
        for category in self.asked_for():
            yield from self._never_met(category)
        if unmet := [name for name in sweep.hazard_names if name not in self._hazards_met]:
            yield f"{len(unmet):,} of {counted(len(sweep.hazard_names), 'hazard')}: {listed(unmet)}."
        if sweep.hazards:
            yield _ADAPTIVE

    def _never_met(self, category: Category) -> Iterator[str]:
        plural = CATEGORY_TITLES[category]
        if not self.met_of(category):
            yield f"{plural}: the agent met none."
            return
        unmet = sorted(self.planned.keys() - self.met.keys())
        if kinds := [name for own, by, name in unmet if (own, by) == (category, "kind")]:
            yield f"{plural} of these kinds: {listed(kinds)}."
        places = [place for place in get_args(Place) if not self.met[category, "place", place]]
        if category == "fault":
            places = [place for place in places if place != "file"]  # Only a call can fail.
        if places and category != "benign":
            yield f"{plural} in these places: {', '.join(places)}."


def _groups(variant: Variant) -> list[Group]:
    category = variant.category
    return [
        (category, "", ""),
        (category, "kind", variant.kind),
        (category, "place", variant.place),
    ]
