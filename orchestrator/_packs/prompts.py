"""What a run tells its agent in place of the pack's own instructions and tools' descriptions."""

import dataclasses

from pydantic import BaseModel, ConfigDict

from .toolspec import ToolSpec


class Prompts(BaseModel):
    """The content of `--system-prompt` and `--tool-descriptions`."""

    model_config = ConfigDict(frozen=True)

    system_prompt: str | None = None
    tool_descriptions: dict[str, str] = {}

    def in_place_of(self, instructions: str) -> str:
        if self.system_prompt is None:
            return instructions
        return self.system_prompt.replace("{instructions}", instructions)

    def described(self, tools: dict[str, ToolSpec]) -> dict[str, ToolSpec]:
        return {
            name: dataclasses.replace(
                tool, description=self.tool_descriptions.get(name, tool.description)
            )
            for name, tool in tools.items()
        }
