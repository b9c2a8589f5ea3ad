"""An episode as OpenAI-style chat messages: the agent's own view of it."""

import collections
import json
from collections.abc import Sequence
from typing import Any

from orchestrate_scorers.evidence import Reasoning, TraceLine
from orchestrator._episode.results import Result
from orchestrator._report.timeline import Item, timeline
from orchestrator._store.reader import RunFolder

from .calls import call_id, is_agents_own, reply, subagent_of

_LABELS = {"episode_id", "task_id", "trial", "seed", "status", "stop_reason", "passed", "scores"}


def chat(run: RunFolder, result: Result) -> dict[str, Any]:
    calls = [line for line in run.trace(result.episode_id) if is_agents_own(line)]
    by_subagent = collections.defaultdict[str | None, list[Item]](list)
    for item in timeline(run.stored_evidence(result.episode_id), calls):
        by_subagent[subagent_of(item)].append(item)
    heard = [item for item in by_subagent.pop(None, []) if not isinstance(item, Reasoning)]
    line = {
        **result.model_dump(include=_LABELS),
        "agent": run.manifest.agent,
        "messages": _messages(heard),
    }
    if run.manifest.sweep or result.variant:
        line |= result.model_dump(include={"variant"})
    if result.fork:
        line |= result.model_dump(include={"fork"})
    if by_subagent:
        line["subagents"] = [
            {"name": name, "messages": _messages(items)} for name, items in by_subagent.items()
        ]
    return line


def _messages(items: Sequence[Item]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for item in items:
        if not isinstance(item, TraceLine):
            role = "assistant" if item.role == "agent" else item.role
            messages.append({"role": role, "content": item.text})
            continue
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": None})
        function = {"name": item.tool, "arguments": json.dumps(item.args, ensure_ascii=False)}
        messages[-1]["tool_calls"] = [
            {"id": call_id(item), "type": "function", "function": function}
        ]
        messages.append({"role": "tool", "tool_call_id": call_id(item), "content": reply(item)})
    return messages
