"""A finished run's files for people and for CI."""

import sys
from pathlib import Path

from orchestrator._analysis.gates import Decision
from orchestrator._analysis.summary import Summary
from orchestrator._settings import Outputs
from orchestrator._store.reader import MARKDOWN, RunFolder

from .html.run_page import REPORT, write_run_page
from .junit import run_junit
from .markdown import run_markdown
from .text import console, say


def keep_report(run: Path, summary: Summary) -> Path | None:
    """The scores are already stored, so no trouble with a page in the run folder is fatal."""
    try:
        write_run_page(RunFolder(run), run / REPORT, summary)
    except Exception as error:
        _warn(f"The report was not written, and the run is unharmed. {error}")
        return None
    return run / REPORT


def keep_markdown(run: Path, summary: Summary, decision: Decision) -> None:
    try:
        text = run_markdown(RunFolder(run), summary, decision)
        (run / MARKDOWN).write_text(text, encoding="utf-8")
    except OSError as error:
        _warn(f"{MARKDOWN} was not written ({error.strerror}).")


def write_outputs(run: Path, summary: Summary, decision: Decision, outputs: Outputs) -> None:
    """The user asked for these, so a failure to write one is an error."""
    if outputs.markdown:
        write_in_place(outputs.markdown, run_markdown(RunFolder(run), summary, decision))
    if outputs.junit:
        write_in_place(outputs.junit, run_junit(RunFolder(run), decision))


def write_in_place(file: Path, text: str) -> None:
    """CI may hand us a file that it already holds open."""
    if stream := {"/dev/stdout": sys.stdout, "/dev/stderr": sys.stderr}.get(str(file)):
        stream.write(text)
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


def _warn(warning: str) -> None:
    say(console(stderr=True), warning, "yellow")
