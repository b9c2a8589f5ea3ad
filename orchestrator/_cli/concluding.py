"""The last thing that a command which makes a run does: show it, and write its files."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator._settings import Outputs

from . import options

if TYPE_CHECKING:
    from orchestrator._analysis.gates import Decision
    from orchestrator._analysis.summary import Summary
    from orchestrator._report.next_step import Step


def load_views() -> None:
    """Imports the slowest of what `conclude` needs."""
    for name in ("run_files", "summary_view"):
        importlib.import_module(f"orchestrator._report.{name}")


def conclude(
    path: Path,
    summary: "Summary",
    decision: "Decision",
    outputs: Outputs,
    as_json: bool,
    *,
    stopped: str | None = None,
    resume: "Step | None" = None,
) -> None:
    """`stopped` says why the run ended early, and `resume` is the command that goes on with it."""
    from orchestrator._report.next_step import print_steps
    from orchestrator._report.run_files import keep_markdown, keep_report, write_outputs
    from orchestrator._report.security.page_path import name_security_page, security_page
    from orchestrator._report.summary_view import print_details, print_ending
    from orchestrator._report.text import console, paragraph
    from orchestrator._store.reader import RunFolder

    page = keep_report(path, summary)
    keep_markdown(path, summary, decision)
    if as_json:
        document = summary.model_dump()
        document.update(run_folder=str(path), report=str(page) if page else None)
        if summary.sweep:
            document.update(security_page=security_page(path))
        if decision.gates:
            document.update(decision.model_dump(include={"gates", "comparison"}))
        options.print_json(document)
    else:
        print_details(console(), RunFolder(path), summary)
    if stopped:
        kept = "The finished episodes are kept, and --resume goes on from there."
        paragraph(console(stderr=True), f"{stopped} {kept}", "red")
    if not as_json:
        print_ending(console(), RunFolder(path), summary, decision, resume)
    elif resume:
        print_steps(console(stderr=True), [resume])
    name_security_page(console(stderr=as_json), path)
    write_outputs(path, summary, decision, outputs)
