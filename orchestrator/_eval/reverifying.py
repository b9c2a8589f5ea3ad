"""Whether what a run's hidden tests saw still stands, and whether they can be run again."""

from typing import Any

from orchestrate_scorers.evidence import Evidence
from orchestrator._episode.results import Result
from orchestrator._errors import InputError
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sections import reward_of, tests_of
from orchestrator._packs.pack import Pack

NEEDS_THE_CONTAINER = "needs the agent's container, which a run does not keep"


def require_verifiable(pack: Pack, tasks: list[Task]) -> None:
    if scripted := next(filter(reward_of, tasks), None):
        raise InputError(
            f"--verify: the `reward` script of {scripted.id} {NEEDS_THE_CONTAINER}. "
            "Drop --verify, or run `orchestrate eval` again."
        )
    if not any(map(tests_of, tasks)):
        raise InputError(f"--verify: {pack.name} has no hidden tests. Drop it.")


def has_new_checks(before: Task, after: Task) -> bool:
    """Whether the later task has a hidden test that the earlier never ran."""
    ran = _commands(before)
    return any(command not in ran for command in _commands(after))


def was_never_verified(result: Result, task: Task, evidence: Evidence) -> bool:
    """A fault of ours came between the freeze and the tests."""
    due = bool(reward_of(task) or (tests_of(task) and evidence.last_files is not None))
    return due and result.status != "scored" and not evidence.observations


def _commands(task: Task) -> list[dict[str, Any]]:
    """Each check, without what it expects."""
    if not (tests := tests_of(task)):
        return []
    setting = tests.model_dump(exclude={"checks"})
    return [
        setting | c.model_dump(include={"name", "run", "stdin", "python"}) for c in tests.checks
    ]
