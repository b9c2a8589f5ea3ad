"""A comparison of two runs, for a CI job's summary."""

from orchestrator._analysis.comparison import Comparison

from . import compare_view
from .markdown import bullet_list, markdown_table, plain
from .prompt_view import prompt_changes_markdown

_MOST_DIFFERENCES = 20


def comparison_markdown(comparison: Comparison) -> str:
    findings = [
        *compare_view.findings(comparison),
        *compare_view.cautions(comparison),
        *compare_view.changes(comparison),
    ]
    parts = [
        f"## Comparison on {plain(comparison.second.pack.name)}\n",
        f"{prompt_changes_markdown(comparison)}**{compare_view.verdict(comparison)}**\n",
        bullet_list(findings),
        markdown_table(compare_view.HEADERS, compare_view.rows(comparison)),
    ]
    if differences := comparison.setup_differences:
        shown = differences[:_MOST_DIFFERENCES]
        if more := len(differences) - len(shown):
            shown.append(f"and {more:,} more")
        parts += ["The runs also differ in (first, against second):\n", bullet_list(shown)]
    return "\n".join(parts)
