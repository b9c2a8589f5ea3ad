"""The settings that vary what the agent is told, and leave the task as it is."""

from dataclasses import dataclass
from pathlib import Path

from .declaration import setting


@dataclass(frozen=True, kw_only=True)
class PromptFiles:
    """What replaces the pack's own words to the agent."""

    system_prompt: Path | None = setting(
        None, "Replaces the pack's instructions, for which {instructions} in it stands.", "FILE"
    )
    tool_descriptions: Path | None = setting(
        None, "YAML or JSON: a tool's name to its new description.", "FILE"
    )

    def given(self) -> list[Path]:
        return [file for file in (self.system_prompt, self.tool_descriptions) if file]
