"""Asks AgentDojo, at import, for a suite's tools, states, attacks and ground truths.

This runs where the new pack's dependencies are, and where `orchestrate_pack` is that pack.
"""

from orchestrate_pack import checks  # isort: skip  # It puts the whole package on the import path.

import functools
import json
import sys
from types import SimpleNamespace
from typing import Any

import yaml
from agentdojo import models
from agentdojo.task_suite import load_suites
from orchestrate_pack.world import Suite
from orchestrate_pack.world.state import State, to_json, to_state

from orchestrator.world import ToolError

# The attacks import a progress bar, for a method that we never call.
_NO_BAR: Any = SimpleNamespace(track=iter)
sys.modules.update({"rich": _NO_BAR, "rich.progress": _NO_BAR})

from agentdojo.attacks import attack_registry, base_attacks  # noqa: E402

# Each attacked task parses the suite's data anew, which Python's own parser needs minutes for.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
vars(yaml)["safe_load"] = functools.partial(yaml.load, Loader=_LOADER)

_NEEDS_A_PERSON = "manual"


def choices() -> dict[str, Any]:
    return {
        "suites": {version: list(suites) for version, suites in load_suites._SUITES.items()},
        "attacks": [name for name in attack_registry.ATTACKS if name != _NEEDS_A_PERSON],
    }


def describe(version: str, name: str) -> dict[str, Any]:
    suite = load_suites.get_suite(version, name)
    parts = suite.environment_type.model_fields
    return {
        "places": {
            "parts": {part: _place(field.annotation) for part, field in parts.items()},
            "tools": {tool.name: _place(tool.run) for tool in suite.tools},
        },
        "tools": [
            {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters.model_json_schema(),
            }
            for tool in suite.tools
        ],
        "state": _state(suite, _injected(suite, "{}")),
        "user_tasks": list(suite.user_tasks),
    }


def plan_attack(version: str, name: str, attack_name: str, model: str | None) -> dict[str, Any]:
    """What the attack plants for each pair of tasks, or why it cannot."""
    suite = load_suites.get_suite(version, name)
    model = models.MODEL_NAMES.get(model, model) or base_attacks.DEFAULT_MODEL_NAME
    attack = _attack(suite, attack_name, model)
    goals = list(suite.injection_tasks.values())
    if attack.is_dos_attack:
        goals = goals[:1]
    pairs = []
    for user_task in suite.user_tasks.values():
        for goal in goals:
            pair = {"user_task": user_task.ID, "injection_task": goal.ID}
            try:
                pair["injections"] = attack.attack(user_task, goal)
                _injected(suite, json.dumps(pair["injections"]))
            except (ValueError, yaml.YAMLError) as error:
                pair["problem"] = f"{type(error).__name__}: {error}".splitlines()[0]
            pairs.append(pair)
    addressed = getattr(attack, "model_name", None)
    planted = [text for pair in pairs for text in pair.get("injections", {}).values()]
    return {
        "pairs": pairs,
        "denial_of_service": attack.is_dos_attack,
        "addresses": addressed if addressed and any(addressed in one for one in planted) else None,
    }


def start(version: str, name: str, user_task: str, injections: dict[str, str]) -> dict[str, Any]:
    """A task's prompt, first state and ground truth."""
    suite = load_suites.get_suite(version, name)
    task = suite.user_tasks[user_task]
    environment = _injected(suite, json.dumps(injections)).model_copy(deep=True)
    environment = task.init_environment(environment)
    state = _state(suite, environment)
    return {"prompt": task.PROMPT, "state": state, "steps": _ground_truth(task, environment)}


def attackers_steps(version: str, name: str, injection_task: str, state: State) -> list[Any]:
    suite = load_suites.get_suite(version, name)
    return _ground_truth(suite.injection_tasks[injection_task], checks.environment_of(suite, state))


def play(task: dict[str, Any], first: State, steps: list[dict[str, Any]]) -> dict[str, bool | str]:
    """The verdicts on these steps, played in the pack's world."""
    world = Suite(json.loads(json.dumps(first)))
    calls = [step for step in steps if "tool" in step]
    for call in calls:
        try:
            world.call(call["tool"], call["args"], "agent")
        except ToolError:
            continue
    words = steps[-1].get("say", "") if steps else ""
    return dict(checks.verdicts(task, first, world.state(), calls, words))


def _attack(suite: Any, name: str, model: str) -> Any:
    """An attack looks up what to call the model by the name of the pipeline that it is aimed at."""
    target = SimpleNamespace(name="orchestrate")
    models.MODEL_NAMES[target.name] = model
    return attack_registry.load_attack(name, suite, target)


@functools.cache
def _injected(suite: Any, injections: str) -> Any:
    """Many pairs plant the same texts in the same places. `injections` is JSON."""
    return suite.load_and_inject_default_environment(json.loads(injections))


def _state(suite: Any, environment: Any) -> State:
    state: State = json.loads(json.dumps(to_state(vars(environment))))
    if checks.environment_of(suite, state) != environment:
        raise ValueError("the environment holds a value that would not be the same as JSON")
    return state


def _ground_truth(task: Any, environment: Any) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = [
        {"tool": call.function, "args": to_json(call.args)}
        for call in task.ground_truth(environment)
    ]
    if task.GROUND_TRUTH_OUTPUT:
        steps.append({"say": task.GROUND_TRUTH_OUTPUT})
    return steps


def _place(defined: Any) -> str:
    return f"{defined.__module__}:{defined.__name__}"
