"""The causes of a run's failures, in the terminal and in words that the pages share."""

import textwrap

from rich.console import Console

from orchestrator._store.reader import RunFolder
from orchestrator._terminal import as_argument
from orchestrator._why.findings import Causes, Finding, Group

from .next_step import Step, print_steps
from .text import counted, listed, paragraph, say

_EXAMPLES = 3
_MOST_FINDINGS = 20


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


def print_finding(out: Console, finding: Finding) -> None:
    cause, *rest = about_finding(finding)
    paragraph(out, cause, "yellow" if finding.step is None else "bold red")
    for line in rest:
        say(out, textwrap.indent(line, "    "))


def print_groups(out: Console, causes: Causes) -> None:
    for group in causes.groups:
        paragraph(out, about_group(group, causes), "bold" if group.found else "yellow")
        say(out, f"    {listed(group.episodes, _EXAMPLES)}", "dim")
    if unsearched := causes.failures - len(causes.episodes):
        say(out, f"`why` has not looked into the other {counted(unsearched, 'failure')}.")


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
