"""The forms in which a program's request can be put to the run's model, the most faithful first."""

import functools
from dataclasses import dataclass
from typing import Any, Protocol

from inspect_ai.model import GenerateConfig, Model, ModelOutput

from orchestrator._episode.stops import Ending, Stop
from orchestrator._redaction.masking import Masker

from .. import compat
from ..models.calls import unheard_ending
from ..models.verbatim import sent_as
from .apis import Api
from .connections import HttpReply
from .outline import Outline, outline_of, outline_of_messages
from .passing import PassedRequest
from .provider import Provider
from .sent_messages import SentMessages
from .translation import Translation, error_body, events, translate

_ESSENTIAL = {"stop_seqs", "parallel_tool_calls", "response_schema"}
_REASONING = {"reasoning_effort", "reasoning_tokens", "effort"}

StoredReplies = dict[str, list[Any] | None]
"""The replies that a request may go on from, each with its conversation unless the provider has it."""


@dataclass
class ModelRequest:
    """A program's request to a model, once screened."""

    api: Api
    body: dict[str, Any]
    headers: dict[str, str]
    query: str
    is_streamed: bool
    reply: HttpReply
    was_edited: bool
    stored: StoredReplies

    @functools.cached_property
    def whole_body(self) -> dict[str, Any]:
        """With the conversation that the program left to the provider, where we hold it instead."""
        earlier = self.stored.get(str(self.body.get("previous_response_id")))
        if earlier is None:
            return self.body
        return {**self.body, "previous_response_id": None, "input": earlier + _items(self.body)}

    @functools.cached_property
    def translation(self) -> Translation:
        return translate(self.api, self.whole_body)

    @functools.cached_property
    def outline(self) -> Outline:
        if self.api is Api.GOOGLE:
            return outline_of_messages(self.translation.messages, bool(self.translation.tools))
        return outline_of(self.api, self.body)

    def refuse(self, status: int, message: str, *, context_overflow: bool = False) -> None:
        message = Masker().text(message)  # A provider's error may quote the key.
        body = error_body(self.api, status, message, context_overflow=context_overflow)
        self.reply.send_json(status, body)


class Form(Protocol):
    """One way to ask, and to hand the outcome to the program."""

    removed: list[str]

    async def generate(self) -> ModelOutput: ...

    def deliver(self, output: ModelOutput) -> str | None:
        """Returns the id by which a later request may go on from this reply."""

    def deliver_refusal(self, ending: Ending) -> None: ...


class AsWritten:
    """Passed through."""

    def __init__(self, request: ModelRequest, provider: Provider, sent: SentMessages) -> None:
        self.removed: list[str] = []
        self._request, self._model, self._sent = request, provider.model, sent
        body = provider.body(request.body)
        self._passed = PassedRequest(provider, body, request.headers, request.query, request.reply)

    async def generate(self) -> ModelOutput:
        messages = self._sent.reused_in(self._request.outline.messages())
        with sent_as(self._passed), compat.using(self._sent.history):
            return await self._model.generate(messages)

    def deliver(self, output: ModelOutput) -> str | None:
        self._passed.deliver()
        reply_id: str | None = (output.metadata or {}).get("id")
        if reply_id:
            self._request.stored[reply_id] = None
        return reply_id

    def deliver_refusal(self, ending: Ending) -> None:
        if self._passed.answer:
            self._passed.deliver()
        else:
            self._request.refuse(400, ending.detail)


class Translated:
    """Through Inspect, with the program's own settings but for those `left_out`."""

    def __init__(
        self, request: ModelRequest, model: Model, left_out: frozenset[str], sent: SentMessages
    ) -> None:
        self.left_out = left_out
        self._request, self._model, self._sent = request, model, sent
        self._translation = request.translation
        own = self._translation.config.model_dump(exclude_none=True).keys()
        runs = set(model.config.model_dump(exclude_none=True))
        if runs & _REASONING:
            runs |= _REASONING
        kept = own - runs - left_out
        self.dispensable = frozenset(kept - _ESSENTIAL)
        self.removed = [*self._translation.removed]
        self.removed += [f"the setting {n}, after a refusal" for n in sorted(own & left_out)]
        self._config = GenerateConfig(**{n: getattr(self._translation.config, n) for n in kept})

    async def generate(self) -> ModelOutput:
        asked = self._translation
        messages = self._sent.reused_in(asked.messages)
        with compat.using(self._sent.history):
            return await self._model.generate(
                messages, asked.tools, asked.tool_choice, self._config
            )

    def deliver(self, output: ModelOutput) -> str | None:
        request, ending = self._request, unheard_ending(output)
        if ending and ending.stop is Stop.CONTEXT_LIMIT:
            request.refuse(400, ending.detail, context_overflow=True)
            return None
        body = self._translation.reply(output)
        if request.is_streamed:
            content = events(request.api, body, request.body)
            request.reply.send(200, [("content-type", "text/event-stream")], content)
        else:
            request.reply.send_json(200, body)
        if request.api is not Api.RESPONSES or request.body.get("store") is False:
            return None
        request.stored[body["id"]] = _items(request.whole_body) + body["output"]
        return str(body["id"])

    def deliver_refusal(self, ending: Ending) -> None:
        self._request.refuse(400, ending.detail)


def _items(body: dict[str, Any]) -> list[Any]:
    given = body.get("input") or []
    return given if isinstance(given, list) else [{"role": "user", "content": given}]
