"""What a run folder holds for people. The scores are already stored, so no trouble here is fatal."""

from pathlib import Path

from orchestrator._analysis.gates import Decision
from orchestrator._analysis.summary import Summary
from orchestrator._store.reader import MARKDOWN, RunFolder

from .html.run_page import REPORT, write_run_page
from .markdown import run_markdown
from .text import console, say


def keep_report(run: Path, summary: Summary) -> Path | None:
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


def _warn(warning: str) -> None:
    say(console(stderr=True), warning, "yellow")
