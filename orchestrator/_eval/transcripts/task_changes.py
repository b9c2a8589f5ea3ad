"""How a task in a result file differs from the imported task of the same id."""

from typing import Any

from orchestrator._packs.format.pack_file import Task

from .result_file import Criteria, Scenario, SourceTask

GOLD_ACTIONS, CHECKS, SCENARIO = "gold actions", "other checks", "scenario"
SCORE_OF_BASIS = {
    "DB": "db_match",
    "COMMUNICATE": "communicate_met",
    "ENV_ASSERTION": "env_assertions_met",
    "ACTION": "actions_met",
    "NL_ASSERTION": "assertions_met",
}
"""The score that an import gives each name in τ²'s reward_basis."""


def changes(was: SourceTask, now: Task) -> list[str]:
    criteria = was.evaluation_criteria
    gold = [(step.tool, step.args) for step in now.reference if step.tool]
    told = _lines(now.user.instructions if now.user else "")
    if was.initial_state.message_history:  # An import tells it after the scenario.
        told = told[: len(_lines(_told(was.user_scenario)))]
    same = {
        GOLD_ACTIONS: gold == [(call.name, call.arguments) for call in criteria.actions],
        CHECKS: _same_checks(criteria, now.criteria.model_dump()),
        SCENARIO: told == _lines(_told(was.user_scenario)),
    }
    return [part for part, is_same in same.items() if not is_same]


def _same_checks(was: Criteria, now: dict[str, Any]) -> bool:
    """Only those that decide the pass."""
    basis = {SCORE_OF_BASIS.get(name, name) for name in was.reward_basis}
    sections = {
        "communicate_met": (was.communicate_info, now.get("communicate_info") or []),
        "assertions_met": (was.nl_assertions, now.get("assertions") or []),
        "env_assertions_met": (
            _assertions(was.env_assertions),
            _assertions(now.get("env_assertions") or []),
        ),
    }
    basis_now = set(now["reward_basis"]) - {"within_limits"}
    for score, (old, new) in sections.items():
        # An empty list is met, whether or not it decides.
        if (old if score in basis else []) != (new if score in basis_now else []):
            return False
    return basis - sections.keys() == basis_now - sections.keys()


def _assertions(given: list[dict[str, Any]]) -> list[tuple[Any, ...]]:
    return [
        (one.get("func_name"), one.get("arguments"), one.get("assert_value") is not False)
        for one in given
    ]


def _told(scenario: Scenario) -> str:
    given = scenario.instructions
    if not isinstance(given, str):
        parts = ("reason_for_call", "known_info", "unknown_info", "task_instructions")
        given = "\n".join(given.get(part) or "" for part in parts)
    return f"{scenario.persona}\n{given}"


def _lines(text: str) -> list[str]:
    """Without the headings and indents that an import gives the scenario's parts."""
    lines = (line.strip() for line in text.splitlines())
    return [one for one in lines if one and not one.endswith(":") and not one.startswith("Domain:")]
