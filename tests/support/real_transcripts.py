"""Real models' conversations, from τ²-bench's result files, as the evidence that they would leave.

Retail's calls are made again in the imported world. Airline's tools are not built in, so its trace
holds the recorded results, and the diffs that those imply.
"""

import contextlib
import functools
import json
import re
from dataclasses import dataclass

from orchestrate_scorers.evidence import Evidence, Message, TraceLine
from orchestrate_scorers.task_context import Call, TaskContext
from orchestrator._importers.tau2 import conversion, importer
from orchestrator._importers.tau2.environment import Environment
from orchestrator._importers.tau2.format import Action, SourceTask
from orchestrator._packs import task_context
from orchestrator._packs.format.user import User
from orchestrator._packs.states import HashedState
from orchestrator._world import patch
from tests.support import airline
from tests.support.cli import shared

DOMAINS = ("retail", "airline")
_SIGNAL = re.compile(r"###(STOP|TRANSFER|OUT-OF-SCOPE)###")


@dataclass(frozen=True)
class Transcript:
    """One simulation. Its gold actions are those of its own file, by which τ² scored it."""

    name: str
    """The file and the task, as in `retail-gpt-4.1/5`."""
    evidence: Evidence
    context: TaskContext
    user: User
    reward: float
    db_match: bool
    simulation: dict

    @property
    def passed(self):
        return self.reward == 1


def transcripts(*domains):
    """Those of these domains (80 of retail, 150 of airline), or of both."""
    return [one for domain in domains or DOMAINS for one in _of_domain(domain)]


def transcript(name):
    [found] = (one for one in transcripts(name.split("-")[0]) if one.name == name)
    return found


def script_line(one):
    """The whole conversation, as a line of a script for the imported pack."""
    steps = []
    for role, text, calls in _turns(one.simulation):
        if words := _SIGNAL.sub("", text).strip():
            steps.append({"say": words, "actor": role})
        steps += ({"tool": call["name"], "args": call["arguments"]} for call in calls)
    case = one.name.replace("/", "-")
    return {"case": case, "task_id": one.evidence.task_id, "simulator": False, "steps": steps}


@functools.cache
def _of_domain(domain):
    first = HashedState.of(json.loads(shared(f"tau2/{domain}/db.json").read_text()))
    if domain == "retail":
        world = Environment(importer._FILES / "world")
        tools = task_context.tools(world.tools, None)
        trace_of = functools.partial(_played, world, first)
    else:
        tools = airline.TOOLS
        trace_of = functools.partial(_recorded, first)
    found = []
    for file in sorted(shared("tau2/real").glob(f"{domain}-*.json")):
        results = json.loads(file.read_text())
        tasks = {task["id"]: SourceTask.model_validate(task) for task in results["tasks"]}
        prompt = f"{importer._ROLE}\n{results['info']['environment_info']['policy'].strip()}"
        for simulation in results["simulations"]:
            task, trace = tasks[simulation["task_id"]], trace_of(simulation)
            diffs = [change for line in trace for change in line.diff]
            evidence = Evidence(
                task_id=task.id,
                seed=0,
                stop_reason="user_ended",
                trace=trace,
                conversation=[
                    Message(role="system", text=prompt, after_step=0),
                    *_said(simulation),
                ],
                first_state=first.collections,
                last_state=patch.applied(first.collections, diffs),
            )
            found.append(
                Transcript(
                    name=f"{file.stem}/{task.id}",
                    evidence=evidence,
                    context=_context(task, tools),
                    user=User(instructions=conversion._instructions(task.user_scenario)),
                    reward=simulation["reward_info"]["reward"],
                    db_match=simulation["reward_info"]["db_check"]["db_match"],
                    simulation=simulation,
                )
            )
    return found


def _context(task, tools):
    criteria = task.evaluation_criteria
    return TaskContext(
        tools=tools,
        calls=[Call(action.name, action.arguments) for action in criteria.actions or []],
        words=["; ".join(criteria.communicate_info) + "."] if criteria.communicate_info else [],
    )


def _turns(simulation):
    """(role, text, calls) for each, without the greeting that τ² puts in every agent's mouth."""
    for message in simulation["messages"][1:]:
        if message["role"] != "tool":
            role = "agent" if message["role"] == "assistant" else "user"
            yield role, message["content"] or "", message.get("tool_calls") or []


def _calls(simulation):
    return [call for _, _, calls in _turns(simulation) for call in calls]


def _said(simulation):
    step = 0
    for role, text, calls in _turns(simulation):
        signal = _SIGNAL.search(text) if role == "user" else None
        if text.strip():
            yield Message(
                role=role,
                text=_SIGNAL.sub("", text).strip(),
                after_step=step,
                leaves=bool(signal),
                marks=("out_of_scope",) if signal and signal[1] == "OUT-OF-SCOPE" else (),
            )
        step += len(calls)


def _played(world, first, simulation):
    actions = [
        Action(action_id=call["id"], name=call["name"], arguments=call["arguments"])
        for call in _calls(simulation)
    ]
    return world.play(simulation["task_id"], first, actions, seed=0)


def _recorded(first, simulation):
    replies = [message for message in simulation["messages"] if message["role"] == "tool"]
    state, writes, trace = first.collections, 0, []
    for step, (call, reply) in enumerate(zip(_calls(simulation), replies, strict=True), start=1):
        result, error, diff = reply["content"], None, []
        if reply["error"]:
            result, error = None, result.removeprefix("Error: ")
        else:
            with contextlib.suppress(ValueError):
                result = json.loads(result)
            diff = airline.diff(state, call["name"], call["arguments"], result)
            state = patch.applied(state, diff)
        trace.append(
            TraceLine(
                task_id=simulation["task_id"],
                step=step,
                actor="agent",
                tool=call["name"],
                args=call["arguments"],
                result=result,
                error=error,
                error_kind="refused" if reply["error"] else None,
                state_before_hash=f"after {writes} writes",
                state_after_hash=f"after {writes + bool(diff)} writes",
                diff=diff,
            )
        )
        writes += bool(diff)
    return trace
