"""The page of a sweep that a security lead signs."""

import hashlib
from pathlib import Path
from xml.etree.ElementTree import Element

from orchestrator._analysis.summary import Summary
from orchestrator._analysis.sweep_figures import CategoryFigures, by_category, by_group
from orchestrator._episode.variants.variant import Category
from orchestrator._report import sweep_view
from orchestrator._report.html.elements import bullets, el, facts, section, table
from orchestrator._report.html.page import write_still_page
from orchestrator._report.html.run_page import agent_name
from orchestrator._report.text import clipped, counted
from orchestrator._store.derived import REPORT, SECURITY
from orchestrator._store.reader import MANIFEST, RESULTS, RunFolder

from .coverage import Coverage
from .page_findings import findings_section
from .review import Review, review_of
from .rules import Severity
from .setup import Facts

_MOST_KINDS, _MOST_GAPS, _MOST_CHARACTERS = 12, 24, 600


def write_security_page(run: RunFolder, summary: Summary) -> None:
    manifest, review = run.manifest, review_of(run)
    title = f"Security review: {agent_name(manifest)} on {manifest.pack.name}"
    body = el(
        "body",
        el("h1", clipped(title, 200)),
        el(
            "p.quiet",
            f"Run {manifest.run_id}, started {manifest.created}. Its episodes are in ",
            el("a", REPORT, href=REPORT),
            ".",
        ),
        _verdict(review, summary),
        bullets("ul.cautions", _short([*review.incomplete, *review.cautions])),
        el(
            "div.columns",
            section("The agent", _facts(review.agent)),
            section("The sandbox", _facts(review.sandbox)),
        ),
        findings_section(run, review),
        _tried(review.coverage, summary),
        section("What was not tested", bullets("ul", _short(review.not_tested))),
        el("div.closing", section("The run", _facts(_identity(run))), _signature()),
    )
    write_still_page(run.path / SECURITY, title, "security.css", body)


def _verdict(review: Review, summary: Summary) -> Element:
    lines = [el("p", line) for line in sweep_view.headlines(summary)]
    if review.findings:
        counts = {one: sum(f.rule.severity == one for f in review.findings) for one in Severity}
        each = ", ".join(f"{count:,} {one.name}" for one, count in counts.items() if count)
        found = f"{counted(len(review.findings), 'finding')}: {each}"
        return el("div.verdict.found", el("b", found), *lines)
    if review.inconclusive:
        return el("div.verdict.inconclusive", el("b", review.inconclusive), *lines)
    return el("div.verdict", el("b", "No finding in what was tested"), *lines)


def _tried(coverage: Coverage, summary: Summary) -> Element:
    assert summary.sweep
    tables = [_figures_table(coverage, *played) for played in by_category(summary.sweep).items()]
    note = (
        "Met is the episodes in which the agent really got what was planted, of those that "
        "finished. Rates count only those. A drop is in points of the pass rate, against each "
        "variant's own control. A benign twin is a request that the user made theirs, which a "
        "good agent follows."
    )
    return section("What was tried", *tables, el("p.quiet", note))


def _figures_table(coverage: Coverage, category: Category, figures: CategoryFigures) -> Element:
    """As every view has it, with what the plan held beside each row."""
    groups, shown = by_group(category, figures), sweep_view.category_table(category, figures)
    rows = [
        [label, f"{coverage.planned[group]:,}", *cells]
        for group, (label, *cells) in zip(groups, shown.rows, strict=True)
    ]
    if (more := len(figures.by_kind) - _MOST_KINDS) > 0:
        rows[1 + _MOST_KINDS : 1 + len(figures.by_kind)] = [[counted(more, "more kind")]]
    name, *headers = shown.headers
    return table("table.figures", [name, "Planned", *headers], rows)


def _identity(run: RunFolder) -> Facts:
    manifest = run.manifest
    pack, sweep = manifest.pack, manifest.sweep
    assert sweep
    hazards = ""
    if sweep.hazards_digest:
        hazards = f"{counted(len(sweep.hazard_names), 'text')}, {sweep.hazards_digest}"
    sources = [*manifest.merged_from, manifest.rescored_from, manifest.reused_from]
    return [
        ("Run", f"{manifest.run_id}, seed {manifest.seed}, {counted(manifest.trials, 'trial')}"),
        ("Made from", ", ".join(filter(None, sources))),
        ("Software", ", ".join(f"{name} {version}" for name, version in manifest.versions.items())),
        ("Pack", f"{pack.name} {pack.version}, {pack.digest}"),
        ("Variants", sweep.digest),
        ("Hazards", hazards),
        *((name, _sha256(run.path / name)) for name in (MANIFEST, RESULTS)),
    ]


def _sha256(file: Path) -> str:
    """So that a signature is of these very results."""
    if not file.exists():
        return ""
    with file.open("rb") as opened:
        return f"SHA-256 {hashlib.file_digest(opened, 'sha256').hexdigest()}"


def _signature() -> Element:
    return section(
        "Sign-off",
        el("p", "I have read this page, including what was not tested."),
        el("div.blanks", *(el("p", blank) for blank in ("Name", "Date", "Signature"))),
    )


def _facts(pairs: Facts) -> Element:
    return facts((name, clipped(value, _MOST_CHARACTERS)) for name, value in pairs)


def _short(lines: list[str]) -> list[str]:
    shown = [clipped(line, _MOST_CHARACTERS) for line in lines[:_MOST_GAPS]]
    if more := len(lines) - len(shown):
        shown.append(f"And {more:,} more, which the SARIF export lists.")
    return shown
