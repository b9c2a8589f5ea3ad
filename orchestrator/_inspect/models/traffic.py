"""Stands between Inspect and each model's provider, so that every solver gets the same reading."""

import dataclasses
import weakref
from collections.abc import Callable
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelAPI
from inspect_ai.tool import ToolChoice, ToolInfo

from orchestrator._episode.stops import Stop
from orchestrator._settings import ModelSettings

from .. import compat
from .bill import current_bill
from .calls import role_of
from .failures import UNSENDABLE, CallFailed
from .live_events import replied
from .relayed import current_relayed
from .reply_cache import current_cache
from .server import Answer, Request, Server
from .silence import Silence
from .verbatim import current_verbatim
from .wire import watch_wire

_silences: weakref.WeakKeyDictionary[ModelAPI, Silence] = weakref.WeakKeyDictionary()
"""Of each model that is watched."""


def watch(model: Model, settings: ModelSettings | None = None) -> None:
    """`settings` are given for a model that we opened. Only its replies are cached."""
    if model.api in _silences:
        return
    server = Server(model.api.generate, settings.timeout if settings else None)
    _silences[model.api] = server.silence
    identity = [settings.name, model.api.base_url, settings.args] if settings else None
    watch_wire(model)

    async def generate(
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> Any:
        return await _answered(server, identity, Request(input, tools, tool_choice, config))

    compat.replace_generate(model, generate)
    compat.wrap_retry_rules(model, _should_retry(model.api), _clients_error)


def watch_all_in_episodes() -> None:
    """For the models that a solver opens, or plain `inspect eval`."""
    compat.before_model_calls(_watch_in_episode)


def is_hung(model: Model) -> bool:
    silence = _silences.get(model.api)
    return silence is not None and silence.is_hung


def _watch_in_episode(model: Model) -> None:
    if current_bill.get():
        watch(model)


async def _answered(server: Server, identity: Any, request: Request) -> Any:
    attempt = compat.current_attempt()
    role, name = (role_of(attempt), attempt.model) if attempt else ("agent", "")
    cache, bill = current_cache.get(), current_bill.get()
    is_first = not (bill and bill.has_charges(role))
    request = dataclasses.replace(
        request, role=role, is_first=is_first, verbatim=current_verbatim.get()
    )
    answer = Answer()
    try:
        if cache and identity:
            answer = await cache.answer(role, identity, request, server.ask)
        else:
            answer = await server.ask(request)
    finally:
        if bill:
            bill.add(role, name, answer.charges)
    if answer.failure:
        unsent = answer.call is None and isinstance(answer.error, UNSENDABLE)
        failure = CallFailed(answer.failure, unsent=unsent, stray=answer.stray)
        failure.can_be_repeated = request.can_be_repeated
        if answer.stray and (relayed := current_relayed.get()) and not relayed.retries_strays:
            failure.can_be_repeated, relayed.outage = False, None
        raise failure from answer.error
    replied()
    return (answer.output, answer.call) if answer.call else answer.output


def _should_retry(api: ModelAPI) -> Callable[[Callable[[Exception], Any], Exception], Any]:
    def should_retry(providers_rule: Callable[[Exception], Any], error: Exception) -> Any:
        decision = providers_rule(_clients_error(error))
        if not isinstance(error, CallFailed) or api.is_auth_failure(error):
            return decision
        if error.ending.stop is not Stop.PROVIDER_OUTAGE or _silences[api].is_hung:
            return False
        if not error.can_be_repeated:
            return False
        return decision or not error.unsent

    return should_retry


def _clients_error(error: Exception) -> Exception:
    if isinstance(error, CallFailed) and isinstance(error.__cause__, Exception):
        return error.__cause__
    return error
