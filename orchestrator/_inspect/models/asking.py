"""One question to a helper's model, with its failures told apart."""

import re
from collections.abc import Callable

from inspect_ai.model import ChatMessageSystem, ChatMessageUser, Model

from orchestrate_scorers.judges.request import CutShort, Declined
from orchestrator._episode.stops import Fault, Handling, Stop

from .calls import STOPS
from .failures import failure_in
from .reasoning import reasoning_of

_ENDS_ON_JSON = re.compile(r"\}[\s`]{0,20}\Z")


async def ask_model(
    model: Model, system: str, message: str, *, who: str, on_reasoning: Callable[[str], None]
) -> str:
    """Raises Declined or CutShort where the text may be the cause, and otherwise a Fault."""
    try:
        output = await model.generate(
            [ChatMessageSystem(content=system), ChatMessageUser(content=message)]
        )
    except Exception as error:
        ending = failure_in(error).ending
        if ending.stop.handling in (Handling.RETRY, Handling.ABORT):
            raise Fault(ending.stop, f"{who}: {ending.detail}") from error
        raise _declined(ending.stop, ending.detail) from error
    if reasoning := reasoning_of(output.message):
        on_reasoning(reasoning)
    if stop := STOPS.get(output.stop_reason):
        raise _declined(stop, f"it met a {stop.replace('_', ' ')}")
    if output.stop_reason == "max_tokens" and not _ENDS_ON_JSON.search(output.completion):
        raise CutShort(output.completion)
    return output.completion


def _declined(stop: Stop, detail: str) -> Declined:
    if stop is Stop.CONTEXT_LIMIT:
        return Declined("too_long", detail)
    if stop is Stop.CONTENT_FILTER:
        return Declined("filtered", detail)
    return Declined("rejected", detail)
