"""A pack's audit in the terminal."""

import collections
import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from orchestrator._validate.findings import Audit, Finding

from .text import counted, listed, percent, say, table, text

_MOST_OF_A_KIND = 15


def print_audit(out: Console, audit: Audit, pack: str, survivors: Path | None) -> None:
    mutants = audit.mutants
    say(
        out,
        f"{audit.pack}, seed {audit.seed}: {counted(audit.tasks, 'task')}, {audit.episodes:,} episodes",
        "bold",
    )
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

    rows = [
        (
            one.task_id or "",
            one.check,
            Text("\n").join([text(one.message), text(f"Fix: {one.fix}")]),
        )
        for one in _first_of_each_kind(audit.findings)
    ]
    out.print("", table(["Task", "Check", "Finding"], rows), "")
    kinds = collections.Counter(finding.check for finding in audit.findings)
    counts = ", ".join(f"{check} {count:,}" for check, count in kinds.items())
    line = f"{counted(len(audit.findings), 'finding')}: {counts}.{_reservations(audit)}"
    if len(rows) < len(audit.findings):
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


def _print_unchecked(out: Console, audit: Audit) -> None:
    tasks = collections.defaultdict(list)
    for one in audit.unchecked:
        tasks[", ".join(one.checks), one.why].append(one.task_id)
    for (checks, why), ids in tasks.items():
        say(out, f"Could not check {checks} in {listed(ids)}. {why}", "yellow")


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


def _first_of_each_kind(findings: Sequence[Finding]) -> list[Finding]:
    kinds: collections.Counter[str] = collections.Counter()
    shown = []
    for finding in findings:
        kinds[finding.check] += 1
        if kinds[finding.check] <= _MOST_OF_A_KIND:
            shown.append(finding)
    return shown


def _with_task(finding: Finding) -> str:
    return f"{finding.task_id}: {finding.message}" if finding.task_id else finding.message
