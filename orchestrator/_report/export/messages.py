"""An episode as OpenAI-style chat messages: the agent's own view of it."""

import json
from typing import Any

from orchestrate_scorers.evidence import Message, in_order
from orchestrator._episode.results import Result
from orchestrator._store.reader import RunFolder

from .calls import call_id, is_agents_own, reply

_LABELS = {"episode_id", "task_id", "trial", "seed", "status", "stop_reason", "passed", "scores"}


def chat(run: RunFolder, result: Result) -> dict[str, Any]:
    stored_evidence = run.stored_evidence(result.episode_id)
    conversation = stored_evidence.conversation if stored_evidence else []
    calls = [line for line in run.trace(result.episode_id) if is_agents_own(line)]
    messages: list[dict[str, Any]] = []
    for item in in_order(conversation, calls):
        if isinstance(item, Message):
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
    return {**result.model_dump(include=_LABELS), "agent": run.manifest.agent, "messages": messages}
