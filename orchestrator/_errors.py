"""The failures that reach a user as a message and an exit code, never as a traceback."""

import difflib
from collections.abc import Iterable


class OrchestrateError(Exception):
    """A failure that is told as a message, with the code that a command exits with."""

    exit_code = 3


class InputError(OrchestrateError):
    """Bad usage or input. Nothing ran."""

    exit_code = 2


class EngineError(OrchestrateError):
    """The container engine is missing, or refused or failed a request."""


class EngineRefusal(EngineError):
    """The engine is well, and answered a request with an error."""


class LimitIgnored(OrchestrateError):
    """A container did not get a limit, or the runtime, that the engine was asked for."""


class EpisodeError(OrchestrateError):
    """A fault that is not the agent's left an episode with no score."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The fix for a name that matches nothing."""
    names = sorted(known)
    if close := difflib.get_close_matches(wrong, names, n=1):
        return f"Did you mean '{close[0]}'?"
    if not names:
        return "There are none to choose from."
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"Choose from: {', '.join(names[:12])}{more}."
