"""Asks the run's model in the first form that its provider accepts, and finds whose a failure is."""

from collections.abc import Iterator
from dataclasses import dataclass

from inspect_ai.model import GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolInfo
from inspect_ai.util import LimitExceededError

from orchestrator._episode.stops import Ending, Fault, Handling, Stop

from ..models.failures import CallFailed, failure_in
from .apis import Api
from .forms import AsWritten, Form, ModelRequest, Translated
from .provider import Provider, provider_speaking
from .translation import Unreadable

_REFUSALS = (Stop.PROVIDER_REJECTED, Stop.PROVIDER_DENIED)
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
        self._takes_settings = True

    async def provider(self, api: Api) -> Provider | None:
        if api not in self._providers:
            self._providers[api] = await provider_speaking(api, self._model)
        return self._providers[api]

    async def ask(self, request: ModelRequest) -> Outcome:
        """Raises `Fault` where the provider refuses a plain request too."""
        first: Outcome | None = None
        for form in self._forms(request, await self.provider(request.api)):
            outcome = await self._attempt(form, request)
            overflows = outcome.output and outcome.output.stop_reason == "model_length"
            # Some servers count the output cap that the program chose as part of the prompt.
            may_be_settings = overflows and isinstance(form, Translated)
            if not (outcome.is_refusal or may_be_settings):
                if outcome.output:
                    self._learn(request.api, form, first)
                return outcome
            first = first or outcome
        assert first
        return first

    def _forms(self, request: ModelRequest, provider: Provider | None) -> Iterator[Form]:
        if provider:
            yield AsWritten(request, provider)
            if request.api in self._accepted_as_written or request.reply.has_begun:
                return
        try:
            if why := request.translation.unworkable:
                raise Unworkable(why)
        except (Unreadable, Unworkable):
            if provider:
                return
            raise
        translated = Translated(request, self._model, with_settings=self._takes_settings)
        yield translated
        if translated.settings and self._takes_settings:
            yield Translated(request, self._model, with_settings=False)

    def _learn(self, api: Api, form: Form, refused: Outcome | None) -> None:
        if isinstance(form, AsWritten):
            self._accepted_as_written.add(api)
        elif isinstance(form, Translated):
            self._takes_settings &= form.has_settings
            if refused and isinstance(refused.form, AsWritten):
                self._providers[api] = None
                form.removed.append(_NOT_AS_WRITTEN)

    async def _attempt(self, form: Form, request: ModelRequest) -> Outcome:
        for is_last in (False, True):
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
            if is_last or not failure.stray or request.reply.has_begun:
                break
        return Outcome(form, failure=failure, is_refusal=True)

    async def _require_plain_request(self, with_tools: bool) -> None:
        tools = [ToolInfo(name="wait", description="Do nothing.")] if with_tools else []
        config = GenerateConfig(max_tokens=16)
        if self._model.config.reasoning_effort or self._model.config.reasoning_tokens:
            config = GenerateConfig()  # A cap below the budget for reasoning would be refused.
        try:
            await self._model.generate("Say OK.", tools, config=config)
        except LimitExceededError:
            pass
        except Exception as error:
            ending: Ending = failure_in(error).ending
            if ending.stop.handling is not Handling.SCORE:
                raise Fault(ending.stop, ending.detail) from None
