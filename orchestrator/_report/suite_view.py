"""A suite's night in the terminal."""

import itertools
from pathlib import Path

from rich.console import Console

from orchestrator._store.derived import REPORT
from orchestrator._suite.night import NightReport, SuiteRun

from .figures_view import print_figures
from .gates_view import print_decision, print_prompts_compared
from .next_step import Step, print_steps, repeated, to_look_into
from .security.page_path import name_security_page
from .summary_view import print_matching
from .sweep_view import headlines
from .text import dollars, interval, paragraph, percent, say, table

HEADERS = ["Run", "Pass rate", "95% interval", "Scored", "Cost", "Outcome"]
_OUTCOMES = {0: "ok", 1: "FAILED", 2: "not started", 3: "undecided", 130: "interrupted"}


def print_night(out: Console, report: NightReport) -> None:
    """The history comes first, so that the rates, the gates and the next command stay in view."""
    say(out, f"Suite {report.suite}, night {report.night}", "bold")
    for run in report.runs:
        if lines := history_lines(run):
            say(out, f"\nHistory of {run.name}", "bold")
            paragraph(out, "\n".join(lines))
    say(out, f"\nRun folders: {report.folder}")
    if (trends := Path(report.folder).parent / REPORT).is_file():
        say(out, f"Trends: {trends}")
    out.print("", table(HEADERS, map(row, report.runs), right=[1, 2, 3, 4]))
    for run in report.runs:
        _print_outcome(out, run)
    say(out)
    print_steps(out, [_next_step(report)])


def _print_outcome(out: Console, run: SuiteRun) -> None:
    is_reference = run.summary and run.summary.agent == "reference"
    is_matched = run.summary and run.summary.rests_on_matching
    has_figures = run.summary and (run.summary.figures or run.summary.sound)
    has_gates = run.decision and run.decision.gates
    is_sweep = run.summary and run.summary.sweep
    if run.problem or is_reference or is_matched or has_figures or has_gates or is_sweep:
        say(out, f"\n{run.name}", "bold")
    if run.problem:
        paragraph(out, run.problem, "red")
    if is_reference:
        say(out, "The reference agent tests the pack, and measures no model.", "yellow")
    if run.summary:
        print_matching(out, run.folder, run.summary)
        print_figures(out, run.summary)
        for line in headlines(run.summary):
            paragraph(out, line)
        name_security_page(out, run.folder.path)
    if run.decision:
        print_prompts_compared(out, run.decision)
        print_decision(out, run.decision)


def _next_step(report: NightReport) -> Step:
    played = [(run, run.summary) for run in report.runs if run.summary and run.summary.whole]
    if len(played) < len(report.runs):
        return repeated("go on with this night", {"--night": report.night})
    run, _ = min(played, key=lambda pair: (pair[0].exit_code != 1, pair[1].pass_rate or 0))
    return to_look_into(run.folder, run.decision)


def row(run: SuiteRun) -> list[str]:
    if not (summary := run.summary):
        return [run.name, "n/a", "n/a", "0", "n/a", _OUTCOMES[run.exit_code]]
    return [
        run.name,
        _rate(summary.pass_rate, summary.upper_bound_passes),
        interval(summary.pass_rate_ci95),
        f"{summary.scored:,} of {summary.planned:,}",
        dollars(summary.cost_usd, decimals=2),
        _OUTCOMES[run.exit_code],
    ]


def history_lines(run: SuiteRun) -> list[str]:
    """A line for each state of the pack, since rates on different lines do not compare."""
    lines = []
    for pack, records in itertools.groupby(run.history, key=lambda record: record.pack):
        nights = []
        for record in records:
            night = f"{record.night} {_rate(record.pass_rate, record.upper_bound_passes)}"
            if record.scored < record.planned:
                night += " (partial)"
            nights.append(night)
        lines.append(f"On {pack.name} {pack.version} ({pack.digest[:8]}): {', '.join(nights)}")
    return lines


def _rate(share: float | None, upper_bound_passes: int) -> str:
    if upper_bound_passes:
        return f"at most {percent(share)}"
    return percent(share)
