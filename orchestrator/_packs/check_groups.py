"""Which of a task's hidden tests see the services that the agent left, and which do not."""

from orchestrate_scorers.checks.hidden_tests import Tests

from .contents import PackContents
from .format.pack_file import Task
from .format.sections import tests_of


def on_final_services(pack: PackContents, task: Task) -> Tests | None:
    """Those that can run only while the episode's own services live."""
    return _group(pack, task, final=True)


def repeatable(pack: PackContents, task: Task) -> Tests | None:
    """Those that need only the captured files, and so can run again at any time."""
    return _group(pack, task, final=False)


def _group(pack: PackContents, task: Task, *, final: bool) -> Tests | None:
    if not (tests := tests_of(task)):
        return None
    has_services = bool(pack.sandbox(task).services)
    checks = [c for c in tests.checks if final == (has_services and not c.fresh_services)]
    return tests.model_copy(update={"checks": checks}) if checks else None


def names_in(tests: Tests | None) -> set[str]:
    return {check.name for check in tests.checks} if tests else set()
