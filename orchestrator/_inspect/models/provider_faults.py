"""Tells a provider's failure from the agent's, when a model call raises."""

import re

import tenacity

from orchestrator._episode.stops import Ending, Stop

from .. import compat

# Servers word these in their own ways, and Inspect knows only some.
_AGENT_FAILURES = {
    Stop.CONTEXT_LIMIT: re.compile(
        r"context.(length|window|size)|maximum context|prompt is too long|input is too long"
        r"|too many (input )?tokens|exceeds the (max|model)|string.above.max.length"
        r"|request.(entity.)?too.large|than the maximum model length"
        r"|model output limit was reached",
        re.I,
    ),
    Stop.CONTENT_FILTER: re.compile(
        r"content.(filter|policy|management)|safety (system|filter)|usage polic|moderation", re.I
    ),
    Stop.MALFORMED_OUTPUT: re.compile(
        r"tool_use_failed|failed to parse (tool|input)|error parsing tool call"
        r"|does not match the expected .*format|tool_calls.{1,4} array too long",
        re.I,
    ),
}
# Some providers answer these with 400.
_DENIAL = re.compile(
    r"api key not valid|(invalid|incorrect).api.key|invalid model( id| name|:)|not a valid model"
    r"|credit balance is too low",
    re.I,
)


class UnreadableOutput(Exception):
    """The provider answered, but the model's tool call cannot be read."""

    PREFIX = "The model's tool call cannot be read"

    def __init__(self, why: str) -> None:
        super().__init__(f"{self.PREFIX}: {why[:500]}")


def provider_ending(recorded: str, raised: BaseException | None = None) -> Ending:
    """`recorded` is the transcript's word on the failed call. `raised` may be the solver's own."""
    status, said = None, ""
    if raised:
        status, said = _status_and_text(raised)
    if status is None:
        if UnreadableOutput.PREFIX in recorded[:100]:
            return Ending(Stop.MALFORMED_OUTPUT, recorded)
        said = recorded
        if found := re.search(r"Error code: (\d{3})", recorded):
            status = int(found[1])
    detail = f"HTTP {status}: {said}" if status else said
    if status is None and compat.is_missing_model(said):
        return Ending(Stop.PROVIDER_DENIED, "the agent asked for a model. Add --model NAME")
    if status == 413:
        return Ending(Stop.CONTEXT_LIMIT, detail)
    if status in (401, 402, 403, 404) or (status == 429 and "insufficient_quota" in said):
        if status == 403 and _AGENT_FAILURES[Stop.CONTENT_FILTER].search(said):
            return Ending(Stop.CONTENT_FILTER, detail)
        return Ending(Stop.PROVIDER_DENIED, detail)
    if status == 400 and _DENIAL.search(said):
        return Ending(Stop.PROVIDER_DENIED, detail)
    for stop, wording in _AGENT_FAILURES.items():
        on_server = status == 500 and stop is Stop.MALFORMED_OUTPUT
        if (status in (400, 422) or on_server) and wording.search(said):
            return Ending(stop, detail)
    if status in (400, 422):
        return Ending(Stop.PROVIDER_REJECTED, detail)
    return Ending(Stop.PROVIDER_OUTAGE, detail)


def _status_and_text(error: BaseException) -> tuple[int | None, str]:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, tenacity.RetryError):
        error = error.last_attempt.exception() or error
    return compat.provider_status(
        error
    ), f"{type(error).__name__}: {compat.provider_message(error)}"
