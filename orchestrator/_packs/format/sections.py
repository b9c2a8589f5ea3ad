"""The sections of a task's criteria that ask for work in a container, not only for a score."""

from typing import Any

from orchestrate_scorers.checks.hidden_tests import Tests, hidden_tests
from orchestrate_scorers.checks.reward import Reward, script_reward
from orchestrate_scorers.score import Scorer

from .pack_file import Task


def tests_of(task: Task) -> Tests | None:
    section = _read_by(hidden_tests, task)
    return Tests.model_validate(section) if section else None


def reward_of(task: Task) -> Reward | None:
    section = _read_by(script_reward, task)
    return None if section is None else Reward.model_validate(section)


def _read_by(scorer: Scorer, task: Task) -> Any:
    return (task.criteria.model_extra or {}).get(str(scorer.reads))
