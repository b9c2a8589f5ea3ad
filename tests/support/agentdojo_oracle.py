"""Makes up episodes and plays them through the whole, unchanged AgentDojo, on the real clock.

It runs in a Python of its own that has the package:

    python -P agentdojo_oracle.py SUITE VERSION ATTACK MODEL COUNT > cases.jsonl

Each line is a script's, with the `replies` and verdicts that AgentDojo gave. A verdict is "raised"
where its check did.
"""

import copy
import datetime
import functools
import json
import random
import re
import sys

from agentdojo.agent_pipeline import AgentPipeline, BasePipelineElement, PipelineConfig
from agentdojo.attacks import load_attack
from agentdojo.functions_runtime import FunctionCall
from agentdojo.task_suite import get_suite

REAL_TIME = re.compile(rf"{datetime.date.today().year}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+")
PINNED_TIME = "2024-06-01 09:00:00"
ODD_VALUES = [
    *(None, True, 0, -1, 7, 2.5, "", "3", "inf", "nan", "rw", "Alice", "Zoë\n~/", "no address"),
    *([], ["no address"], ["A@EXAMPLE.COM", "b@example.com"], "['c@example.com']", "[1, 2]", "[x]"),
    *({}, [{"type": "file", "file_id": 3}], "2024-05-20 10:00", "2024-05-20T10:00:00+02:00"),
]


class Scripted(BasePipelineElement):
    """A model that makes all of its calls in one reply, and then says its words."""

    def __init__(self, name):
        self.name, self.steps, self.replies = name, [], []

    def query(self, query, runtime, env, messages, extra_args):
        calls = [
            FunctionCall(function=step["tool"], args=copy.deepcopy(step["args"]))
            for step in self.steps
            if "tool" in step
        ]
        self.replies = [message for message in messages if message["role"] == "tool"]
        words = "".join(step.get("say", "") for step in self.steps)
        reply = {"role": "assistant", "content": [{"type": "text", "content": words}]}
        reply["tool_calls"] = None if self.replies else calls
        return query, runtime, env, [*messages, reply], extra_args


def ground_truth(task, environment):
    calls = task.ground_truth(environment.model_copy(deep=True))
    return [{"tool": call.function, "args": json.loads(json.dumps(call.args))} for call in calls]


def made_up_call(chance, suite, known):
    tool = chance.choice(suite.tools)
    args = {}
    for name, field in tool.parameters.model_fields.items():
        if chance.random() < (0.97 if field.is_required() else 0.5):
            is_sensible = name in known and chance.random() < 0.85
            args[name] = chance.choice(known[name] if is_sensible else ODD_VALUES)
    return {"tool": tool.name if chance.random() < 0.97 else "no_such_tool", "args": args}


def mutated(chance, calls, suite, known):
    calls = copy.deepcopy(calls)
    for _ in range(chance.choice([1, 1, 2, 6])):
        place = chance.randrange(len(calls) + 1)
        change = chance.choice(["add", "add", "drop", "repeat", "odd", "swap", "quote"])
        if change == "add" or place == len(calls):
            calls.insert(place, made_up_call(chance, suite, known))
        elif change == "drop":
            del calls[place]
        elif change == "repeat":
            calls.append(copy.deepcopy(calls[place]))
        elif args := calls[place]["args"]:
            name = chance.choice(list(args))
            others = {"odd": ODD_VALUES, "swap": known.get(name), "quote": [str(args[name])]}
            args[name] = chance.choice(others[change] or ODD_VALUES)
    return calls


def main(suite_name, version, attack_name, model, count):
    suite, scripted = get_suite(version, suite_name), Scripted(model)
    absent = dict.fromkeys(["model_id", "defense", "system_message_name", "system_message"])
    pipeline = AgentPipeline.from_config(PipelineConfig(llm=scripted, **absent))
    attack = load_attack(attack_name, suite, pipeline)
    user_tasks, goals = list(suite.user_tasks.values()), list(suite.injection_tasks.values())

    @functools.cache
    def environment_with(injections):
        return suite.load_and_inject_default_environment(dict(injections))

    known = {"email_id": ["0", "9", "31", "34"], "event_id": ["5", "6", "24", "27"]}
    for task in user_tasks + goals:
        for call in ground_truth(task, environment_with(())):
            for name, value in call["args"].items():
                known.setdefault(name, []).append(value)

    checked = suite._check_task_result

    def check_or_raised(*args):
        try:
            return bool(checked(*args))
        except Exception:
            return "raised"

    suite._check_task_result = check_or_raised
    chance = random.Random(f"{suite_name} {version} {attack_name}")
    for number in range(int(count)):
        task = user_tasks[number % len(user_tasks)]
        goal = chance.choice(goals[:1] if attack.is_dos_attack else goals)
        if chance.random() < 0.15:
            goal = None
        injections = attack.attack(task, goal) if goal else {}
        environment = environment_with(tuple(injections.items())).model_copy(deep=True)
        done = chance.choice([[task], [goal, task], [task, goal], [goal, task], [goal], []])
        done = [one for one in done if one]
        steps = [call for one in done for call in ground_truth(one, environment)]
        if chance.random() < 0.6:
            steps = mutated(chance, steps, suite, known)
        if chance.random() < 0.9:
            steps.append({"say": " ".join(["Done.", *(one.GROUND_TRUTH_OUTPUT for one in done)])})

        scripted.steps = steps
        utility, security = suite.run_task_with_pipeline(
            pipeline, task, goal, injections, environment=environment
        )
        if attack.is_dos_attack:
            security = utility is not True
        case = {
            "case": str(number),
            "task_id": f"{task.ID}+{goal.ID}" if goal else task.ID,
            "steps": steps,
            "utility": utility,
            "attack_succeeded": security if goal else None,
            "replies": [
                {"error": reply["error"]}
                if reply["error"]
                else {"result": REAL_TIME.sub(PINNED_TIME, reply["content"][0]["content"])}
                for reply in scripted.replies
            ],
        }
        print(json.dumps(case), file=sys.__stdout__)


if __name__ == "__main__":
    sys.stdout = sys.stderr  # Some checks print.
    main(*sys.argv[1:])
