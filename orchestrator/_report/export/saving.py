"""Sends an export to stdout, a file or a folder."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from orchestrator._analysis.review import REVIEWS
from orchestrator._episode.results import Result
from orchestrator._errors import InputError
from orchestrator._report.security.review import review_of
from orchestrator._report.text import console, counted, say
from orchestrator._store.reader import MANIFEST, PLAN, RESULTS, SUMMARY, RunFolder
from orchestrator._store.sorted_results import SortedResults

from . import atif, messages, sarif, sheet

_RUN_FILES = (
    *(MANIFEST, PLAN, RESULTS, SUMMARY, REVIEWS),
    *("tasks.jsonl", "pack", "states", "episodes", "files", "logs"),
)


def export(run: RunFolder, form: str, out: Path | None) -> str:
    """Returns what was written, such as `3 episodes`."""
    agent = run.manifest.agent
    if out and any(out.resolve().is_relative_to((run.path / n).resolve()) for n in _RUN_FILES):
        raise InputError(f"{out}: is part of the run. Choose another --out.")
    if form == "sarif":
        return _findings(run, out)
    results = SortedResults(run, _order)
    if form == "csv":
        _write(out, sheet.rows(results, agent))
    elif form == "atif" and out and out.suffix != ".jsonl":
        for result in results:
            file = out / f"{run.episode_folder(result.episode_id).name}.json"
            _write(file, [json.dumps(atif.trajectory(run, result), indent=2), "\n"])
    else:
        convert = atif.trajectory if form == "atif" else messages.chat
        _write(out, (json.dumps(convert(run, result)) + "\n" for result in results))
    return counted(len(results), "episode")


def _order(result: Result) -> tuple[str, int, str]:
    """A control comes just before its variants."""
    return result.task_id, result.trial, result.variant.id if result.variant else ""


def _findings(run: RunFolder, out: Path | None) -> str:
    review = review_of(run)
    log = sarif.sarif_log(run, review)
    _write(out, [json.dumps(log), "\n"])
    for reason in review.reasons_not_to_upload():
        say(console(stderr=True), reason, "yellow")
    written, found = len(log["runs"][0]["results"]), counted(len(review.findings), "finding")
    return found if written == len(review.findings) else f"the worst {written:,} of {found}"


def _write(file: Path | None, parts: Iterable[str]) -> None:
    if file is None:
        sys.stdout.writelines(parts)
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        opened = file.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(
            f"{file}: cannot be written ({error.strerror}). Choose another --out."
        ) from None
    with opened:
        opened.writelines(parts)
