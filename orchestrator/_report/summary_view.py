"""A run's summary in the terminal."""

import shlex

from rich.console import Console

from orchestrator._analysis.summary import Figures, Summary
from orchestrator._store.reader import RunFolder

from . import notices
from .explanation_view import print_effort, print_final_answer, print_scores
from .text import agent_label, counted, dollars, interval, number, percent, say, table
from .trials_view import about_trials


def print_summary(out: Console, run: RunFolder, summary: Summary) -> None:
    manifest = run.manifest
    who = agent_label(summary.agent, summary.model)
    say(
        out,
        f"{manifest.pack.name} {manifest.pack.version}, agent {who}, seed {manifest.seed}",
        "bold",
    )
    for notice in notices.about_setup(manifest):
        say(out, notice, "yellow")
    say(out)
    say(
        out,
        f"Pass rate {percent(summary.pass_rate)}  (95% interval {interval(summary.pass_rate_ci95)}; "
        f"{summary.passed:,} passed, {summary.scored:,} of {summary.planned:,} scored, "
        f"{counted(summary.tasks, 'task')})",
        "bold",
    )
    print_final_answer(out, summary)
    for notice in notices.about_results(summary):
        say(out, notice, "yellow")

    print_scores(out, summary)
    _print_groups(out, "Family", summary.families)
    for title, groups in (("Persona", summary.personas), ("Simulator", summary.simulators)):
        if len(groups) > 1:
            _print_groups(out, title, groups)
    if summary.simulator_audit.keys() - {"unflagged"}:
        _print_groups(out, "Simulator's own failures", summary.simulator_audit)
    if summary.policy_violations:
        rows: list[tuple[object, ...]] = [
            (name, rule.severity, number(rule.blocking), rule.episodes, rule.examples[0])
            for name, rule in summary.policy_violations.items()
        ]
        headers = ["Policy rule broken", "Severity", "Blocks", "Episodes", "Example"]
        out.print("", table(headers, rows, right=[1, 3]))
    if manifest.trials > 1:
        rows = [
            (k, percent(summary.pass_at_k[k]), percent(summary.pass_hat_k[k]), tasks)
            for k, tasks in summary.tasks_with_k_trials.items()
        ]
        headers = ["k", "pass@k (any of k)", "pass^k (all of k)", "Tasks with k trials"]
        out.print("", table(headers, rows, right=range(4)))
        for line in about_trials(summary):
            say(out, line)

    say(out)
    if summary.stop_reasons:
        say(out, "Stopped by: " + ", ".join(f"{s} {n:,}" for s, n in summary.stop_reasons.items()))
    if summary.tokens:
        say(out, f"Tokens: {summary.tokens:,}. Cost: {dollars(summary.cost_usd)}.")
    print_effort(out, summary)
    say(out, f"Run folder: {run.path}")
    if failed := next((result for result in run.results() if not result.passed), None):
        say(
            out,
            f"See why one failed: orchestrate show {shlex.quote(str(run.path))} {failed.episode_id}",
        )


def _print_groups(out: Console, title: str, groups: dict[str, Figures]) -> None:
    if groups:
        rows = [
            (
                name,
                f"{g.passed}/{g.scored}",
                percent(g.pass_rate),
                interval(g.pass_rate_ci95),
                g.errors or "",
            )
            for name, g in groups.items()
        ]
        headers = [title, "Passed", "Rate", "95% interval", "Errors"]
        out.print("", table(headers, rows, right=[1, 2, 3, 4]))
