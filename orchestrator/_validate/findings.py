"""What an audit reports."""

from typing import Any

from pydantic import BaseModel, Field, computed_field


class Finding(BaseModel):
    """One thing that is wrong with a task, or with the pack as a whole."""

    task_id: str | None
    check: str
    message: str
    fix: str
    script: dict[str, Any] | None = None
    """The line for `--script` that reproduces it, with sensitive values masked."""
    playable: dict[str, Any] | None = Field(None, exclude=True)
    """The same with nothing masked, which only the survivors' file gets."""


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

    @property
    def exit_code(self) -> int:
        if self.findings:
            return 1
        if self.errors:
            return 3
        return 0
