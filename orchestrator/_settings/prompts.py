"""The settings that vary what the agent is told, and leave the task as it is."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PromptFiles:
    """What replaces the pack's own words to the agent."""
