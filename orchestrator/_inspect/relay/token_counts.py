"""Answers a program that asks how many tokens a request would take. That costs nothing."""

import json

import anyio

from ..models.charges import tokens_in
from ..models.wire import Exchange, current_exchange
from .apis import Api
from .forms import ModelRequest
from .passing import PassedRequest
from .provider import Provider

_SECONDS = 30


async def count_tokens(request: ModelRequest, route: str, provider: Provider | None) -> None:
    """The provider's figure where it has one, and otherwise an estimate from the length."""
    if provider and await _counted_by(provider, request, route):
        return
    name = "totalTokens" if request.api is Api.GOOGLE else "input_tokens"
    request.reply.send_json(200, {name: tokens_in(json.dumps(request.body, ensure_ascii=False))})


async def _counted_by(provider: Provider, request: ModelRequest, route: str) -> bool:
    body = provider.body(request.body, with_settings=False)
    passed = PassedRequest(provider, body, request.headers, request.query, request.reply)
    exchange = Exchange([], has_deadline=False, was_sent=lambda _: False)
    token = current_exchange.set(exchange)
    try:
        with anyio.fail_after(_SECONDS):
            passed.answer = await passed.count_tokens(route, exchange)
    except Exception:
        return False  # A gateway may lack the route, and an outage will show in the next call.
    finally:
        current_exchange.reset(token)
    passed.deliver()
    return True
