"""A pack's audit in the terminal."""

import collections
import shlex
from pathlib import Path

from rich.console import Console

from orchestrator._validate.findings import Audit

from .text import counted, percent, say, table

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
    for warning in audit.warnings[:_MOST_OF_A_KIND]:
        if warning.task_id:
            say(out, f"warning: {warning.task_id}: {warning.message}", "yellow")
        else:
            say(out, f"warning: {warning.message}", "yellow")
    for error in audit.errors:
        say(out, f"{error.task_id} could not be audited: {error.message}", "yellow")
    if audit.drafts:
        ready = [task_id for task_id, is_ready in audit.drafts.items() if is_ready]
        line = f"Drafts ready: {len(ready):,} of {len(audit.drafts):,}."
        if ready:
            line += f" Remove `draft: true` from: {', '.join(ready)}"
        say(out, line)
    if not audit.findings:
        style = "yellow" if audit.errors else "bold green"
        say(out, "No findings.", style)
        return

    kinds: collections.Counter[str] = collections.Counter()
    rows = []
    for finding in audit.findings:
        kinds[finding.check] += 1
        if kinds[finding.check] <= _MOST_OF_A_KIND:
            rows.append((finding.task_id or "", finding.check, finding.message))
    out.print("", table(["Task", "Check", "Finding"], rows), "")
    counts = ", ".join(f"{check} {count:,}" for check, count in kinds.items())
    line = f"{counted(len(audit.findings), 'finding')}: {counts}."
    if len(rows) < len(audit.findings):
        line += " --json lists them all."
    say(out, line, "bold red")
    if survivors:
        say(
            out,
            f"To reproduce: orchestrate eval {shlex.quote(pack)} --script {shlex.quote(str(survivors))}",
        )
