"""Whether what a run's hidden tests saw still stands, and whether they can be run again."""

from typing import Any

from orchestrate_scorers.checks.hidden_tests import Tests
from orchestrate_scorers.evidence import Evidence
from orchestrator._episode.results import Result
from orchestrator._errors import InputError
from orchestrator._packs import check_groups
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


def has_new_checks(old: Pack, before: Task, new: Pack, after: Task) -> bool:
    """Whether the later task has a hidden test that the earlier never ran, and that can run now."""
    return _has_new(check_groups.repeatable(old, before), check_groups.repeatable(new, after))


def has_new_service_checks(old: Pack, before: Task, new: Pack, after: Task) -> bool:
    """The same, for a test that needs the services as the agent left them."""
    final = check_groups.on_final_services
    return _has_new(final(old, before), final(new, after))


def was_never_verified(result: Result, pack: Pack, task: Task, evidence: Evidence) -> bool:
    """A fault of ours came between the freeze and the tests."""
    has_tests = check_groups.repeatable(pack, task) and evidence.last_files is not None
    if result.status == "scored" or not (has_tests or reward_of(task)):
        return False
    final = check_groups.names_in(check_groups.on_final_services(pack, task))
    return all(seen.name in final for seen in evidence.observations)


def _has_new(before: Tests | None, after: Tests | None) -> bool:
    ran = _commands(before)
    return any(command not in ran for command in _commands(after))


def _commands(tests: Tests | None) -> list[dict[str, Any]]:
    """Each check, without what it expects."""
    if not tests:
        return []
    setting = tests.model_dump(exclude={"checks"})
    return [
        setting | c.model_dump(include={"name", "run", "stdin", "python"}) for c in tests.checks
    ]
