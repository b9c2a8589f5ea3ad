"""The parts of τ²'s verdicts that need its code. They run on the host, on a state and not on calls,
so that no tool is ever given an agent's arguments outside the container."""

import contextlib
import functools
import importlib
from typing import Any

from .forks import in_a_fork
from .world import loading
from .world.backend import Backend
from .world.values import State


def settled(state: State) -> Any:
    """What the `sync_tools` that ends τ²'s replay changes, and τ²'s hashes after it."""

    def work() -> dict[str, Any]:
        backend = _synced(state)
        return {"changes": backend.exact_changes(), "hashes": hashes(backend.environment)}

    prepare_forks()
    return in_a_fork(work)


def assertions(state: State, wanted: list[dict[str, Any]]) -> Any:
    """For each, whether it holds, or else the text of what it raised."""

    def work() -> list[bool | str]:
        environment = _synced(state).environment
        return [_holds(environment, assertion) for assertion in wanted]

    prepare_forks()
    return in_a_fork(work)


@functools.cache
def prepare_forks() -> None:
    """Do once what each fork would otherwise do."""
    loading.load_ahead()
    tasks = importlib.import_module("tau2.data_model.tasks")
    messages = importlib.import_module("tau2.data_model.message")
    for model in (tasks.InitialState, tasks.EnvAssertion, messages.ToolCall, messages.ToolMessage):
        model.model_rebuild()


def hashes(environment: Any) -> list[str | None] | None:
    """Only of a domain that hashes in its own way. For any other, the records say the same."""
    if not loading.SETTINGS["own_hash"]:
        return None
    return [environment.get_db_hash(), environment.get_user_db_hash()]


def _synced(state: State) -> Backend:
    backend = Backend.in_state(state, is_first=False)
    # An agent can leave a state that cannot be synced. It is then judged as it stands.
    with contextlib.suppress(Exception):
        backend.environment.sync_tools()
    return backend


def _holds(environment: Any, assertion: dict[str, Any]) -> bool | str:
    parsed = importlib.import_module("tau2.data_model.tasks").EnvAssertion(**assertion)
    try:
        return bool(environment.run_env_assertion(parsed, raise_assertion_error=False))
    except Exception as error:  # such as for a record that the agent never made
        return f"{type(error).__name__}: {error}"
