"""What an import tells its user."""

from pydantic import BaseModel

from orchestrator._wording import counted

from ..findings import finding_lines


class Imported(BaseModel):
    """What the import made and found, for its report. The lists hold task ids."""

    pack: str
    name: str
    tasks: int
    splits: dict[str, int]
    built_in_world: bool
    need_judge: list[str]
    gold_action_fails: list[str]
    reference_fails: list[str]
    noop_passes: list[str]
    source_version: str | None = None
    source_tested: bool | None = None
    packages: list[str] = []
    warnings: list[str] = []

    def lines(self) -> list[str]:
        splits = ", ".join(f"{name} ({size})" for name, size in self.splits.items())
        lines = [f"Imported {counted(self.tasks, 'task')} into {self.pack}."]
        if splits:
            lines.append(f"Splits: {splits}.")
        if self.built_in_world:
            lines.append("The tools are the built-in retail ones.")
        if self.source_version:
            lines.append(f"The world is τ²'s own code, from {self.source_version}.")
        findings = {
            "A pass is an upper bound unless a judge checks the assertions": self.need_judge,
            "A gold action fails, which τ² ignores": self.gold_action_fails,
            "The gold actions do not pass": self.reference_fails,
            "Doing nothing passes": self.noop_passes,
        }
        return [*lines, *finding_lines(findings), *self.warnings]
