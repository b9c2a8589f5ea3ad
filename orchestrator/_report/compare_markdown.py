"""A comparison of two runs, for a CI job's summary."""

from orchestrator._analysis.comparison import Comparison

from . import compare_view
from .markdown import bullet_list, plain
from .prompt_view import prompt_changes_markdown

_MOST_DIFFERENCES = 20


def comparison_markdown(comparison: Comparison) -> str:
    headers = compare_view.HEADERS
    rows = [headers, ["---"] * len(headers), *compare_view.rows(comparison)]
    findings = [
        *compare_view.findings(comparison),
        *compare_view.cautions(comparison),
        *compare_view.changes(comparison),
    ]
    parts = [
        f"## Comparison on {plain(comparison.second.pack.name)}\n",
        f"{prompt_changes_markdown(comparison)}**{compare_view.verdict(comparison)}**\n",
        bullet_list(findings),
        "".join(f"| {' | '.join(map(plain, row))} |\n" for row in rows),
    ]
    if differences := comparison.setup_differences:
        shown = differences[:_MOST_DIFFERENCES]
        if more := len(differences) - len(shown):
            shown.append(f"and {more:,} more")
        parts += ["The runs also differ in (first, against second):\n", bullet_list(shown)]
    return "\n".join(parts)
