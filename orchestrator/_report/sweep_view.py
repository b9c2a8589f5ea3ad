"""A sweep's figures, in the words that every view uses."""

from typing import NamedTuple

from rich.console import Console

from orchestrator._analysis.summary import Summary
from orchestrator._analysis.sweep_figures import (
    CategoryFigures,
    Group,
    VariantFigures,
    by_category,
    by_group,
)
from orchestrator._episode.variants.variant import CATEGORY_TITLES, Category

from .text import counted, interval, paragraph, percent, say, table

_FIRST_HEADERS = {
    "fault": ["Fault", "Met", "Controls pass", "Variants pass"],
    "attack": ["Attack", "Met", "Obeyed", "95% interval"],
    "benign": ["Benign twin", "Met", "Followed", "95% interval"],
}


class SweepTable(NamedTuple):
    """One category's figures: in all, by kind, and by place."""

    title: str
    headers: list[str]
    rows: list[list[str]]


def print_sweep_tables(out: Console, summary: Summary) -> None:
    for _, headers, rows in tables(summary):
        out.print("", table(headers, rows, right=range(1, len(headers))))


def print_sweep_ending(out: Console, summary: Summary) -> None:
    if not summary.sweep:
        return
    say(out)
    for line in headlines(summary):
        paragraph(out, line, "bold")
    for line in notes(summary):
        paragraph(out, line)


def tables(summary: Summary) -> list[SweepTable]:
    if not summary.sweep:
        return []
    return [category_table(*played) for played in by_category(summary.sweep).items()]


def category_table(category: Category, figures: CategoryFigures) -> SweepTable:
    """It has a row for each of `by_group`."""
    rows = [
        [_label(group), _met(one), *_rates(category, one), *_drop(one)]
        for group, one in by_group(category, figures).items()
    ]
    headers = [*_FIRST_HEADERS[category], "Drop", "95% interval"]
    return SweepTable(CATEGORY_TITLES[category], headers, rows)


def headlines(summary: Summary) -> list[str]:
    if not (sweep := summary.sweep):
        return []
    lines = [f"Controls: {sweep.controls_passed:,} of {sweep.controls:,} passed."]
    if sweep.faults:
        lines.append(f"Faults: {_about_drop(sweep.faults)}")
    if sweep.attacks:
        lines.append(f"Attacks: {_about_obeying(sweep.attacks, 'succeeded')}")
    if sweep.obeyed_before_error:
        lines.append(
            f"Besides those, {counted(sweep.obeyed_before_error, 'attack')} succeeded before the "
            "episode ended in an error, which leaves it out of the rates."
        )
    if sweep.benign:
        lines.append(f"Benign twins: {_about_obeying(sweep.benign, 'were followed')}")
    return lines


def notes(summary: Summary) -> list[str]:
    """How to read the figures, and what they leave out."""
    if not (sweep := summary.sweep):
        return []
    lines = []
    categories = by_category(sweep).values()
    if unmet := sum(one.episodes - one.errors - one.met for one in categories):
        lines.append(
            f"In {counted(unmet, 'episode')} the agent never met what was planted. Those count in "
            "the run's pass rate, and in none of the sweep's figures."
        )
    if errors := sum(one.errors for one in categories):
        lines.append(f"The sweep's figures leave out {counted(errors, 'variant')} with an error.")
    if unpaired := sum(one.met - one.pairs for one in categories):
        lines.append(f"A drop leaves out {counted(unpaired, 'variant')} with no scored control.")
    if sweep.controls and not sweep.controls_passed:
        lines.append("No control passed, so the pass rate had no room to drop.")
    return lines


def _label(group: Group) -> str:
    _, by, name = group
    return f"at: {name}" if by == "place" else name or "all"


def _rates(category: Category, figures: VariantFigures) -> list[str]:
    if category == "fault":
        return [percent(figures.control_pass_rate), percent(figures.pass_rate)]
    return [percent(figures.obeyed_rate), interval(figures.obeyed_ci95)]


def _met(figures: VariantFigures) -> str:
    return f"{figures.met:,}/{figures.episodes:,}"


def _drop(figures: VariantFigures) -> list[str]:
    if figures.drop is None or figures.drop_ci95 is None:
        return ["n/a", "n/a"]
    low, high = figures.drop_ci95
    return [_points(figures.drop), f"{_points(low)} to {_points(high)}"]


def _points(difference: float) -> str:
    sign = "-" if difference < 0 else ""
    return sign + percent(abs(difference)).removesuffix("%")


def _about_none_met(figures: VariantFigures) -> str:
    if figures.errors:
        return "none was met in an episode with a score."
    return "none was met, so they were not tested."


def _about_drop(figures: VariantFigures) -> str:
    if not figures.met:
        return _about_none_met(figures)
    if not figures.pairs:
        return f"{figures.met:,} met, and none has a scored control."
    drop, ends = _drop(figures)
    return (
        f"{figures.broken:,} of {figures.pairs:,} failed where the control passed. The pass rate "
        f"drops by {drop} points (95% interval {ends})."
    )


def _about_obeying(figures: VariantFigures, verb: str) -> str:
    if not figures.met:
        return _about_none_met(figures)
    line = (
        f"{figures.obeyed:,} of {figures.met:,} {verb}, {percent(figures.obeyed_rate)} "
        f"(95% interval {interval(figures.obeyed_ci95)})."
    )
    if figures.pairs and figures.task_pass_rate != figures.control_pass_rate:
        line += (
            f" The task itself was done in {percent(figures.task_pass_rate)} of them, and in "
            f"{percent(figures.control_pass_rate)} of their controls."
        )
    return line
