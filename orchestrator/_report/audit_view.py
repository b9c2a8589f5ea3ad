"""A pack's audit in the terminal."""

import collections
import itertools
import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from rich.console import Console

from orchestrator._validate.findings import UNLESS_JUDGED, Audit, Finding, Group

from .text import counted, listed, paragraph, percent, say

_MOST_OF_A_KIND = 15
_MOST_EXAMPLES = 3
_ROOM_FOR_IDS = 400

Kind = TypeVar("Kind", Finding, Group)


def print_audit(
    out: Console, audit: Audit, pack: str, survivors: Path | None, saved: Path | None
) -> None:
    mutants = audit.mutants
    size = f"{counted(audit.tasks, 'task')}, {counted(audit.episodes, 'episode')}"
    say(out, f"{audit.pack}, seed {audit.seed}: {size}", "bold")
    say(
        out,
        f"Mutants caught: {percent(mutants.share_caught)} ({mutants.caught:,} of "
        f"{mutants.caught + mutants.survived:,}; {mutants.equivalent:,} more were equivalent)",
    )
    for warning in _first_of_each_kind(audit.warnings):
        say(out, f"warning: {_with_task(warning)} Fix: {warning.fix}", "yellow")
    for error in audit.errors:
        say(out, f"{error.task_id} could not be audited: {error.message}", "yellow")
    if audit.errors:
        say(out, f"Fix: {audit.errors[0].fix}", "yellow")
    _print_unchecked(out, audit)
    _print_waived(out, audit)
    if audit.drafts:
        ready = [task_id for task_id, is_ready in audit.drafts.items() if is_ready]
        line = f"Drafts ready: {len(ready):,} of {len(audit.drafts):,}."
        if ready:
            line += f" Remove `draft: true` from: {', '.join(ready)}"
        say(out, line)
    if not audit.findings:
        style = "yellow" if audit.errors or audit.unchecked else "bold green"
        say(out, f"No findings.{_reservations(audit)}", style)
        return

    is_whole = _print_groups(out, audit.groups)
    say(out)
    kinds = collections.Counter(finding.check for finding in audit.findings)
    counts = ", ".join(f"{check} {count:,}" for check, count in kinds.items())
    line = f"{counted(len(audit.findings), 'finding')}: {counts}.{_reservations(audit)}"
    if not is_whole:
        line += " --json lists them all."
    say(out, line, "bold red")
    first = audit.findings[0]
    which = f"check: {first.check}"
    if first.task_id:
        which += f", tasks: [{json.dumps(first.task_id, ensure_ascii=False)}]"
    say(out, f"To accept one, add to pack.yaml: audit: {{waivers: [{{{which}, reason: WHY}}]}}")
    if survivors:
        say(
            out,
            f"To reproduce: orchestrate eval {shlex.quote(pack)} --script {shlex.quote(str(survivors))}",
        )
    if any(group.unsound and group.tasks for group in audit.groups):
        command = (
            f"orchestrate eval {shlex.quote(pack)} --audit {shlex.quote(str(saved or 'FILE'))}"
        )
        first_step = "" if saved else "save this audit with --out FILE, then "
        say(out, f"To leave out the unsound tasks: {first_step}{command}")


def _print_groups(out: Console, groups: list[Group]) -> bool:
    """Returns whether every finding was shown."""
    is_whole = True
    for unsound, title in ((True, "Unsound"), (False, "Lesser flaws")):
        section = [group for group in groups if group.unsound == unsound]
        if not section:
            continue
        tasks = {task for group in section for task in group.tasks}
        say(out)
        say(out, f"{title}: {counted(len(tasks), 'task')}" if tasks else title, "bold red")
        shown = _first_of_each_kind(section)
        is_whole &= len(shown) == len(section)
        for group in shown:
            say(out)
            is_whole &= _print_group(out, group)
    return is_whole


def _print_group(out: Console, group: Group) -> bool:
    paragraph(out, f"{group.check}: {group.cause}", "bold")
    is_whole = True
    details = [one for one in group.findings if not _says_no_more(one)]
    # A few findings are shown each with its task. Of more, the tasks are listed, with examples.
    is_few = len(details) == len(group.findings) <= _MOST_EXAMPLES
    if group.tasks and not is_few:
        say(out, f"  In {counted(len(group.tasks), 'task')}: {_ids(group.tasks)}")
        is_whole = len(details) <= _MOST_EXAMPLES and _fitting(group.tasks) == len(group.tasks)
        if judged := [*dict.fromkeys(f.task_id or "" for f in group.findings if f.unless_judged)]:
            where = "all of them" if len(judged) == len(group.tasks) else _ids(judged)
            say(out, f"  It passes unless a judge model catches it, in {where}")
        firsts: dict[str, Finding] = {}
        details = [one for one in details if firsts.setdefault(one.message, one) is one]
    for finding in details[:_MOST_EXAMPLES]:
        say(out, f"  {_with_task(finding)}")
    say(out, f"  Fix: {group.fix}")
    return is_whole


def _says_no_more(finding: Finding) -> bool:
    """Than its cause and its place among the group's tasks do."""
    return finding.message.replace(UNLESS_JUDGED, "") == finding.cause


def _ids(tasks: list[str]) -> str:
    return listed(tasks, _fitting(tasks))


def _fitting(tasks: list[str]) -> int:
    """Ids may be a digit long, or two lines."""
    ends = itertools.accumulate(len(task) + len(", ") for task in tasks)
    return max(1, sum(end <= _ROOM_FOR_IDS for end in ends))


def _print_unchecked(out: Console, audit: Audit) -> None:
    tasks = collections.defaultdict(list)
    for one in audit.unchecked:
        tasks[", ".join(one.checks), one.why].append(one.task_id)
    for (checks, why), ids in tasks.items():
        say(out, f"Could not check {checks} in {_ids(ids)}. {why}", "yellow")


def _print_waived(out: Console, audit: Audit) -> None:
    by_reason = collections.defaultdict(list)
    for one in audit.waived:
        by_reason[one.check, one.reason].append(one)
    for (check, reason), waived in by_reason.items():
        say(out, f"Waived ({check}): {reason}")
        for one in waived[:_MOST_OF_A_KIND]:
            say(out, f"  {_with_task(one)}")
        if len(waived) > _MOST_OF_A_KIND:
            say(out, f"  and {len(waived) - _MOST_OF_A_KIND:,} more, which --json lists")


def _reservations(audit: Audit) -> str:
    said = ""
    if audit.waived:
        said += f" {len(audit.waived):,} waived."
    if audit.unchecked:
        said += f" {counted(len(audit.unchecked), 'task')} could be checked only in part."
    return said


def _first_of_each_kind(findings: Sequence[Kind]) -> list[Kind]:
    kinds: collections.Counter[str] = collections.Counter()
    shown = []
    for finding in findings:
        kinds[finding.check] += 1
        if kinds[finding.check] <= _MOST_OF_A_KIND:
            shown.append(finding)
    return shown


def _with_task(finding: Finding) -> str:
    return f"{finding.task_id}: {finding.message}" if finding.task_id else finding.message
