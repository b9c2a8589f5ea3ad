"""Short summaries for a CI page. No text given to these is ever read as markup."""

import re
from collections.abc import Iterable, Sequence

from orchestrator._analysis.gates import Decision, Gate
from orchestrator._analysis.overview import highlights_of
from orchestrator._analysis.summary import Summary
from orchestrator._eval.budget import UNCOUNTED
from orchestrator._store.reader import RunFolder
from orchestrator._suite.night import NightReport
from orchestrator._terminal import inert

from . import figures_view, notices, suite_view, sweep_view
from .gates_view import OPEN_ONE, against_baseline, failures, gate_line
from .prompt_view import prompt_changes_markdown
from .text import agent_label, clipped, dollars, interval, listed, percent
from .trials_view import about_trials

# The last two would start a bare link.
_MARKUP = re.compile(r"[\\`*_\[\]|~#$]|:(?=//)|(?<=www)\.", re.IGNORECASE)
# A word joiner keeps an address or a name from becoming a link or a mention.
_REPLACED = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u2060"})


def run_markdown(run: RunFolder, summary: Summary, decision: Decision) -> str:
    pack = run.manifest.pack
    recorded = summary.transcripts.agent if summary.transcripts else None
    who = agent_label(summary.agent, summary.model, recorded)
    title = plain(f"{pack.name} {pack.version}, agent {who}")
    return (
        f"## {title}\n\n"
        f"**Pass rate {percent(summary.pass_rate)}** (95% interval "
        f"{interval(summary.pass_rate_ci95)}; {summary.scored:,} of {summary.planned:,} scored)\n\n"
        + _about(run, summary, decision)
    )


def night_markdown(report: NightReport) -> str:
    parts = [
        f"## {plain(f'Suite {report.suite}, night {report.night}')}\n",
        markdown_table(suite_view.HEADERS, map(suite_view.row, report.runs)),
    ]
    for run in report.runs:
        bullets = ""
        if run.problem:
            bullets += bullet_list([f"Stopped: {run.problem}"])
        if run.escapes_budget:
            bullets += bullet_list([UNCOUNTED])
        if run.summary and run.decision:
            bullets += _about(run.folder, run.summary, run.decision)
        parts += [f"### {plain(run.name)}\n", bullets + bullet_list(suite_view.history_lines(run))]
    return "\n".join(parts)


def _about(run: RunFolder, summary: Summary, decision: Decision) -> str:
    figures = ""
    if rows := figures_view.rows(summary):
        figures = markdown_table(figures_view.headers(summary), rows) + "\n"
    for _, headers, rows in sweep_view.tables(summary):
        figures += markdown_table(headers, rows) + "\n"
    lines = [
        *sweep_view.headlines(summary),
        *sweep_view.notes(summary),
        *figures_view.notes(summary),
        *figures_view.cautions(summary),
        *against_baseline(decision),
        *notices.about_setup(run.manifest),
        *notices.about_results(summary),
        *notices.about_records(highlights_of(run)),
        *notices.about_flags(summary),
        *about_trials(summary),
    ]
    if checks := [f"{name} ({count:,})" for name, count in summary.failed_checks.items()]:
        lines.append(f"Failed checks: {listed(checks, 5)}")
    if rules := [name for name, rule in summary.policy_violations.items() if rule.blocking]:
        lines.append(f"Blocking rules broken: {listed(rules, 5)}")
    if summary.tokens:
        lines.append(f"Tokens: {summary.tokens:,}. Cost: {dollars(summary.cost_usd)}.")
    changes = prompt_changes_markdown(decision.comparison) if decision.comparison else ""
    bullets = bullet_list(lines)
    if summary.settle_with:
        bullets += f"- {plain(notices.about_matching(summary))} {_code(summary.settle_with)}\n"
    return figures + changes + "".join(map(_gate, decision.gates)) + bullets


def _gate(gate: Gate) -> str:
    bullets = bullet_list([gate_line(gate)]) + bullet_list(failures(gate), indent="  ")
    if gate.command:
        bullets += f"  - {OPEN_ONE} {_code(gate.command)}\n"
    return bullets


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "".join(f"| {' | '.join(map(plain, line))} |\n" for line in lines)


def bullet_list(lines: Iterable[str], indent: str = "") -> str:
    return "".join(f"{indent}- {plain(line)}\n" for line in lines)


def _code(text: str) -> str:
    """For what is to be copied, which `plain` would alter."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    one_line = inert(text).replace("\n", r"\n")
    return f"{fence}{one_line}{fence}"


def plain(text: str) -> str:
    one_line = " ".join(inert(clipped(text, 1000)).split())
    return _MARKUP.sub(r"\\\g<0>", one_line).translate(_REPLACED)
