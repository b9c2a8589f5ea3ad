"""A summary's scores, failure patterns and effort, in the terminal."""

from rich.console import Console

from orchestrate_scorers.builtin import DIAGNOSTICS
from orchestrator._analysis.explanation import Effort
from orchestrator._analysis.summary import Summary

from .imprecise import reported_scores
from .score_directions import about_attack_scores
from .text import dollars, number, paragraph, table

_DIAGNOSTIC = [name for scorer in DIAGNOSTICS for name in scorer.gives]


def print_scores(out: Console, summary: Summary) -> None:
    scores, deciding = summary.scores, summary.deciding
    if deciding:
        rows: list[tuple[object, ...]] = [
            (name, number(scores.get(name)), summary.failed_checks.get(name, ""))
            for name in deciding
        ]
        out.print("", table(["Deciding score", "Mean", "Episodes failed"], rows, right=[1, 2]))
    reported = reported_scores(summary)
    for title, names in (
        ("Other score", [name for name in reported if name not in _DIAGNOSTIC]),
        ("Diagnostic", [name for name in reported if name in _DIAGNOSTIC]),
    ):
        rows = [(n, number(scores[n]), f"{summary.scored_by.get(n, 0):,}") for n in names]
        if rows:
            out.print("", table([title, "Mean", "Applies to"], rows, right=[1, 2]))
    if line := about_attack_scores(summary):
        paragraph(out, line)
    if summary.patterns:
        rows = [
            (name, found.episodes, found.failed, ", ".join(found.examples[:2]))
            for name, found in summary.patterns.items()
        ]
        headers = ["Failure pattern", "Episodes", "Failed", "Examples"]
        out.print("", table(headers, rows, right=[1, 2]))


def print_effort(out: Console, summary: Summary) -> None:
    if summary.mean_of_passes and summary.per_pass:
        line = f"For each pass: {_in_words(summary.mean_of_passes)}."
        if summary.passed < summary.scored:
            line += f" With the failures' share: {_in_words(summary.per_pass)}."
        paragraph(out, line)


def _in_words(effort: Effort) -> str:
    seconds = f"{effort.seconds:,.2f} s"
    if not effort.tokens:
        return seconds
    if effort.cost_usd is None:
        return f"{effort.tokens:,.0f} tokens, cost unknown, {seconds}"
    return f"{effort.tokens:,.0f} tokens, {dollars(effort.cost_usd)}, {seconds}"
