"""All that the views say of a whole run. It takes one pass, or none where a large run keeps it."""

from pathlib import Path

from pydantic import BaseModel

from orchestrator._store.kept_figures import keep_figures, sources_digest
from orchestrator._store.reader import RESULTS, SUMMARY, RunFolder
from orchestrator._store.storing import write_json

from .highlights import Highlights, HighlightTotals
from .summary import Summary, summarise


class Overview(BaseModel):
    """A run's summary and highlights."""

    summary: Summary
    highlights: Highlights


def overview_of(run: RunFolder) -> Overview:
    return _kept(run) or _worked_out(run)


def highlights_of(run: RunFolder) -> Highlights:
    if kept := _kept(run):
        return kept.highlights
    totals = HighlightTotals()
    for result in run.results():
        totals.add(result)
    return totals.highlights()


def keep_overview(run: RunFolder) -> Overview:
    """For a command that holds the run's lock, or keeps its writers out."""
    if kept := _kept(run):
        return kept
    return _work_out_and_keep(run)


def write_summary(run: Path) -> Summary:
    """For the command that holds the run's lock. Gates read this, so it is always worked out."""
    summary = _work_out_and_keep(RunFolder(run)).summary
    write_json(run / SUMMARY, summary.model_dump_json(indent=2))
    return summary


def _kept(run: RunFolder) -> Overview | None:
    figures = run.kept_figures()
    return Overview.model_validate_json(figures) if figures else None


def _worked_out(run: RunFolder) -> Overview:
    totals = HighlightTotals()
    summary = summarise(run, totals.adding(run.results()))
    return Overview(summary=summary, highlights=totals.highlights())


def _work_out_and_keep(run: RunFolder) -> Overview:
    sources = sources_digest(run.path / RESULTS, run.manifest)
    overview = _worked_out(run)
    if sources and sources == sources_digest(run.path / RESULTS, run.manifest):
        keep_figures(run.path, sources, overview.model_dump_json().encode())
    return overview
