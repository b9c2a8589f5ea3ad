"""A model call that failed, and how that reaches us through Inspect and a solver."""

import tenacity
from inspect_ai.event import ModelEvent

from orchestrator._episode.provider_errors import ProviderError
from orchestrator._episode.stops import Ending, Stop

from .. import compat

UNSENDABLE = (ValueError, TypeError, LookupError, AttributeError, AssertionError, RuntimeError)
"""What Inspect or a provider's client raises when it cannot put a request into words."""


class CallFailed(Exception):
    """An attempt at a model call gave no reply that can be used. Its cause is the client's error."""

    def __init__(self, ending: Ending, *, unsent: bool = False, stray: bool = False) -> None:
        self.ending = ending
        self.unsent = unsent
        """Whether the client could not even write the request."""
        self.stray = stray
        """Whether it is a refusal, taken for an outage since the server has been answering."""
        self.can_be_repeated = True
        """False where some of the reply has been handed on."""
        self.message = f"{ending.stop}: {ending.detail}"
        """What Inspect records."""
        super().__init__(self.message)


def failure_in(error: BaseException) -> CallFailed:
    """For what `Model.generate` raised."""
    if isinstance(error, tenacity.RetryError):
        error = error.last_attempt.exception() or error
    if isinstance(error, CallFailed):
        return error
    return CallFailed(ProviderError.raised_as(error).ending(), unsent=isinstance(error, UNSENDABLE))


def failed(call: ModelEvent) -> bool:
    """A call that the solver itself cancelled is no failure of the provider's."""
    return bool(call.error) and not compat.was_cancelled(call)


def recorded_ending(call: ModelEvent) -> Ending:
    """Of a call that failed. A solver may have swallowed the error itself."""
    name, _, detail = (call.error or "").partition(": ")
    if name in set(Stop):
        return Ending(Stop(name), detail)  # type: ignore[call-arg]
    return Ending(Stop.PROVIDER_OUTAGE, call.error or "")
