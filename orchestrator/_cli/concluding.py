"""The last thing that a command which makes a run does: show it, and write its files."""

from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator._settings import Outputs

from . import options

if TYPE_CHECKING:
    from orchestrator._analysis.gates import Decision
    from orchestrator._analysis.summary import Summary


def conclude(
    path: Path, summary: "Summary", decision: "Decision", outputs: Outputs, as_json: bool
) -> None:
    from orchestrator._report.gates_view import print_decision
    from orchestrator._report.run_files import keep_markdown, keep_report, write_outputs
    from orchestrator._report.summary_view import print_summary
    from orchestrator._report.text import console, say
    from orchestrator._store.reader import RunFolder

    page = keep_report(path, summary)
    keep_markdown(path, summary, decision)
    if as_json:
        document = summary.model_dump()
        document.update(run_folder=str(path), report=str(page) if page else None)
        if decision.gates:
            document.update(decision.model_dump(include={"gates", "comparison"}))
        options.print_json(document)
    else:
        print_summary(console(), RunFolder(path), summary)
        if page:
            say(console(), f"Report: {page}")
        print_decision(console(), decision)
    write_outputs(path, summary, decision, outputs)
