"""A finished run's files for people and for CI."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from orchestrator._analysis.gates import Decision
from orchestrator._analysis.overview import keep_overview, overview_of
from orchestrator._analysis.summary import Summary, summarise
from orchestrator._errors import InputError
from orchestrator._files.locks import is_locked, writers_kept_out
from orchestrator._files.writing import write_whole
from orchestrator._settings import Outputs
from orchestrator._store.derived import REPORT, REPORT_SO_FAR, SECURITY, remove_files
from orchestrator._store.reader import MARKDOWN, SUMMARY, RunFolder
from orchestrator._store.suite_folder import HISTORY, night_folder, trends_lock
from orchestrator._suite.history import History
from orchestrator._why.findings import Causes, store_causes

from .html.run_page import write_run_page
from .html.suite_page import trend_points, write_suite_page
from .junit import run_junit
from .markdown import run_markdown
from .security.page import write_security_page
from .text import console, say


def keep_report(run: Path, summary: Summary) -> Path | None:
    """The scores are already stored, so no trouble with a page in the run folder is fatal."""
    try:
        with _still_as(run, summary):
            _keep_security_page(RunFolder(run), summary)
            write_run_page(RunFolder(run), run / REPORT, summary)
            remove_files(run, [REPORT_SO_FAR])
    except Exception as error:
        _warn(f"The report was not written, and the run is unharmed. {error}")
        return None
    finally:
        if night := night_folder(run):
            keep_trends(night.parent)
    return run / REPORT


def write_report(run: RunFolder, most_episodes: int | None) -> Path:
    """Into the folder of any run, even one that another command is writing."""
    run.manifest  # noqa: B018
    with writers_kept_out(run.path) as idle:
        file = run.path / (REPORT if idle else REPORT_SO_FAR)
        summary = (keep_overview(run) if idle else overview_of(run)).summary
        if idle:
            _keep_security_page(run, summary)
        write_run_page(run, file, summary, most_episodes)
        if idle:
            remove_files(run.path, [REPORT_SO_FAR])
    return file


def _keep_security_page(run: RunFolder, summary: Summary) -> None:
    """It goes before the report, which links to it if it is there."""
    if run.manifest.sweep:
        try:
            remove_files(run.path, [SECURITY])
            write_security_page(run, summary)
        except (InputError, OSError) as error:
            _warn(f"{SECURITY} was not written. {error}")


def keep_causes(run: RunFolder, causes: Causes) -> None:
    """The findings are printed all the same, so no trouble with storing them is fatal."""
    try:
        with writers_kept_out(run.path) as idle:
            if not idle:
                raise InputError("Another command is writing the run.")
            store_causes(run, causes)
            write_run_page(run, run.path / REPORT)
    except OSError as error:
        _warn(f"The causes were not kept in {run.path} ({error.strerror}).")
    except InputError as error:
        _warn(f"The causes were not kept in {run.path}. {error}")


def keep_trends(home: Path) -> None:
    """While a run that it shows is being written there is no page. That command draws it."""
    if not (home / HISTORY).exists():
        return
    try:
        with trends_lock(home):
            records = History(home).latest()
            runs = (home / record.night / record.name for record in records)
            if any(run.is_dir() and is_locked(run) for run in runs):
                remove_files(home, [REPORT])
            elif records:
                name = records[-1].suite or home.name
                write_suite_page(name, trend_points(records, home), home / REPORT)
    except (InputError, OSError) as error:
        _warn(f"The page of trends was not written, and the history is unharmed. {error}")


def keep_markdown(run: Path, summary: Summary, decision: Decision) -> None:
    try:
        with _still_as(run, summary):
            write_whole(run / MARKDOWN, run_markdown(RunFolder(run), summary, decision).encode())
    except OSError as error:
        _warn(f"{MARKDOWN} was not written ({error.strerror}).")
    except InputError as error:
        _warn(f"{MARKDOWN} was not written. {error}")


@contextlib.contextmanager
def _still_as(run: Path, summary: Summary) -> Iterator[None]:
    """The run's lock is free by now, so another command may have resumed it."""
    with writers_kept_out(run) as idle:
        if not idle or not _is_current(run, summary):
            raise InputError(f"Another command has taken up {run}.")
        yield


def _is_current(run: Path, summary: Summary) -> bool:
    with contextlib.suppress(OSError, ValueError):
        if Summary.model_validate_json((run / SUMMARY).read_bytes()) == summary:
            return True
    return summarise(RunFolder(run)) == summary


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
