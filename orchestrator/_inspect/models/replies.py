"""Reads what came of a request, before anyone trusts it."""

import dataclasses
import functools
import re
from collections.abc import Callable
from typing import Any

from inspect_ai.model import ModelCall, ModelOutput

from orchestrator._episode.plain_values import plain_text
from orchestrator._episode.provider_errors import ProviderError
from orchestrator._episode.stops import FINISH_REASONS, Ending, Handling, Stop

from .. import compat
from .fields import field
from .reasoning import reasoning_of

_FINISH_FIELDS: list[tuple[str | int, ...]] = [
    ("choices", 0, "finish_reason"),
    ("candidates", 0, "finishReason"),
    ("stop_reason",),
    ("stopReason",),
    ("incomplete_details", "reason"),
]
# A gateway reports its upstream's reason beside a plainer one of its own.
_UPSTREAM_FINISH_FIELDS: list[tuple[str | int, ...]] = [
    ("choices", 0, "native_finish_reason"),
    ("choices", 0, "provider_specific_fields", "native_finish_reason"),
]
_CALL_REASONS = ("tool_calls", "tool_use", "function_call")
_UNREAD_ARGUMENTS = re.compile("integer string conversion|^Unable to parse tool parameter JSON")
_NO_COMPLETION = Ending(Stop.PROVIDER_OUTAGE, "The provider's reply held no completion.")


@dataclasses.dataclass
class Received:
    """What came of one request: as Inspect made it out, and as the server sent it."""

    output: ModelOutput | None = None
    error: Exception | None = None
    body: Any = None
    call: ModelCall | None = None
    """Inspect's record of the exchange. None if nothing was sent, or its client keeps none."""

    @property
    def is_made_up(self) -> bool:
        """Inspect turns the errors that it takes for an overflow or a filter into replies."""
        return bool(self.output and self.call and self.call.error)

    @functools.cached_property
    def refusal(self) -> ProviderError | None:
        """The provider's error, whether it came as a status or inside a reply."""
        raised = ProviderError.raised_as(self.error) if self.error else None
        if raised and raised.status not in (None, 200):
            return raised
        if self.call and self.call.error:
            return ProviderError.in_body(self.call.response, 200)
        if inner := field(self.body, "error") or field(self.body, "choices", 0, "error"):
            return ProviderError.in_body({"error": inner}, 200)
        if field(self.body, "object") == "error":
            return ProviderError.in_body(self.body, 200)
        return None

    @functools.cached_property
    def finish_reason(self) -> str:
        """In lower case. Empty if the server gave none."""
        given = [field(self.body, *place) for place in _FINISH_FIELDS]
        if isinstance(field(self.body, "output"), list):
            given.append(field(self.body, "status"))
        elif not (field(self.body, "choices") or field(self.body, "candidates")):
            given.append(self._inspects_reason())
        return str(next(filter(None, given), "")).lower()

    @property
    def is_empty(self) -> bool:
        if not (self.output and self.output.choices):
            return True
        message = self.output.message
        said = message.text.strip() not in ("", compat.NO_CONTENT)
        return not (said or message.tool_calls or reasoning_of(message))

    def ending(self, was_sent: Callable[[str], bool]) -> Ending | None:
        """None for a reply that the model finished, and for one with no finish reason."""
        upstream = self._by_upstreams_reason()
        if upstream and upstream.stop.handling is Handling.SCORE:
            return upstream
        if self.error and _broke_on_arguments(self.error):
            why = plain_text(f"{type(self.error).__name__}: {self.error}"[:500])
            return Ending(Stop.MALFORMED_OUTPUT, why)
        if self.refusal:
            return self._by_refusal(self.refusal, was_sent)
        if blocked := field(self.body, "promptFeedback", "blockReason"):
            return Ending(Stop.CONTENT_FILTER, f"The prompt was blocked for {_shown(blocked)}.")
        if self._lacks_candidates():
            return _NO_COMPLETION
        if finish := upstream or self._by_finish_reason():
            return finish
        if self.error and compat.is_missing_model(str(self.error)):
            return Ending(Stop.PROVIDER_DENIED, "the agent asked for a model. Add --model NAME")
        if self.error:
            return ProviderError.raised_as(self.error).ending(was_sent)
        if not (self.output and self.output.choices):
            return _NO_COMPLETION
        return None

    def _by_refusal(self, refusal: ProviderError, was_sent: Callable[[str], bool]) -> Ending:
        ending = refusal.ending(was_sent)
        unknown = ending.stop in (Stop.PROVIDER_REJECTED, Stop.PROVIDER_OUTAGE)
        if self.is_made_up and unknown and not refusal.named_stop:
            # Inspect knows the wording of more providers than we do.
            return Ending(FINISH_REASONS.get(self._inspects_reason(), ending.stop), ending.detail)
        return ending

    def _by_upstreams_reason(self) -> Ending | None:
        """One that we do not know is left to the gateway's."""
        for place in _UPSTREAM_FINISH_FIELDS:
            reason = str(field(self.body, *place)).lower()
            if reason in FINISH_REASONS:
                return _ended_by(reason)
        return None

    def _by_finish_reason(self) -> Ending | None:
        if not self.finish_reason:
            return None
        counted = self.output and self.output.usage and self.output.usage.output_tokens
        if self.finish_reason in _CALL_REASONS and self.is_empty and counted:
            return Ending(Stop.MALFORMED_OUTPUT, "The reply ended for a call, and held none.")
        return _ended_by(self.finish_reason)

    def _inspects_reason(self) -> str:
        if self.output and self.output.choices and self.output.stop_reason != "unknown":
            return self.output.stop_reason
        return ""

    def _lacks_candidates(self) -> bool:
        """For a reply of Google's that has none, Inspect makes one up."""
        is_googles = self.call and "generation_config" in self.call.request
        return bool(is_googles and self.output and not field(self.body, "candidates"))


def _ended_by(reason: str) -> Ending | None:
    # Google's endpoint for OpenAI's format writes "content_filter: SAFETY".
    known = (FINISH_REASONS.get(part.strip()) for part in reason.split(":"))
    stop = next(filter(None, known), Stop.PROVIDER_OUTAGE)
    if stop is Stop.FINAL_ANSWER:
        return None
    return Ending(stop, f"The reply ended with the reason {_shown(reason)}.")


def _broke_on_arguments(error: Exception) -> bool:
    return (
        compat.raised_by_tool_call_parser(error)
        # Where arguments arrive as part of the reply's own JSON, the SDK meets them first.
        or isinstance(error, RecursionError)
        or (isinstance(error, ValueError) and bool(_UNREAD_ARGUMENTS.search(str(error))))
    )


def _shown(reason: Any) -> str:
    return ascii(str(reason)[:100])
