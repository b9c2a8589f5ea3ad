"""A comparison of two runs, in words and in the terminal."""

from rich.console import Console

from orchestrator._analysis.comparison import Comparison, FigureChange, Side, TaskPair
from orchestrator._analysis.statistics import FEWEST_CHANGES

from .prompt_view import print_prompt_changes
from .text import agent_label, counted, dollars, listed, number, percent, say, table

HEADERS = ["", "First", "Second"]
_VERDICTS = {
    "worse": ("The second run is significantly worse.", "bold red"),
    "better": ("The second run is significantly better.", "bold green"),
    "no_difference": ("No significant difference.", "bold"),
    "incomplete": ("No verdict, since some episodes have no score.", "bold yellow"),
}


def print_comparison(out: Console, comparison: Comparison) -> None:
    print_prompt_changes(out, comparison)
    say(out, verdict(comparison), _VERDICTS[comparison.verdict][1])
    for line in findings(comparison):
        say(out, line)
    for line in cautions(comparison):
        say(out, line, "yellow")
    out.print("", table(HEADERS, rows(comparison)))
    if lines := changes(comparison):
        say(out)
        say(out, "\n".join(lines))
    if comparison.setup_differences:
        say(out, "\nThe runs also differ in (first, against second):")
        for difference in comparison.setup_differences:
            say(out, f"  {difference}")


def verdict(comparison: Comparison) -> str:
    if comparison.verdict == "worse" and comparison.worse_figures:
        return f"The second run is significantly worse in {', '.join(comparison.worse_figures)}."
    return _VERDICTS[comparison.verdict][0]


def rows(comparison: Comparison) -> list[list[str]]:
    first, second = _column(comparison.first), _column(comparison.second)
    return [[name, first[name], second[name]] for name in first] + moved_scores(comparison)


def moved_scores(comparison: Comparison) -> list[list[str]]:
    return [[name, *map(number, means)] for name, means in comparison.moved_scores.items()]


def findings(comparison: Comparison) -> list[str]:
    c = comparison
    if c.difference is None or c.difference_ci95 is None or c.p_value is None:
        return ["No task has a score in both runs."]
    change = (
        f"{percent(c.first.pass_rate)} to {percent(c.second.pass_rate)} on "
        f"{counted(c.paired_tasks, 'paired task')}: "
        f"{_difference(c.difference, c.difference_ci95, c.p_value)}."
    )
    if c.detectable_difference is None:
        power = f"With fewer than {FEWEST_CHANGES} paired tasks, no difference can be significant."
    else:
        power = (
            f"These runs would detect a change of about {c.detectable_difference * 100:.1f} "
            "points, four times in five."
        )
    return [change, power, *(_figure(name, one) for name, one in c.figures.items())]


def _difference(difference: float, ends: tuple[float, float], p_value: float) -> str:
    low, high = map(points, ends)
    chance = "p < 0.0001" if p_value < 0.0001 else f"p = {p_value:.3g}"
    return f"{points(difference)} points (95% interval {low} to {high}, {chance})"


def _figure(name: str, c: FigureChange) -> str:
    if c.difference is None or c.difference_ci95 is None or c.p_value is None:
        return f"{name}: no task has a value in both runs."
    if c.lower_is_better:
        name += " (lower is better)"
    line = (
        f"{name}: {percent(c.first)} to {percent(c.second)} on "
        f"{counted(c.paired_tasks, 'paired task')}: "
        f"{_difference(c.difference, c.difference_ci95, c.p_value)}."
    )
    if c.verdict in ("worse", "better"):
        line += f" Significantly {c.verdict}."
    if c.missing:
        line += f" That leaves out {counted(c.missing, 'pair')} of episodes with a value missing."
    return line


def cautions(comparison: Comparison) -> list[str]:
    lines = []
    for name, side in (("first", comparison.first), ("second", comparison.second)):
        if side.agent == "reference":
            lines.append(f"The {name} run is the reference agent's, and measures no model.")
        if side.transcripts_of:
            lines.append(f"The {name} run played recorded transcripts of {side.transcripts_of}.")
        if again := side.scored_again:
            lines.append(
                f"The {name} run was scored again from its evidence, since "
                f"{'; '.join(again.because)}. That changed {counted(again.verdicts_changed, 'verdict')}; "
                "its folder is as it was."
            )
        if side.scored < side.planned:
            lines.append(
                f"The {name} run has {side.scored:,} of {side.planned:,} episodes scored. "
                "The rest count neither way"
                + ("." if side.transcripts_of else "; `eval --resume` runs them.")
            )
        if side.upper_bound_passes:
            lines.append(
                f"The {name} run's pass rate is an upper bound: a judge could fail "
                f"{side.upper_bound_passes:,} of its passes."
            )
    whole = all(side.scored >= side.planned for side in (comparison.first, comparison.second))
    if comparison.verdict == "worse" and not whole:
        lines.append("It is worse even if every missing score goes in its favour.")
    if comparison.surplus_episodes:
        lines.append(
            "Left out, so that each task has as many trials on both sides: "
            f"{counted(comparison.surplus_episodes, 'episode')}."
        )
    unpaired = comparison.unpaired
    for why, names in (
        ("changed between the runs", unpaired.changed),
        ("only in the first run", unpaired.only_in_first),
        ("only in the second run", unpaired.only_in_second),
        ("without a score in one run", unpaired.unscored),
    ):
        if names:
            lines.append(f"Not paired, {counted(len(names), 'task')} {why}: {listed(names)}")
    return lines


def changes(comparison: Comparison) -> list[str]:
    lines = []
    for title, pairs in (("Regressed", comparison.regressed), ("Fixed", comparison.fixed)):
        if pairs:
            lines.append(f"{title} ({len(pairs):,}): {listed([_pair(pair) for pair in pairs], 20)}")
    for rule, episodes in comparison.new_blocking_violations.items():
        lines.append(f"New blocking violation of {rule}: {listed(episodes, 5)}")
    return lines


def points(share: float) -> str:
    """Never rounded to zero, since an interval's side of zero is the verdict."""
    if not share:
        return "0.0"
    sign = "-" if share < 0 else "+"
    return f"{sign}{max(abs(share) * 100, 0.1):.1f}"


def _pair(pair: TaskPair) -> str:
    return f"{pair.task_id} {pair.first_passes}/{pair.trials} → {pair.second_passes}/{pair.trials}"


def _column(side: Side) -> dict[str, str]:
    seconds = "n/a"
    if side.seconds_per_episode is not None:
        seconds = f"{side.seconds_per_episode:,.1f}"
    return {
        "Run": side.folder,
        "Pack": f"{side.pack.name} {side.pack.version}",
        "Agent": agent_label(side.agent, side.model, side.transcripts_of),
        "Scored": f"{side.scored:,} of {side.planned:,}",
        "Tokens an episode": f"{side.tokens_per_episode or 0:,.0f}",
        "Cost an episode": dollars(side.cost_usd_per_episode),
        "Seconds an episode": seconds,
    }
