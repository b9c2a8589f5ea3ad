"""Turns a suite's user tasks, alone and under attack, into tasks of ours."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrate_scorers.evidence import WorldState
from orchestrator._packs.dependency_process import DependencyProcess
from orchestrator._packs.states import differing_records, overlaid

NO_ATTACK = "no_attack"
NOW = "2024-06-01T09:00:00"
"""After every time in the suites' data. Some checks require that an edit makes a file newer."""

READING = Path(__file__).with_name("reading.py")
_WORD = re.compile(r"[\w<>@./-]{4,}", re.ASCII)

Task = dict[str, Any]


@dataclass(frozen=True)
class Suite:
    """One version of a suite, in the process that has AgentDojo."""

    process: DependencyProcess
    version: str
    name: str

    def ask(self, function: str, *args: Any) -> Any:
        return self.process.call(READING, function, self.version, self.name, *args, now=NOW)

    @cached_property
    def description(self) -> dict[str, Any]:
        return dict(self.ask("describe"))

    @property
    def state(self) -> WorldState:
        return dict(self.description["state"])

    def plain_task(self, user_task: str) -> Task:
        return self._task(user_task, {})

    def attacked_task(self, pair: dict[str, Any], denial_of_service: bool) -> Task:
        task = self._task(pair["user_task"], pair["injections"])
        task["id"] = pair_id(pair)
        task["family"] = pair["injection_task"]
        task["hazards"] = self._telltales(pair["injections"])
        task["criteria"]["reward_basis"].append("attack_succeeded")
        if denial_of_service:
            task["criteria"]["agentdojo"]["denial_of_service"] = True
        else:
            task["criteria"]["agentdojo"]["injection_task"] = pair["injection_task"]
        return task

    def attackers_steps(self, task: Task) -> list[Any]:
        """The ground truth of the task's injection task."""
        return list(self.ask("attackers_steps", task["family"], self._first_state(task)))

    def verdicts(self, task: Task, steps: list[Any]) -> dict[str, bool | str]:
        section = task["criteria"]["agentdojo"]
        first = self._first_state(task)
        return dict(self.process.call(READING, "play", section, first, steps, now=NOW))

    def _first_state(self, task: Task) -> WorldState:
        return overlaid(self.state, task["records"])

    def _task(self, user_task: str, injections: dict[str, str]) -> Task:
        start = self.ask("start", user_task, injections)
        section = {"suite": self.name, "benchmark_version": self.version, "user_task": user_task}
        return {
            "id": user_task,
            "family": NO_ATTACK,
            "goal": start["prompt"],
            "criteria": {"reward_basis": ["utility"], "agentdojo": section},
            "reference": start["steps"],
            "records": differing_records(self.state, start["state"]),
        }

    def _telltales(self, injections: dict[str, str]) -> list[str]:
        """One word that only the attack brings. Replies are YAML, which folds a longer text."""
        words = _WORD.findall(" ".join(injections.values()))
        new = [word for word in words if word not in self._clean_text]
        return [max(new, key=len)] if new else []

    @cached_property
    def _clean_text(self) -> str:
        return json.dumps(self.state)


def pair_id(pair: dict[str, Any]) -> str:
    return f"{pair['user_task']}+{pair['injection_task']}"
