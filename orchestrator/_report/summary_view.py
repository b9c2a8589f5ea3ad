"""A run's summary in the terminal. What matters most comes last, where it stays on the screen."""

import shlex

from rich.console import Console

from orchestrator._analysis.gates import Decision
from orchestrator._analysis.groups import Figures
from orchestrator._analysis.highlights import Highlights
from orchestrator._analysis.overview import highlights_of
from orchestrator._analysis.settling import rescore_command
from orchestrator._analysis.summary import Summary
from orchestrator._store.derived import REPORT
from orchestrator._store.reader import RunFolder

from . import notices
from .explanation_view import print_effort, print_scores
from .figures_view import print_figures
from .gates_view import print_decision, print_prompts_compared
from .next_step import Step, after_run, has_more_to_play, print_steps
from .sweep_view import print_sweep_ending, print_sweep_tables
from .text import agent_label, counted, dollars, interval, number, paragraph, percent, say, table
from .trials_view import about_trials
from .why_view import print_known_causes


def print_summary(
    out: Console, run: RunFolder, summary: Summary, highlights: Highlights | None = None
) -> None:
    highlights = highlights or highlights_of(run)
    print_details(out, run, summary, highlights)
    print_ending(out, run, summary, highlights=highlights)


def print_details(
    out: Console, run: RunFolder, summary: Summary, highlights: Highlights | None = None
) -> None:
    manifest = run.manifest
    recorded = summary.transcripts.agent if summary.transcripts else None
    who = agent_label(summary.agent, summary.model, recorded)
    paragraph(
        out,
        f"{manifest.pack.name} {manifest.pack.version}, agent {who}, seed {manifest.seed}",
        "bold",
    )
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
            paragraph(out, line)
    print_sweep_tables(out, summary)

    say(out)
    if stops := [f"{stop} {count:,}" for stop, count in summary.stop_reasons.items()]:
        paragraph(out, f"Stopped by: {', '.join(stops)}")
    if summary.tokens or summary.cost_usd:
        say(out, f"Tokens: {summary.tokens:,}. Cost: {dollars(summary.cost_usd)}.")
    print_effort(out, summary)
    say(out, f"Run folder: {run.path}")
    if (run.path / REPORT).is_file():
        say(out, f"Report: {run.path / REPORT}")
    say(out)
    for notice in [
        *notices.about_setup(manifest),
        *notices.about_results(summary),
        *notices.about_records(highlights or highlights_of(run)),
    ]:
        paragraph(out, notice, "yellow")
    print_matching(out, run, summary)
    print_known_causes(out, run, summary.scored - summary.passed)


def print_matching(out: Console, run: RunFolder, summary: Summary) -> None:
    if summary.rests_on_matching:
        paragraph(out, notices.about_matching(summary), "yellow")
        say(out, f"  {rescore_command(run.path, run.manifest)}", "cyan")


def print_ending(
    out: Console,
    run: RunFolder,
    summary: Summary,
    decision: Decision | None = None,
    resume: Step | None = None,
    highlights: Highlights | None = None,
) -> None:
    """The pass rate, the other figures, the gates and the next command."""
    highlights = highlights or highlights_of(run)
    print_prompts_compared(out, decision)
    if never_called := notices.about_unused_tools(run.manifest, summary, highlights):
        paragraph(out, never_called, "yellow")
    if has_more_to_play(summary) and not resume:
        flags = f"--resume --out {shlex.quote(str(run.path))}"
        if judge := run.manifest.models.get("judge"):  # `rescore` may have brought it.
            flags += f" --judge-model {shlex.quote(judge.requested)}"
        command = _command_that_played(summary)
        paragraph(out, f"To play the rest, repeat the run's `{command}` with {flags}", "yellow")
    line = f"Pass rate {percent(summary.pass_rate)}"
    if summary.upper_bound_passes:
        line += " at most"
    if summary.sweep:
        line += " over controls and variants"
    elif summary.fork:
        line += f" from step {summary.fork.step} on"
    if summary.agent == "reference":
        line += " for the reference, not a model"
    elif summary.transcripts:
        line += " for recorded transcripts"
    line += f"  (95% interval {interval(summary.pass_rate_ci95)})"
    paragraph(out, line, "bold")
    say(
        out,
        f"{summary.passed:,} passed, {summary.scored:,} of {summary.planned:,} scored, "
        f"{counted(summary.tasks, 'task')}",
    )
    print_figures(out, summary)
    print_sweep_ending(out, summary)
    if decision:
        print_decision(out, decision)
    print_steps(out, after_run(run, summary, highlights, decision, resume))


def _command_that_played(summary: Summary) -> str:
    if summary.sweep:
        return "sweep"
    return "fork" if summary.fork else "eval"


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
