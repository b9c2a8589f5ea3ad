"""Asks the run's model in the first form that its provider accepts, and finds whose a failure is."""

from dataclasses import dataclass

from inspect_ai.model import GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolInfo
from inspect_ai.util import LimitExceededError

from orchestrator._episode.stops import Ending, Fault, Handling, Stop

from ..models.failures import CallFailed, failure_in
from ..models.relayed import current_relayed
from .apis import Api
from .forms import AsWritten, Form, ModelRequest, Translated
from .provider import Provider, provider_speaking
from .sent_messages import SentMessages
from .translation import Unreadable

_REFUSALS = (Stop.PROVIDER_REJECTED, Stop.PROVIDER_DENIED)
_TRIES_AFTER_STRAYS = 4
_NOT_AS_WRITTEN = "the request's own form, which the provider refused, so it was translated"


class Unworkable(Exception):
    """The program could not work with what is left of its request in translation."""


@dataclass(frozen=True)
class Outcome:
    """A reply, or why the provider would give none to this request."""

    form: Form
    output: ModelOutput | None = None
    failure: CallFailed | None = None
    is_refusal: bool = False
    """Whether the provider turned the request down, though it takes a plain one."""


class Asker:
    """Remembers, for one episode, what the provider has accepted."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._providers: dict[Api, Provider | None] = {}
        self._accepted_as_written: set[Api] = set()
        self._left_out: frozenset[str] = frozenset()
        self._sent = SentMessages()

    async def provider(self, api: Api) -> Provider | None:
        if api not in self._providers:
            self._providers[api] = await provider_speaking(api, self._model)
        return self._providers[api]

    async def ask(self, request: ModelRequest) -> Outcome:
        """Raises `Fault` where the provider refuses a plain request too."""
        provider = await self.provider(request.api)
        if not provider:
            return await self._ask_translated(request)
        as_written = await self._attempt(AsWritten(request, provider, self._sent), request)
        if as_written.output:
            self._accepted_as_written.add(request.api)
        is_settled = request.api in self._accepted_as_written or request.reply.has_begun
        if is_settled or not as_written.is_refusal:
            return as_written
        try:
            translated = await self._ask_translated(request)
        except (Unreadable, Unworkable):
            return as_written
        if translated.is_refusal:
            return as_written
        if translated.output:
            self._providers[request.api] = None
            translated.form.removed.append(_NOT_AS_WRITTEN)
        return translated

    async def _ask_translated(self, request: ModelRequest) -> Outcome:
        if why := request.translation.unworkable:
            raise Unworkable(why)
        form = Translated(request, self._model, self._left_out, self._sent)
        outcome = await self._attempt(form, request)
        # The cap goes first: it suits the program's own model, and some servers add it to the prompt.
        for more in (form.dispensable & {"max_tokens"}, form.dispensable - {"max_tokens"}):
            if more and (outcome.is_refusal or (_overflows(outcome) and "max_tokens" in more)):
                form = Translated(request, self._model, form.left_out | more, self._sent)
                outcome = await self._attempt(form, request)
        if outcome.output and not _overflows(outcome):
            self._left_out |= form.left_out
        return outcome

    async def _attempt(self, form: Form, request: ModelRequest) -> Outcome:
        for _ in range(_TRIES_AFTER_STRAYS + 1):
            try:
                return Outcome(form, await form.generate())
            except LimitExceededError:
                raise
            except Exception as error:
                failure = failure_in(error)
                if failure.unsent and isinstance(form, AsWritten):
                    raise (failure.__cause__ or error) from None  # Only our own code ran.
            if not (failure.ending.stop in _REFUSALS or failure.stray or failure.unsent):
                return Outcome(form, failure=failure)
            await self._require_plain_request(request.outline.has_tools)
            # A gateway that had gone is back, so only now does a refusal tell of this request.
            if not failure.stray or request.reply.has_begun:
                break
        return Outcome(form, failure=failure, is_refusal=True)

    async def _require_plain_request(self, with_tools: bool) -> None:
        tools = [ToolInfo(name="wait", description="Do nothing.")] if with_tools else []
        config = GenerateConfig(max_tokens=16)
        if self._model.config.reasoning_effort or self._model.config.reasoning_tokens:
            config = GenerateConfig()  # A cap below the budget for reasoning would be refused.
        relayed = current_relayed.get()
        assert relayed
        relayed.retries_strays = True
        try:
            await self._model.generate("Say OK.", tools, config=config)
        except LimitExceededError:
            pass
        except Exception as error:
            ending: Ending = failure_in(error).ending
            if ending.stop.handling is not Handling.SCORE:
                raise Fault(ending.stop, ending.detail) from None
        finally:
            relayed.retries_strays = False


def _overflows(outcome: Outcome) -> bool:
    return outcome.output is not None and outcome.output.stop_reason == "model_length"
