"""A suite's night in the terminal."""

import itertools

from rich.console import Console

from orchestrator._suite.night import NightReport, SuiteRun

from .gates_view import print_decision
from .text import dollars, interval, percent, say, table

HEADERS = ["Run", "Pass rate", "95% interval", "Scored", "Cost", "Outcome"]
_OUTCOMES = {0: "ok", 1: "FAILED", 2: "not started", 3: "undecided", 130: "interrupted"}


def print_night(out: Console, report: NightReport) -> None:
    say(out, f"Suite {report.suite}, night {report.night}", "bold")
    out.print("", table(HEADERS, map(row, report.runs), right=[1, 2, 3, 4]))
    for run in report.runs:
        say(out, f"\n{run.name}", "bold")
        if run.problem:
            say(out, run.problem, "red")
        if run.summary and run.summary.agent == "reference":
            say(out, "The reference agent tests the pack, and measures no model.", "yellow")
        if run.decision:
            print_decision(out, run.decision)
        for line in history_lines(run):
            say(out, line)
    say(out, f"\nRun folders: {report.folder}")
    if any(not (run.summary and run.summary.whole) for run in report.runs):
        say(out, f"To go on, repeat the command with --night {report.night}", "yellow")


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
