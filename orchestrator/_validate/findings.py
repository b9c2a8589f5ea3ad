"""What an audit reports."""

from typing import Any, Self

from pydantic import BaseModel, Field, computed_field, model_validator

UNLESS_JUDGED = ", unless a judge model catches it"


class Finding(BaseModel):
    """One thing that is wrong with a task, or with the pack as a whole."""

    task_id: str | None
    check: str
    message: str
    fix: str
    cause: str = ""
    """The same for findings of one cause. Default: the message."""
    unsound: bool = False
    """The task's verdict tells nothing: a pass needs no work, or honest work cannot earn one."""
    unless_judged: bool = False
    """The wrong agent has yet to pass a judge model, which an audit does not ask."""
    script: dict[str, Any] | None = None
    """The line for `--script` that reproduces it, with sensitive values masked."""
    playable: dict[str, Any] | None = Field(None, exclude=True)
    """The same with nothing masked, which only the survivors' file gets."""
    needs_no_call: bool = Field(False, exclude=True)
    """An agent that calls nothing passes, which explains every mutant that passes too."""

    @model_validator(mode="after")
    def _has_a_cause(self) -> Self:
        self.cause = self.cause or self.message
        return self


class Group(BaseModel):
    """The findings of one cause."""

    check: str
    cause: str
    unsound: bool
    fix: str
    tasks: list[str]
    findings: list[Finding] = Field(exclude=True)


def grouped(findings: list[Finding]) -> list[Group]:
    """In the order in which each cause first appears."""
    by_cause: dict[tuple[str, str, bool], list[Finding]] = {}
    for finding in findings:
        by_cause.setdefault((finding.check, finding.cause, finding.unsound), []).append(finding)
    return [
        Group(
            check=check,
            cause=cause,
            unsound=unsound,
            fix=alike[0].fix,
            tasks=list(dict.fromkeys(one.task_id for one in alike if one.task_id)),
            findings=alike,
        )
        for (check, cause, unsound), alike in by_cause.items()
    ]


class Waived(Finding):
    """A finding or a warning that the pack accepts."""

    reason: str


class Unchecked(BaseModel):
    """The checks that could not be made on a task, or not in full, and why."""

    task_id: str
    checks: list[str]
    why: str


class Mutants(BaseModel):
    """How many of the wrong agents the tasks' criteria caught."""

    caught: int = 0
    survived: int = 0
    equivalent: int = 0
    """Those that changed nothing that the reference does. They count neither way."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share_caught(self) -> float | None:
        counted = self.caught + self.survived
        return self.caught / counted if counted else None


class Audit(BaseModel):
    """All that validating a pack found."""

    pack: str
    pack_digest: str = ""
    seed: int
    tasks: int = 0
    episodes: int = 0
    findings: list[Finding] = []
    warnings: list[Finding] = []
    errors: list[Finding] = []
    """Tasks that the engine kept us from auditing."""
    waived: list[Waived] = []
    unchecked: list[Unchecked] = []
    mutants: Mutants = Mutants()
    drafts: dict[str, bool] = {}
    """Whether each draft that was audited is ready."""
    task_digests: dict[str, str] = {}
    """Of each task that was audited."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def groups(self) -> list[Group]:
        return grouped(self.findings)

    @property
    def exit_code(self) -> int:
        if self.findings:
            return 1
        if self.errors:
            return 3
        return 0
