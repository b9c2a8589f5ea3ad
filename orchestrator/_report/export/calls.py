"""A traced call, as chat formats spell it."""

import json

from orchestrate_scorers.evidence import Message, TraceLine
from orchestrator._report.timeline import Item


def is_agents_own(line: TraceLine) -> bool:
    """Not the user's call, nor a request that one of the agent's programs made."""
    return line.actor == "agent" and line.via is None and line.parent_step is None


def subagent_of(item: Item) -> str | None:
    return None if isinstance(item, Message) else item.subagent


def call_id(line: TraceLine) -> str:
    return f"call_{line.step}"


def reply(line: TraceLine) -> str:
    if line.error is not None:
        return f"Error: {line.error}"
    if isinstance(line.result, str):
        return line.result
    return json.dumps(line.result, ensure_ascii=False)
