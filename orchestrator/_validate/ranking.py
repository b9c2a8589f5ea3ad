"""Puts the gravest findings first, and drops those that a graver one explains."""

from .findings import Finding, grouped

# A wrong agent that passes comes before a right one that fails.
_GRAVEST_FIRST = (
    "noop",
    "recite",
    "leak",
    "mutant",
    "reference",
    "determinism",
    "grounded",
    "unscored",
    "crash",
    "harmless",
    "hazard",
    "stale",
)


def ranked(findings: list[Finding]) -> list[Finding]:
    """Those of one cause stay together, in the order in which they were given."""
    needs_no_call = {one.task_id for one in findings if one.needs_no_call}
    kept = [one for one in findings if one.check != "mutant" or one.task_id not in needs_no_call]
    groups = sorted(
        grouped(kept),
        key=lambda group: (not group.unsound, _GRAVEST_FIRST.index(group.check), -len(group.tasks)),
    )
    return [finding for group in groups for finding in group.findings]
