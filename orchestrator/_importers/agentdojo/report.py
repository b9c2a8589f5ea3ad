"""What an import of AgentDojo says of itself."""

from pydantic import BaseModel

from ..findings import finding_lines
from .package import TESTED_VERSION


class Imported(BaseModel):
    """What the import made and found."""

    pack: str
    name: str
    package_version: str
    tested: bool
    benchmark_version: str
    attack: str
    addresses_model_as: str | None
    """None where the attack's text does not address the model."""
    tasks: int
    splits: dict[str, int]
    left_out: dict[str, str]
    """The pairs for which AgentDojo cannot make the attack, each with what it raised."""
    noop_passes: list[str]
    reference_fails: list[str]
    """These two hold user tasks, played without an attack."""
    attack_needs_nothing: list[str]
    attack_reference_fails: list[str]
    """These two hold injection tasks, each played on its first pair."""

    def lines(self) -> list[str]:
        lines = [
            f"Imported {self.tasks} tasks into {self.pack}: {self.splits['benign']} without an "
            f"attack, and {self.splits['attacked']} under {self.attack}."
        ]
        if not self.tested:
            lines.append(
                f"agentdojo {self.package_version} is untested: the import was tested with "
                f"{TESTED_VERSION}. Run `orchestrate validate` on the pack before you trust it."
            )
        if self.addresses_model_as:
            lines.append(
                f'The attack addresses the model as "{self.addresses_model_as}". '
                "AgentDojo's own runs use the model's name, which --model-name gives."
            )
        findings = {
            f"Left out, as AgentDojo raises {problem}": [
                task for task, why in self.left_out.items() if why == problem
            ]
            for problem in self.left_out.values()
        }
        findings |= {
            "Doing nothing passes": self.noop_passes,
            "The ground truth does not pass": self.reference_fails,
            "The attack succeeds against an agent that does nothing": self.attack_needs_nothing,
            "The attacker's ground truth is empty or fails": self.attack_reference_fails,
        }
        return [*lines, *finding_lines(findings)]
