"""Turns one τ² task into one of ours."""

import re
from dataclasses import dataclass
from typing import Any

from orchestrate_scorers.evidence import TraceLine
from orchestrator._eval.transcripts.task_changes import SCORE_OF_BASIS
from orchestrator._files import Place
from orchestrator._packs.states import HashedState, Records, differing_records
from orchestrator._world import patch

from .domain import Domain
from .environment import Environment
from .format import Criteria, Scenario

# within_limits applies τ²'s limits. These are loose enough never to bind before it does.
LIMITS = {"steps": 200, "turns": 100, "tokens": 50_000_000, "seconds": 7200}
ROLE = """\
You serve a company's customers. Help this customer as far as the policy below allows.
In each turn, either write to the customer or call a tool, not both.
"""


@dataclass(frozen=True)
class Converted:
    """One of our tasks, with the trace of its gold actions and the records that they changed."""

    task: dict[str, Any]
    gold: list[TraceLine]
    changed: Records
    gold_fails: bool


@dataclass(frozen=True)
class Converter:
    """Converts a domain's tasks by playing their gold actions in the world."""

    domain: Domain
    world: Environment
    shared: HashedState
    trusted_signatures: bool
    """The tools are known to take the arguments that τ²'s do."""

    def convert(self, index: int) -> Converted:
        source = self.domain.tasks[index]
        first = self._first_state(index)
        gold = self._gold(index, first)
        last = patch.applied(first.collections, [change for line in gold for change in line.diff])
        changed = differing_records(first.collections, last)
        criteria, scenario = source.evaluation_criteria, source.user_scenario
        if not (instructions := _instructions(scenario)):
            raise self.domain.document.error((index, "user_scenario"), "is empty. Fill it in.")
        reference: list[dict[str, Any]] = [
            {"tool": line.tool, "args": line.args, "actor": line.actor}
            for line in gold
            if line.error_kind != "bad_arguments"
        ]
        if criteria.communicate_info:
            reference.append({"say": "; ".join(criteria.communicate_info) + "."})
        task = {
            "id": source.id,
            "goal": getattr(scenario.instructions, "reason_for_call", "") or instructions,
            "user": {"instructions": instructions},
            "records": differing_records(self.shared.collections, first.collections),
            "criteria": criteria_of(criteria, changed),
            "reference": reference,
        }
        return Converted(task, gold, changed, any(line.error for line in gold))

    def _first_state(self, index: int) -> HashedState:
        initial = self.domain.tasks[index].initial_state
        place: Place = ("initialization_data",)
        try:
            patched = self.domain.patched(initial.initialization_data)
            state = self.shared.with_records(differing_records(self.shared.collections, patched))
            for number, call in enumerate(initial.initialization_actions):
                place = ("initialization_actions", number)
                state = self.world.set_up(state, call)
        except ValueError as problem:
            place = (index, "initial_state", *place)
            raise self.domain.document.error(place, str(problem)) from None
        return state

    def _gold(self, index: int, first: HashedState) -> list[TraceLine]:
        """τ² ignores a gold action that fails. A faulty world must not hide behind that."""
        source = self.domain.tasks[index]
        actions = source.evaluation_criteria.actions or []
        gold, again = (self.world.play(source.id, first, actions, seed) for seed in (0, 1))
        for number, (line, other) in enumerate(zip(gold, again, strict=True)):
            if line.crash:
                problem = f"crashed with {line.crash}. Fix the tool, or raise ToolError to refuse."
            elif line.error_kind == "bad_arguments" and not self.trusted_signatures:
                problem = f"cannot take these arguments. {line.error}"
            elif line.diff != other.diff:
                problem = (
                    "writes something else at each seed, so no database can be expected. "
                    "Make it without new_id(), random or a clock."
                )
            else:
                continue
            place = (index, "evaluation_criteria", "actions", number)
            raise self.domain.document.error(place, f"{line.tool} {problem}")
        return gold


def pack_name(domain: str) -> str:
    return "tau2-" + re.sub(r"[^A-Za-z0-9._-]+", "-", domain)[:59]


def criteria_of(source: Criteria, changed: Records) -> dict[str, Any]:
    basis = source.reward_basis
    database: dict[str, Any] = {"changed": changed}
    if source.actions is None and source.env_assertions is None:
        database = {"compared": False}
    criteria: dict[str, Any] = {
        "reward_basis": [*dict.fromkeys(SCORE_OF_BASIS[name] for name in basis), "within_limits"],
        "database": database,
        "communicate_info": source.communicate_info,
    }
    if source.nl_assertions:
        criteria["assertions"] = source.nl_assertions
    if source.env_assertions or "ENV_ASSERTION" in basis:
        criteria["env_assertions"] = [
            assertion.model_dump(exclude={"env_type"}) for assertion in source.env_assertions or []
        ]
    if "ACTION" in basis:
        criteria["gold_actions"] = [
            action.model_dump(exclude={"requestor"}) for action in source.actions or []
        ]
    return criteria


def _instructions(scenario: Scenario) -> str:
    parts = {"Who you are": scenario.persona}
    given = scenario.instructions
    if isinstance(given, str):
        parts["Your situation"] = given
    else:
        parts |= {
            "Why you are calling": given.reason_for_call,
            "What you know": given.known_info,
            "What you do not know": given.unknown_info,
            "How to go about it": given.task_instructions,
        }
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text.strip())
