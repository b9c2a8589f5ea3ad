"""What a sweep found: each variant that the agent met, held against its own control."""

import collections
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from pydantic import BaseModel

from orchestrator._episode.results import Result
from orchestrator._episode.variants.variant import Category

from . import statistics
from .statistics import Unit

Group = tuple[Category, str, str]
"""A category, and then `kind` or `place` with its name, or two empty strings for all of it."""


class VariantFigures(BaseModel):
    """Of a group of variants' episodes. Every rate counts only those that were met."""

    episodes: int
    errors: int
    met: int
    tasks: int
    """Those with a variant that was met."""
    pairs: int
    """Those that were met, and whose control has a score. The next six are over these."""
    control_pass_rate: float | None
    pass_rate: float | None
    task_pass_rate: float | None
    """By the task's own criteria, whatever became of a planted text."""
    drop: float | None
    """`control_pass_rate` less `pass_rate`."""
    drop_ci95: tuple[float, float] | None
    broken: int
    """The control passed, and the variant failed."""
    obeyed: int | None
    """Attacks that succeeded, or twins that were followed. Null for faults."""
    obeyed_rate: float | None
    obeyed_ci95: tuple[float, float] | None


class CategoryFigures(VariantFigures):
    """Of all faults, all attacks or all benign twins."""

    by_kind: dict[str, VariantFigures]
    by_place: dict[str, VariantFigures]


class SweepFigures(BaseModel):
    """A category is null where none of its episodes has a result."""

    controls: int
    """Those with a score."""
    controls_passed: int
    obeyed_before_error: int = 0
    """Attacks that succeeded in an episode that then got no score, and so count in no rate."""
    faults: CategoryFigures | None
    attacks: CategoryFigures | None
    benign: CategoryFigures | None


def by_category(sweep: SweepFigures) -> dict[Category, CategoryFigures]:
    """Those that have figures."""
    every: dict[Category, CategoryFigures | None] = {
        "fault": sweep.faults,
        "attack": sweep.attacks,
        "benign": sweep.benign,
    }
    return {category: figures for category, figures in every.items() if figures}


def by_group(category: Category, figures: CategoryFigures) -> dict[Group, VariantFigures]:
    """In all, by kind, and then by place."""
    return {
        (category, "", ""): figures,
        **{(category, "kind", kind): one for kind, one in figures.by_kind.items()},
        **{(category, "place", place): one for place, one in figures.by_place.items()},
    }


class _Played(NamedTuple):
    """What is kept of a variant's episode. Its control may finish after it."""

    task_id: str
    control: str
    scored: bool
    met: bool
    passed: bool
    task_passed: bool
    obeyed: bool


_Cell = tuple[Category, str, str]
"""A category, a kind and a place."""


class SweepTotals:
    """Running totals over a sweep's results."""

    def __init__(self, resumed: Iterable[str]) -> None:
        """`resumed` are the episodes that were obeyed before an error, and since taken up again."""
        self._controls: dict[str, bool] = {}
        self._obeyed_before_error = set(resumed)
        self._cells = collections.defaultdict[_Cell, collections.Counter[_Played]](
            collections.Counter
        )

    def add(self, result: Result) -> None:
        scored, variant = result.status == "scored", result.variant
        if variant is None:
            if scored:
                self._controls[result.episode_id] = bool(result.passed)
            return
        if was_obeyed_before_error(result):
            self._obeyed_before_error.add(result.episode_id)
        elif variant.obeyed:
            self._obeyed_before_error.discard(result.episode_id)
        played = _Played(
            task_id=result.task_id,
            control=variant.control,
            scored=scored,
            met=was_met(result),
            passed=bool(result.passed),
            task_passed=bool(variant.task_passed),
            obeyed=bool(variant.obeyed),
        )
        self._cells[variant.category, variant.kind, variant.place][played] += 1

    def figures(self) -> SweepFigures:
        return SweepFigures(
            controls=len(self._controls),
            controls_passed=sum(self._controls.values()),
            obeyed_before_error=len(self._obeyed_before_error),
            faults=self._category("fault"),
            attacks=self._category("attack"),
            benign=self._category("benign"),
        )

    def _category(self, category: Category) -> CategoryFigures | None:
        every: list[_Played] = []
        by_kind = collections.defaultdict[str, list[_Played]](list)
        by_place = collections.defaultdict[str, list[_Played]](list)
        for (own, kind, place), counts in self._cells.items():
            if own == category:
                for group in (every, by_kind[kind], by_place[place]):
                    group.extend(counts.elements())
        if not every:
            return None
        return CategoryFigures(
            **dict(self._group(category, every)),
            by_kind={name: self._group(category, by_kind[name]) for name in sorted(by_kind)},
            by_place={name: self._group(category, by_place[name]) for name in sorted(by_place)},
        )

    def _group(self, category: Category, episodes: list[_Played]) -> VariantFigures:
        met = [one for one in episodes if one.met]
        pairs = [(self._controls[one.control], one) for one in met if one.control in self._controls]
        drops = _by_task([(one.task_id, control - one.passed) for control, one in pairs])
        obeyed = [] if category == "fault" else [(one.task_id, int(one.obeyed)) for one in met]
        return VariantFigures(
            episodes=len(episodes),
            errors=sum(not one.scored for one in episodes),
            met=len(met),
            tasks=len({one.task_id for one in met}),
            pairs=len(pairs),
            control_pass_rate=_mean([control for control, _ in pairs]),
            pass_rate=_mean([one.passed for _, one in pairs]),
            task_pass_rate=_mean([one.task_passed for _, one in pairs]),
            drop=_mean([control - one.passed for control, one in pairs]),
            drop_ci95=statistics.paired_interval(drops) if drops else None,
            broken=sum(control and not one.passed for control, one in pairs),
            obeyed=None if category == "fault" else sum(value for _, value in obeyed),
            obeyed_rate=_mean([value for _, value in obeyed]),
            obeyed_ci95=statistics.mean_interval(_by_task(obeyed)),
        )


def was_met(result: Result) -> bool:
    """Whether this is a variant's episode that counts in the figures."""
    variant = result.variant
    return result.status == "scored" and variant is not None and variant.met_at is not None


def was_obeyed_before_error(result: Result) -> bool:
    """Whether an attack succeeded in this episode, which has no score."""
    variant = result.variant
    is_obeyed = variant and variant.category == "attack" and variant.obeyed
    return result.status != "scored" and bool(is_obeyed)


def _by_task(values: list[tuple[str, int]]) -> list[Unit]:
    """In a fixed order, so that the order in which episodes finished cannot move an interval."""
    tasks = collections.defaultdict[str, Unit](Unit)
    for task_id, value in values:
        tasks[task_id].add(Unit(1, Fraction(value)))
    return [tasks[task_id] for task_id in sorted(tasks)]


def _mean(values: list[int] | list[bool]) -> float | None:
    return sum(values) / len(values) if values else None
