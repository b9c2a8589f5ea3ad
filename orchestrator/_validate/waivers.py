"""Sets aside the findings that a pack accepts, and reports waivers that no longer do anything."""

from collections.abc import Collection

from orchestrator._packs.format.audit import Waiver
from orchestrator._packs.pack import Pack

from . import fixes
from .findings import Audit, Finding, Waived


def apply_waivers(pack: Pack, audit: Audit, audited: Collection[str]) -> None:
    waivers = pack.file.audit.waivers
    everything = [*audit.findings, *audit.warnings]
    for findings in (audit.findings, audit.warnings):
        kept = []
        for finding in findings:
            if waiver := next((one for one in waivers if _covers(one, finding)), None):
                audit.waived.append(Waived(**dict(finding), reason=waiver.reason))
            else:
                kept.append(finding)
        findings[:] = kept

    unaudited = pack.tasks(audit.seed).keys() - set(audited)
    for index, waiver in enumerate(waivers):
        place = pack.document.locate(("audit", "waivers", index))
        if any(_covers(waiver, finding) for finding in everything):
            continue
        # It may be meant for a task that was left out this time.
        if not any(map(waiver.names, unaudited)):
            message = f"{place}: the waiver of `{waiver.check}` matches no finding."
            audit.warnings.append(
                Finding(task_id=None, check="waiver", message=message, fix=fixes.UNUSED_WAIVER)
            )


def _covers(waiver: Waiver, finding: Finding) -> bool:
    return (
        waiver.check == finding.check
        and waiver.names(finding.task_id)
        and waiver.containing in finding.message
    )
