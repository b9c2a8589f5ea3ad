"""The causes of a run's failures, in the terminal and in words that the pages share."""

import shlex
import textwrap

from rich.console import Console

from orchestrator._episode.players import NOOP
from orchestrator._store.reader import RunFolder
from orchestrator._terminal import as_argument
from orchestrator._why.findings import Causes, Edit, Finding, Group, stored_causes

from .next_step import Step, print_steps
from .text import counted, listed, paragraph, say

_EXAMPLES = 3
_MOST_FINDINGS = 20
_MOST_GROUPS = 8


def about_group(group: Group, causes: Causes) -> str:
    return f"{len(group.episodes):,} of {counted(causes.failures, 'failure')} {group.cause}."


def about_finding(finding: Finding) -> list[str]:
    """The cause, and then each change and what limits the claim."""
    if finding.step is None:
        lines = [f"No step is named: the episode {finding.cause}."]
    else:
        lines = [f"At step {finding.step} the agent {finding.cause}."]
    opening = "It passes with this change" if len(finding.changes) == 1 else "One of two changes"
    lines += [f"{opening}, at step {edit.step}: {edit.description}" for edit in finding.changes]
    if finding.upper_bound:
        unread = ", ".join(finding.upper_bound)
        lines.append(f"That pass is an upper bound: no judge checked {unread}.")
    return [*lines, finding.note] if finding.note else lines


def mark_of(edit: Edit) -> str:
    """For a timeline, in which it stands just before the call with its step, or at the end."""
    arrow = "↑" if edit.kind in ("unsay", "reword") else "↓"
    if edit.kind in ("add", "say"):
        arrow = "→"
    return f"{arrow} The change at step {edit.step}: {edit.description}"


def print_finding(out: Console, finding: Finding) -> None:
    cause, *rest = about_finding(finding)
    paragraph(out, cause, "yellow" if finding.step is None else "bold red")
    for line in rest:
        say(out, textwrap.indent(line, "    "))


def print_groups(out: Console, causes: Causes, most: int | None = None) -> None:
    for group in causes.groups[:most]:
        paragraph(out, about_group(group, causes), "bold" if group.found else "yellow")
        say(out, f"    {listed(group.episodes, _EXAMPLES)}", "dim")
    if most and len(causes.groups) > most:
        say(out, f"The report has {counted(len(causes.groups) - most, 'more cause')}.")
    if unsearched := causes.failures - len(causes.episodes):
        say(out, f"`why` has not looked into the other {counted(unsearched, 'failure')}.")


def print_known_causes(out: Console, run: RunFolder, failures: int) -> None:
    """For a run's summary: the largest groups, or else how to find them."""
    if causes := stored_causes(run):
        print_groups(out, causes, _MOST_GROUPS)
    elif failures and not run.manifest.agent_program and run.manifest.agent != NOOP:
        command = shlex.join(["orchestrate", "why", as_argument(run.path)])
        say(out, f"To find each failure's cause by replay: {command}")


def print_causes(out: Console, run: RunFolder, causes: Causes, asked_for: str | None) -> None:
    """Many findings are shown by one of each group. The groups come last, to stay on the screen."""
    examples = {group.episodes[0] for group in causes.groups}
    for finding in causes.episodes:
        if len(causes.episodes) <= _MOST_FINDINGS or finding.episode_id in examples:
            say(out, finding.episode_id, "cyan")
            print_finding(out, finding)
            say(out)
    if not causes.episodes:
        say(out, f"{asked_for} did not fail." if asked_for else "No episode failed.")
    elif not asked_for:
        print_groups(out, causes)
    errors = [result for result in run.results() if result.status == "error"]
    if asked_for:
        errors = [one for one in errors if asked_for in (one.episode_id, one.task_id, one.case)]
    if errors:
        say(out, f"Left out: {counted(len(errors), 'error')}. An error is not the agent's failure.")
    if causes.explained:
        arguments = ["show", as_argument(run.path), causes.groups[0].episodes[0]]
        print_steps(out, [Step("see a cause at its step", arguments)])
