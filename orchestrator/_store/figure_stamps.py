"""What a manifest keeps so that a summary needs neither the pack's code nor the audit's file."""

from typing import Literal

from pydantic import BaseModel

from orchestrator._packs.format.pack_file import PackFile

Standing = Literal["sound", "unsound", "not_audited", "changed", "audit_failed"]
"""What an audit says of a task. With the last three it says nothing."""


class FigureStamp(BaseModel):
    """One of the pack's headline figures, with its split spelt out."""

    score: str | None = None
    """None for the pass."""
    lower_is_better: bool = False
    id_separator: str | None = None
    families: list[str] | None = None
    """It covers these and `tasks`. None stands for all."""
    tasks: list[str] = []


class Flaw(BaseModel):
    """A finding that makes a task unsound."""

    check: str
    message: str
    unless_judged: bool = False


class AuditStamp(BaseModel):
    """What `validate` found, for the whole pack, whichever of its tasks the run plays."""

    seed: int
    pack_digest: str | None = None
    task_digests: dict[str, str]
    """Each task as it was audited."""
    unsound: dict[str, list[Flaw]] = {}
    failed: dict[str, str] = {}
    """The tasks that an error kept from being audited, each with the error."""
    waived: list[str] = []
    """Those that would be unsound but for a waiver."""
    partly_audited: list[str] = []

    def standing(self, task_id: str, task_digest: str) -> Standing:
        if self.task_digests.get(task_id, task_digest) != task_digest:
            return "changed"
        if task_id in self.unsound:
            return "unsound"
        if task_id in self.failed:
            return "audit_failed"
        return "sound" if task_id in self.task_digests else "not_audited"


def figure_stamps(pack: PackFile) -> dict[str, FigureStamp]:
    stamps = {}
    for name, figure in pack.figures.items():
        stamps[name] = stamp = FigureStamp(
            score=figure.score,
            lower_is_better=figure.lower_is_better,
            id_separator=figure.id_separator,
            families=figure.families or None,
        )
        if figure.split is not None:
            split = pack.splits[figure.split]
            stamp.families, stamp.tasks = split.families, split.tasks
    return stamps
