"""What an audit reports."""

from typing import Any

from pydantic import BaseModel, Field, computed_field


class Finding(BaseModel):
    task_id: str | None
    check: str
    message: str
    script: dict[str, Any] | None = None
    """The line for `--script` that reproduces it, with sensitive values masked."""
    playable: dict[str, Any] | None = Field(None, exclude=True)
    """The same with nothing masked, which only the survivors' file gets."""


class Mutants(BaseModel):
    caught: int = 0
    survived: int = 0
    equivalent: int = 0
    """Those that changed nothing that the reference does. They count neither way."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share_caught(self) -> float | None:
        return self.caught / (self.caught + self.survived) if self.caught + self.survived else None


class Audit(BaseModel):
    pack: str
    seed: int
    tasks: int = 0
    episodes: int = 0
    findings: list[Finding] = []
    warnings: list[Finding] = []
    errors: list[Finding] = []
    """Tasks that the engine kept us from auditing."""
    mutants: Mutants = Mutants()
    drafts: dict[str, bool] = {}
    """Whether each draft that was audited is ready."""

    @property
    def exit_code(self) -> int:
        return 1 if self.findings else 3 if self.errors else 0
