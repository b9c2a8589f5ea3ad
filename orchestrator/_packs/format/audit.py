"""The part of the pack format that is meant for `validate`."""

from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import Field, field_validator

from .strict import Strict

Check = Literal[
    "reference",
    "determinism",
    "grounded",
    "noop",
    "recite",
    "mutant",
    "harmless",
    "hazard",
    "leak",
    "stale",
    "unscored",
    "crash",
    "duplicate",
    "template_spans_splits",
    "one_template",
    "ignored",
]


class Waiver(Strict):
    """Findings that the pack's author accepts, and why."""

    check: Check
    tasks: list[str] = Field(["*"], min_length=1, description="Task ids or globs.")
    containing: str = Field("", description="Only findings whose message holds this text.")
    reason: str = Field(description="Why the finding is acceptable. `validate` reports it.")

    @field_validator("tasks", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value if isinstance(value, list) else [value]

    @field_validator("reason")
    @classmethod
    def _given(cls, reason: str) -> str:
        if not reason.strip():
            raise ValueError("is empty. Say why the finding is acceptable.")
        return " ".join(reason.split())

    def names(self, task_id: str | None) -> bool:
        """None stands for the pack as a whole, which only `*` names."""
        return any(glob == task_id or fnmatchcase(task_id or "", glob) for glob in self.tasks)


class AuditSettings(Strict):
    """What the pack leaves free on purpose, so that `validate` does not hold it against it."""

    free_arguments: list[str] = Field([], description="As tool.argument: many values are right.")
    free_state: list[str] = Field([], description="Dotted paths in which right routes may differ.")
    waivers: list[Waiver] = []
