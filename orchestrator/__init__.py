"""Evaluate AI agents in locked-down containers, and score the state they leave."""

TYPE_CHECKING = False  # Importing `typing` would slow every command.
if TYPE_CHECKING:
    from orchestrator._api.causes import why
    from orchestrator._api.driven import Observation, Opening
    from orchestrator._api.environment import Environment
    from orchestrator._api.evaluation import GateError, evaluate, fork
    from orchestrator._errors import EpisodeError, InputError, OrchestrateError
    from orchestrator._inspect.sandbox.config import SandboxConfig

__all__ = [
    "Environment",
    "EpisodeError",
    "GateError",
    "InputError",
    "Observation",
    "Opening",
    "OrchestrateError",
    "SandboxConfig",
    "evaluate",
    "fork",
    "why",
]

_HOMES = {
    "Environment": "_api.environment",
    "EpisodeError": "_errors",
    "GateError": "_api.evaluation",
    "InputError": "_errors",
    "Observation": "_api.driven",
    "Opening": "_api.driven",
    "OrchestrateError": "_errors",
    "SandboxConfig": "_inspect.sandbox.config",
    "evaluate": "_api.evaluation",
    "fork": "_api.evaluation",
    "why": "_api.causes",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        import importlib

        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})


del TYPE_CHECKING
