"""The flags and files with which the commands that make a run answer to CI."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from orchestrator._errors import InputError

from . import options

if TYPE_CHECKING:
    from orchestrator._analysis.gates import Gates
    from orchestrator._analysis.summary import Summary
    from orchestrator._eval.rescorer import AtHand


def _share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise BadParameter("give a share from 0 to 1, such as 0.9")
    return value


def _writable(file: Path | None) -> Path | None:
    if file:
        nearest = next(path for path in (file, *file.absolute().parents) if os.path.exists(path))
        if nearest.is_dir() == (nearest == file) or not os.access(nearest, os.W_OK):
            raise InputError(f"{file}: cannot be written. Name a file in a folder of yours.")
    return file


MinPassRate = Annotated[
    float | None, Option(metavar="X", callback=_share, help="Exit 1 below this share, such as 0.9.")
]
Baseline = Annotated[
    Path | None,
    Option(metavar="RUN", help="Exit 1 on a significant regression or a new blocking violation."),
]
AcceptUpperBound = Annotated[
    bool, Option("--accept-upper-bound", help="Let passes that lack a judge satisfy the gates.")
]
Junit = Annotated[Path | None, Option(metavar="FILE", callback=_writable, help="Write JUnit XML.")]
Markdown = Annotated[
    Path | None, Option(metavar="FILE", callback=_writable, help="Write summary.md here too.")
]


def conclude(
    path: Path,
    summary: "Summary",
    gates: "Gates",
    junit: Path | None,
    markdown: Path | None,
    as_json: bool,
    at_hand: "AtHand | None" = None,
) -> int:
    """Writes the run's pages, prints it and what its gates decided, and returns the exit code."""
    from orchestrator._eval.baseline import decide
    from orchestrator._eval.rescorer import AtHand
    from orchestrator._report.gates_view import print_decision
    from orchestrator._report.junit import run_junit
    from orchestrator._report.markdown import run_markdown
    from orchestrator._report.run_files import keep_markdown, keep_report
    from orchestrator._report.summary_view import print_summary
    from orchestrator._report.text import console, say
    from orchestrator._store.reader import RunFolder

    run = RunFolder(path)
    decision = decide(run, summary, gates, at_hand or AtHand())
    page = keep_report(path, summary)
    if as_json:
        places = {"run_folder": str(path), "report": page and str(page)}
        decided = decision.model_dump(include={"gates", "comparison"}) if gates.asked else {}
        options.print_json({**summary.model_dump(), **places, **decided})
    else:
        print_summary(console(), run, summary)
        if page:
            say(console(), f"Report: {page}")
        print_decision(console(), decision)
    keep_markdown(path, summary, decision)
    if markdown:
        write(markdown, run_markdown(run, summary, decision))
    if junit:
        write(junit, run_junit(run, decision))
    return decision.exit_code


def write(file: Path, text: str) -> None:
    """In place, since CI may hand us a file that it already holds open."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
