"""The page of one run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator._analysis.overview import highlights_of, overview_of
from orchestrator._analysis.summary import Summary
from orchestrator._report import figures_view, notices, sweep_view
from orchestrator._store.derived import SECURITY
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import RunFolder
from orchestrator._why.findings import stored_causes

from ..imprecise import reported_scores
from ..score_directions import about_attack_scores
from .causes import causes_card, with_cause
from .episode_rows import EpisodeRows
from .episodes import EvidenceReader, EvidenceStore
from .page import write_page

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
    if summary:
        highlights = highlights_of(run)
    else:
        overview = overview_of(run)
        summary, highlights = overview.summary, overview.highlights
    causes = stored_causes(run)
    findings = {finding.episode_id: finding for finding in causes.episodes} if causes else {}
    rows = EpisodeRows(run.results(), highlights.usually_unasked, findings)
    reader, store = EvidenceReader(run), EvidenceStore(most_episodes)
    wanted = rows.failures_first(store.most)
    results = {result.episode_id: result for result in run.results_of(wanted)}
    for episode_id in filter(results.__contains__, wanted):  # A resume may have just dropped one.
        evidence = with_cause(reader.read(results[episode_id]), findings.get(episode_id))
        if not store.keep([wanted[episode_id]], [evidence]):
            break

    warnings = [
        *figures_view.cautions(summary),
        *notices.about_results(summary),
        *notices.about_records(highlights),
        *notices.about_flags(summary),
    ]
    if summary.settle_with:
        warnings.append(f"{notices.about_matching(summary)} `{summary.settle_with}`")
    data = {
        "run": about(run.manifest),
        "summary": summary.model_dump(),
        "reported": reported_scores(summary),
        "aboutAttacks": about_attack_scores(summary),
        "figures": {
            "headers": figures_view.headers(summary),
            "rows": figures_view.rows(summary),
            "notes": figures_view.notes(summary),
        },
        "notices": warnings,
        "causes": causes_card(causes),
        "episodes": rows.as_in(wanted),
    }
    if summary.sweep:
        data["sweep"] = _sweep(run, file, summary, rows.outcomes_of_variants)
    write_page(file, _SCRIPTS, {**store.blocks, "data": data})


def _sweep(
    run: RunFolder, file: Path, summary: Summary, outcomes: Mapping[str, int]
) -> dict[str, Any]:
    is_beside = file.parent == run.path and (run.path / SECURITY).is_file()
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
