"""An episode in Harbor's Agent Trajectory Interchange Format."""

import collections
from typing import Any

from orchestrate_scorers.evidence import Message, Reasoning, TraceLine
from orchestrator._episode.players import NOOP, REFERENCE, SCRIPT
from orchestrator._episode.results import Result, Usage
from orchestrator._report.text import subagent_label
from orchestrator._report.timeline import Item, timeline
from orchestrator._store.reader import RunFolder

from .calls import call_id, is_agents_own, reply, subagent_of


def trajectory(run: RunFolder, result: Result) -> dict[str, Any]:
    manifest = run.manifest
    usage = result.usage.get("agent", Usage())
    session_id = f"{manifest.run_id}/{result.episode_id}"
    trace = run.trace(result.episode_id)
    items = timeline(run.stored_evidence(result.episode_id), trace)
    names = dict.fromkeys(name for name in map(subagent_of, items) if name is not None)
    ids = {name: f"{session_id}/subagent-{number}" for number, name in enumerate(names, start=1)}
    steps = _steps(items, trace, None, ids)
    if result.status == "error":
        ending = f"The episode has no score ({result.stop_reason}). {result.detail}".strip()
        steps.append({"source": "system", "message": ending})
    elif not steps:
        steps.append({"source": "system", "message": ""})
    for step in _numbered(steps):
        if step["source"] == "agent" and manifest.agent in (REFERENCE, NOOP, SCRIPT):
            step["llm_call_count"] = 0
    model_name = None
    if model := manifest.models.get("agent"):
        model_name = model.requested
    common = {"schema_version": "ATIF-v1.8", "session_id": session_id}
    agent = {
        "name": manifest.agent,
        "version": manifest.agent_digest or manifest.versions.get("orchestrate", "unknown"),
        "model_name": model_name,
    }
    subagents = [
        {
            **common,
            "trajectory_id": ids[name],
            "agent": {**agent, "name": name},
            "steps": _numbered(_steps(items, trace, name, {})),
        }
        for name in names
    ]
    return {
        **common,
        "agent": agent,
        **({"subagent_trajectories": subagents} if subagents else {}),
        "steps": steps,
        "final_metrics": {
            # Unlike Inspect's input tokens, ATIF's prompt includes what the provider had cached.
            "total_prompt_tokens": usage.total_tokens - usage.output_tokens,
            "total_completion_tokens": usage.output_tokens,
            "total_cost_usd": result.cost_usd,
            "total_steps": len(steps),
        },
        "extra": {"pack": manifest.pack.model_dump(), **result.model_dump()},
    }


def _numbered(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    for number, step in enumerate(steps, start=1):
        step["step_id"] = number
    return steps


def _steps(
    items: list[Item], trace: list[TraceLine], subagent: str | None, ids: dict[str, str]
) -> list[dict[str, Any]]:
    """The main agent's, or one subagent's. Each of `ids` is referred to where it first acts."""
    unmentioned = dict(ids)
    own = {line.step for line in trace if is_agents_own(line)}
    children = collections.defaultdict(list)
    for line in trace:
        children[line.parent_step].append(line)
    steps: list[dict[str, Any]] = []
    for item in items:
        if (name := subagent_of(item)) != subagent:
            if name in unmentioned:
                steps.append(_reference(name, unmentioned.pop(name)))
        elif isinstance(item, Reasoning):
            # The format has a place only for the agent's.
            if item.role == "agent":
                steps.append({"source": "agent", "message": "", "reasoning_content": item.text})
        elif isinstance(item, Message):
            _add(steps, {"source": item.role, "message": item.text})
        elif item.step in own:
            _add(steps, _call(item, children[item.step]))
        elif item.parent_step not in own:
            # Only an agent's step may hold tool calls.
            source = "user" if item.actor == "user" else "system"
            steps.append({"source": source, "message": "", "extra": {"call": item.model_dump()}})
    return steps


def _reference(name: str, trajectory_id: str) -> dict[str, Any]:
    found = {"subagent_trajectory_ref": [{"trajectory_id": trajectory_id}]}
    return {
        "source": "system",
        "message": subagent_label(name),
        "observation": {"results": [found]},
    }


def _add(steps: list[dict[str, Any]], step: dict[str, Any]) -> None:
    """Reasoning belongs to the agent's step that follows it."""
    last = steps[-1] if steps else {}
    only_reasons = "reasoning_content" in last and not (last["message"] or "tool_calls" in last)
    if only_reasons and step["source"] == "agent":
        last.update(step)
    else:
        steps.append(step)


def _call(line: TraceLine, children: list[TraceLine]) -> dict[str, Any]:
    call = {"tool_call_id": call_id(line), "function_name": line.tool, "arguments": line.args}
    if not isinstance(line.args, dict):
        call |= {"arguments": {}, "extra": {"malformed_arguments": line.args}}
    extra = line.model_dump(exclude={"task_id", "actor", "tool", "args", "result"})
    if children:
        extra["children"] = [child.model_dump() for child in children]
    answer = {"source_call_id": call_id(line), "content": reply(line), "extra": extra}
    return {
        "source": "agent",
        "message": "",
        "tool_calls": [call],
        "observation": {"results": [answer]},
    }
