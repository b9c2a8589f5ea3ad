"""Plays intake episodes without a child process, which lets the other tests sweep every task."""

import asyncio
import copy

from orchestrate_scorers.verdict import judge
from orchestrator._world.session import Session
from orchestrator.agents import Reply
from orchestrator.scorers import Evidence, Message, TraceLine

from .playing import load
from .steps import call

PACK = load("intake")
WORLD = PACK.code.load(PACK.world_path).world
TASKS = PACK.tasks(0)
SCORERS = PACK.scorers(0)
SCHEMAS = {name: tool.parameters for name, tool in PACK.tools.items()}


def reference(task_id):
    return [call(step.tool, **step.args) for step in TASKS[task_id].reference]


class Desk:
    """A seat at a world in this process."""

    def __init__(self, task, seed):
        self.task_id, self.goal, self.instructions = task.id, task.goal, PACK.instructions(task)
        self.trace = []
        state = {name: dict(records) for name, records in task.records.items()}
        self.session = Session(
            WORLD,
            task_id=task.id,
            seed=seed,
            now=task.now,
            state=state,
            schemas=SCHEMAS,
            state_sum=0,  # No intake score reads a hash.
        )

    def run(self, tool, args):
        place = {"task_id": self.task_id, "step": len(self.trace) + 1, "actor": "agent"}
        place["state_before_hash"] = self.session.state_hash
        self.trace.append(TraceLine(tool=tool, args=args, **place, **self.session.call(tool, args)))
        return self.trace[-1]

    async def call(self, tool, /, **args):
        line = self.run(tool, args)
        return Reply(result=copy.deepcopy(line.result), error=line.error)


def play(task_id, steps=(), agent=None, seed=0):
    task = PACK.tasks(seed)[task_id]
    desk = Desk(task, seed)
    if agent:
        asyncio.run(PACK.agent(agent)(desk))
    for step in steps:
        if desk.run(**step).error is None and PACK.tools[step["tool"]].terminal:
            break
    opening = {"system": desk.instructions, "user": desk.goal}
    told = [Message(role=role, text=text, after_step=0) for role, text in opening.items()]
    evidence = Evidence(task_id, seed, "done", desk.trace, told, task.records, desk.session.state)
    return evidence, judge(evidence, PACK.criteria(task), SCORERS)
