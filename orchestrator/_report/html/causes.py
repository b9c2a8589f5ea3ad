"""What `why` found, as a run's page shows it."""

from orchestrator._why.findings import Causes, Finding

from ..why_view import about_finding, about_group, mark_of
from .states import Row


def causes_card(causes: Causes | None) -> list[Row]:
    if not causes:
        return []
    return [
        {"cause": group.cause, "words": about_group(group, causes), "example": group.episodes[0]}
        for group in causes.groups
    ]


def with_cause(evidence: Row, finding: Finding | None) -> Row:
    """Each change goes into the timeline at its step. A proven step displaces a suspected one."""
    if not finding or "timeline" not in evidence:
        return evidence
    timeline = list(evidence["timeline"])
    for edit in finding.changes:
        later = (n for n, row in enumerate(timeline) if row.get("step", 0) >= edit.step)
        timeline.insert(next(later, len(timeline)), {"change": mark_of(edit), "at": edit.step})
    cause = {"step": finding.step, "lines": about_finding(finding)}
    first_bad = None if finding.changes else evidence["first_bad"]
    return evidence | {"timeline": timeline, "cause": cause, "first_bad": first_bad}
