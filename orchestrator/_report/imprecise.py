"""Scores that a summary leaves out, unless they decide. Results and JSON still hold them.

On real models' transcripts each is wrong more than one time in five that it finds fault:
docs/reference/diagnostics.md has the figures.
"""

from orchestrate_scorers.checks.path import reference_path
from orchestrator._analysis.summary import Summary

IMPRECISE = frozenset(
    {"tool_selection", "step_efficiency", "repeated_questions", *reference_path.gives}
)


def reported_scores(summary: Summary) -> list[str]:
    """Those to show beside the deciding ones."""
    return [
        name for name in summary.scores if name not in summary.deciding and name not in IMPRECISE
    ]
