"""Asks a model's server for one reply, and judges it by what that server has sent before."""

import dataclasses
import re
import time
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageUser,
    GenerateConfig,
    ModelCall,
    ModelOutput,
    StopReason,
)
from inspect_ai.tool import ToolChoice, ToolInfo
from inspect_ai.util import LimitExceededError

from orchestrator._episode.stops import Ending, Handling, Stop
from orchestrator._stalls.deadlines import patient_timeout

from .. import compat
from ..history import converted
from .charges import Charge, all_text_of, estimated_charge, reported_charge
from .fields import field, objects
from .live_events import request_failed
from .reasoning import ends_unopened_reasoning, restore_text, set_reasoning_apart
from .replies import Received
from .sanitize import sanitize_output, sendable
from .signatures import keep_signatures
from .silence import Silence
from .verbatim import Verbatim
from .wire import Exchange, current_exchange

_TRIES_IN_DOUBT = 3
_AS_STOP_REASON: dict[Stop, StopReason] = {
    Stop.CONTEXT_LIMIT: "model_length",
    Stop.CONTENT_FILTER: "content_filter",
    Stop.OUTPUT_LIMIT: "max_tokens",
}
"""The stops that Inspect's solvers expect as a reply, and not as an error."""
_CUT_CALL = "The reply reached the output limit in this call, so the call was not made."
_NO_REASON = Ending(Stop.PROVIDER_OUTAGE, "The reply came with no finish reason.")
_NOTHING = Ending(Stop.PROVIDER_OUTAGE, "The reply was empty, and came with no usage.")


@dataclasses.dataclass(frozen=True)
class Request:
    """One attempt at a model call."""

    messages: list[ChatMessage]
    tools: list[ToolInfo]
    tool_choice: ToolChoice
    config: GenerateConfig
    role: str = "agent"
    is_first: bool = True
    """Whether that role has had no reply yet in its episode."""
    verbatim: Verbatim | None = None

    @property
    def as_sent(self) -> list[ChatMessage]:
        if self.verbatim:
            return [ChatMessageUser(content=self.verbatim.text)]
        return self.messages

    @property
    def can_be_repeated(self) -> bool:
        return self.verbatim is None or self.verbatim.can_be_repeated

    def holds(self, phrase: str) -> bool:
        return any(phrase.lower() in all_text_of(message).lower() for message in self.as_sent)


@dataclasses.dataclass
class Answer:
    """What came of a request: an output that can be trusted, or the reason why there is none."""

    output: ModelOutput | None = None
    failure: Ending | None = None
    charges: list[Charge] = dataclasses.field(default_factory=list)
    call: ModelCall | None = None
    error: Exception | None = None
    """The client's."""
    stray: bool = False


class Server:
    """A model's server, with what it has shown of its ways."""

    def __init__(self, generate: compat.ProviderGenerate, timeout: float | None) -> None:
        self.silence = Silence()
        self._generate = generate
        self._timeout = timeout
        self._has_answered = False
        self._counts_tokens = False
        self._gives_reasons: bool | None = None
        self._template_opens_reasoning: bool | None = None
        """Whether every finished reply so far has closed a tag that it never opened."""

    async def ask(self, request: Request) -> Answer:
        """Where only the server's past could tell what a reply means, and it has none, ask again."""
        wasted: list[Charge] = []
        for _ in range(_TRIES_IN_DOUBT):
            exchange = Exchange(request.messages, self._timeout is not None, request.holds)
            received = await self._send(request, exchange)
            if received.output:
                restore_text(received.output, received.body)
            ending = received.ending(request.holds)
            charge = reported_charge(received.body, received.output)
            self._learn_from(received, ending, charge)
            if not (self._is_in_doubt(received, ending) and request.can_be_repeated):
                break
            wasted += filter(None, [charge])
        else:
            wasted = [one for one in wasted if one is not charge]
            if ending is None:
                self._gives_reasons = bool(self._gives_reasons)
        answer = self._answer(request, received, ending, charge)
        answer.charges[:0] = wasted
        failure = answer.failure
        if failure and failure.stop is Stop.PROVIDER_OUTAGE and not exchange.failure_reported:
            request_failed(failure.detail)
        return answer

    async def _send(self, request: Request, exchange: Exchange) -> Received:
        token = current_exchange.set(exchange)
        sent_at = time.monotonic()
        result: Any = None
        try:
            async with patient_timeout(self._timeout):
                result = await self._result(request, exchange)
            self.silence.heard()
        except TimeoutError:
            assert self._timeout
            self.silence.lost(sent_at, self._timeout)
            lost = TimeoutError(f"no reply came in {self._timeout:g} s (--model-timeout)")
            return Received(error=lost, call=compat.last_exchange())
        finally:
            current_exchange.reset(token)
        result, call = result if isinstance(result, tuple) else (result, compat.last_exchange())
        body = exchange.body
        if body is None and call:
            body = field(call.response, "responses", -1) or call.response
        if isinstance(result, Exception):
            return Received(error=result, body=body, call=call)
        return Received(output=result, body=body, call=call)

    async def _result(self, request: Request, exchange: Exchange) -> Any:
        try:
            if request.verbatim:
                output = await request.verbatim.send(exchange)
                # Without this, Inspect would take the SDK's waits for the model's own time.
                seconds = time.monotonic() - exchange.sent_at
                return output, ModelCall(request={}, response={}, time=seconds)
            return await self._generate(
                input=converted(sendable, request.messages),
                tools=request.tools,
                tool_choice=request.tool_choice,
                config=request.config,
            )
        except LimitExceededError:
            raise
        except Exception as error:
            return error

    def _learn_from(self, received: Received, ending: Ending | None, charge: Charge | None) -> None:
        if received.is_made_up or received.is_empty or _is_fault(ending):
            return
        assert received.output
        self._has_answered = True
        self._counts_tokens |= charge is not None
        is_finished = ending is None and bool(received.finish_reason)
        if is_finished and self._template_opens_reasoning is not False:
            self._template_opens_reasoning = ends_unopened_reasoning(received.output.message)
        if received.finish_reason:
            self._gives_reasons = True

    def _is_in_doubt(self, received: Received, ending: Ending | None) -> bool:
        if ending is None:
            return self._gives_reasons is None and _lacks_reason(received) and not received.is_empty
        return not self._has_answered and _may_be_stray(received, ending)

    def _answer(
        self, request: Request, received: Received, ending: Ending | None, charge: Charge | None
    ) -> Answer:
        answer = Answer(call=received.call, error=received.error)
        answer.charges += filter(None, [charge])
        if ending and self._has_answered and _may_be_stray(received, ending):
            ending, answer.stray = Ending(Stop.PROVIDER_OUTAGE, ending.detail), True
        elif ending and _cap_leaves_no_room(request, ending):
            ending = Ending(Stop.PROVIDER_REJECTED, f"Lower --max-output-tokens. {ending.detail}")
        elif ending is None:
            ending = self._unfinished(received, charge)
        if ending and ending.stop not in _AS_STOP_REASON:
            answer.failure = ending
        elif received.output and received.output.choices and not received.refusal:
            answer.output = self._tidied(request, received, ending)
            charge = charge or estimated_charge(request.as_sent, request.tools, answer.output)
            answer.output.usage, answer.charges = charge.usage, [charge]
        else:
            assert ending
            answer.output = _in_place_of_a_reply(ending)
        return answer

    def _unfinished(self, received: Received, charge: Charge | None) -> Ending | None:
        """A server that never sends a finish reason, or usage, tells nothing by leaving it out."""
        never_counts = self._has_answered and not self._counts_tokens
        if received.is_empty and charge is None and not never_counts:
            return _NOTHING
        is_anthropics = field(received.body, "type") == "message"
        if _lacks_reason(received) and (self._gives_reasons is not False or is_anthropics):
            return _NO_REASON
        return None

    def _tidied(self, request: Request, received: Received, ending: Ending | None) -> ModelOutput:
        output = received.output
        assert output
        if ending:
            output.choices[0].stop_reason = _AS_STOP_REASON[ending.stop]
        for choice in output.choices:
            only_text = all(part.type == "text" for part in choice.message.content_list)
            begins_open = only_text and bool(self._template_opens_reasoning)
            quotes = request.role == "judge"
            set_reasoning_apart(choice.message, begins_open=begins_open, may_quote_tags=quotes)
        output.completion = output.message.text
        if output.stop_reason == "max_tokens" and output.message.tool_calls:
            last = output.message.tool_calls[-1]
            # Arguments that came as text and can be read are whole. Others cannot show that.
            as_text = field(received.body, "choices") or field(received.body, "status")
            if not (as_text and last.arguments):
                last.parse_error = _CUT_CALL
        sanitize_output(output, request.messages)
        keep_signatures(output.message, received.body)
        return output


def _is_fault(ending: Ending | None) -> bool:
    return ending is not None and ending.stop.handling is not Handling.SCORE


def _may_be_stray(received: Received, ending: Ending) -> bool:
    refusal = received.refusal
    return ending.stop is Stop.PROVIDER_DENIED and refusal is not None and refusal.may_be_stray


def _lacks_reason(received: Received) -> bool:
    """Calls that can be read as they were sent show that the reply was not cut."""
    sent = objects(field(received.body, "choices", 0, "message", "tool_calls"))
    calls = received.output.message.tool_calls if received.output else None
    whole_calls = (
        bool(sent)
        and all(field(call, "function", "arguments") not in (None, "") for call in sent)
        and not any(call.parse_error for call in calls or [])
    )
    return received.body is not None and not received.finish_reason and not whole_calls


def _cap_leaves_no_room(request: Request, ending: Ending) -> bool:
    """Servers that add the output cap to the prompt refuse a large cap as an overflow."""
    names_cap = str(request.config.max_tokens) in re.findall(r"\d+", ending.detail)
    return ending.stop is Stop.CONTEXT_LIMIT and request.is_first and names_cap


def _in_place_of_a_reply(ending: Ending) -> ModelOutput:
    text = "" if ending.stop is Stop.OUTPUT_LIMIT else ending.detail
    return ModelOutput.from_content("", text, _AS_STOP_REASON[ending.stop])
