"""The page of one run."""

import collections
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from orchestrator._analysis.summary import Summary, summarise
from orchestrator._episode.results import Result
from orchestrator._report import figures_view, notices, sweep_view
from orchestrator._store.derived import SECURITY
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import RunFolder
from orchestrator._why.findings import stored_causes

from ..imprecise import reported_scores
from .causes import causes_card, with_cause
from .episodes import EvidenceReader, EvidenceStore, outcome_of, row_of
from .page import write_page
from .states import Row

_SCRIPTS = (
    "activity.js",
    "timeline.js",
    "episode.js",
    "sweep.js",
    "overview.js",
    "list.js",
    "run.js",
)
_AGENTS_WITHOUT_MODEL = {"script": "plays fixed steps from a script", "noop": "does nothing"}


def write_run_page(
    run: RunFolder, file: Path, summary: Summary | None = None, most_episodes: int | None = None
) -> None:
    summary = summary or summarise(run)
    results = sorted(run.results(), key=lambda r: (r.task_id, r.trial, r.episode_id))
    usual = notices.usual_count([result.unasked_activity for result in results])
    rows = {result.episode_id: row_of(result, usual) for result in results}

    reader = EvidenceReader(run)
    store = EvidenceStore(most_episodes)
    causes = stored_causes(run)
    findings = {finding.episode_id: finding for finding in causes.episodes} if causes else {}
    for episode_id, finding in findings.items():
        rows[episode_id]["cause"] = finding.cause
    for result in _failures_first(results):
        evidence = with_cause(reader.read(result), findings.get(result.episode_id))
        if not store.keep([rows[result.episode_id]], [evidence]):
            break

    warnings = [
        *figures_view.cautions(summary),
        *notices.about_results(summary),
        *notices.about_records(results),
        *notices.about_flags(summary),
    ]
    if summary.settle_with:
        warnings.append(f"{notices.about_matching(summary)} `{summary.settle_with}`")
    data = {
        "run": about(run.manifest),
        "summary": summary.model_dump(),
        "reported": reported_scores(summary),
        "figures": {
            "headers": figures_view.headers(summary),
            "rows": figures_view.rows(summary),
            "notes": figures_view.notes(summary),
        },
        "notices": warnings,
        "causes": causes_card(causes),
        "episodes": list(rows.values()),
    }
    if summary.sweep:
        data["sweep"] = _sweep(run, file, summary, rows.values())
    write_page(file, _SCRIPTS, {**store.blocks, "data": data})


def _sweep(run: RunFolder, file: Path, summary: Summary, rows: Iterable[Row]) -> dict[str, Any]:
    is_beside = file.parent == run.path and (run.path / SECURITY).is_file()
    outcomes = collections.Counter(row["came"] for row in rows if "came" in row)
    return {
        "headlines": sweep_view.headlines(summary),
        "tables": sweep_view.tables(summary),
        "notes": sweep_view.notes(summary),
        "outcomes": sorted(outcomes.items()),
        "security_page": SECURITY if is_beside else None,
    }


def about(manifest: Manifest) -> dict[str, Any]:
    """What was run, and what a reader must know of that before any figure."""
    warnings = notices.about_setup(manifest)
    if not manifest.transcripts and (does := _AGENTS_WITHOUT_MODEL.get(manifest.agent)):
        warnings.insert(0, f"No model is being measured. This agent {does}.")
    return {
        "id": manifest.run_id,
        "pack": manifest.pack.name,
        "version": manifest.pack.version,
        "agent": agent_name(manifest),
        "trials": manifest.trials,
        "notices": warnings,
        "setup": [
            ("Run", manifest.run_id),
            ("Started", manifest.created),
            ("Pack digest", manifest.pack.digest[:12]),
            ("Seed", str(manifest.seed)),
            ("Runtime", manifest.runtime),
            *((f"Model, {r.partition(':')[0]}", m.requested) for r, m in manifest.models.items()),
            *manifest.versions.items(),
        ],
    }


def agent_name(manifest: Manifest) -> str:
    if manifest.transcripts:
        return f"transcripts of {manifest.transcripts.agent}"
    model = manifest.models.get("agent")
    if not model:
        return manifest.agent
    if manifest.agent in ("model", model.requested):
        return model.requested
    return f"{manifest.agent} ({model.requested})"


def _failures_first(results: list[Result]) -> list[Result]:
    """Within an outcome, each task gets one episode before any gets a second."""
    seen = collections.Counter[tuple[str, str]]()
    ranks = {}
    for result in results:
        outcome = outcome_of(result)
        seen[outcome, result.task_id] += 1
        order = ("failed", "error", "passed").index(outcome)
        ranks[result.episode_id] = order, seen[outcome, result.task_id]
    return sorted(results, key=lambda result: ranks[result.episode_id])
