"""Sits between a provider's SDK and the network, where a reply is still as the server sent it."""

import contextlib
import dataclasses
import functools
import json
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from inspect_ai.model import ChatMessage, Model

from orchestrator._episode.provider_errors import ProviderError
from orchestrator._episode.stops import Ending, Stop

from .. import compat
from .live_events import request_failed
from .repairs import CallIds, repaired
from .signatures import restore_signatures

_SDK_READ_SECONDS = 600
_BODY_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


@dataclasses.dataclass
class Exchange:
    """One request to a provider, as far as the wire needs to know it and can tell of it."""

    messages: list[ChatMessage]
    has_deadline: bool
    was_sent: Callable[[str], bool]
    body: Any = None
    """The JSON of the last reply that came with a status of success."""
    failure_reported: bool = False
    """Whether the last request failed, and the live view has been told."""
    sent_at: float = 0
    """When the last request left, by `time.monotonic`. The SDK may have waited before it."""
    edit_headers: Callable[[dict[str, str]], dict[str, str]] | None = None
    """Set for a request that is sent verbatim. Its reply is left as it is."""


current_exchange: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


def watch_wire(model: Model) -> None:
    def without_strict(tool: dict[str, Any]) -> None:
        # Strict mode forbids optional arguments, and some servers refuse the very field.
        if "strict_tools" not in model.model_args:
            tool.pop("strict", None)

    def with_an_id(call: Any) -> None:
        call.id = str(call.id or "")  # A stream is not repaired. Ids are made unique later.

    compat.edit_chat_replies(model, with_an_id)
    compat.wrap_http_send(model, _send)
    compat.send_chat_unchecked(model)
    compat.edit_chat_requests(model, without_strict, restore_signatures)


async def _send(send: Callable[..., Awaitable[Any]], request: Any, **options: Any) -> Any:
    exchange = current_exchange.get()
    if exchange and exchange.edit_headers:
        send = functools.partial(_send_with, send, exchange.edit_headers(dict(request.headers)))
    # Inspect counts a reply's reasoning with a request of its own, which is not the reply.
    if exchange is None or request.url.path.endswith("/count_tokens"):
        return await send(request, **options)
    timeouts = request.extensions.get("timeout", {})
    if exchange.has_deadline and timeouts.get("read") == _SDK_READ_SECONDS:
        timeouts["read"] = None  # Or a longer --model-timeout would have no effect.
    exchange.body, exchange.failure_reported = None, False
    exchange.sent_at = time.monotonic()
    try:
        response = await send(request, **options)
    except Exception as lost:
        _report(exchange, ProviderError.raised_as(lost).ending())
        raise
    if "event-stream" in response.headers.get("content-type", ""):
        return response
    try:
        await response.aread()
    finally:
        await response.aclose()
    if response.is_success:
        return response if exchange.edit_headers else _read(response, exchange)
    ending = ProviderError.in_body(response.text, response.status_code).ending(exchange.was_sent)
    if ending.stop is Stop.PROVIDER_OUTAGE:
        with contextlib.suppress(ValueError, RecursionError):  # Its message, without the JSON.
            ending = ProviderError.in_body(response.json(), response.status_code).ending()
        _report(exchange, ending)
    else:
        # The SDK would ask again until a spent quota tired it, or until the model got lucky.
        response.headers["x-should-retry"] = "false"
    return response


async def _send_with(
    send: Callable[..., Awaitable[Any]], headers: dict[str, str], request: Any, **options: Any
) -> Any:
    """The SDK reads options of its own back from its request, so it must not see these headers."""
    edited = type(request)(
        request.method,
        request.url,
        headers=headers,
        content=request.content,
        extensions=request.extensions,
    )
    response = await send(edited, **options)
    response.request = request
    return response


def _report(exchange: Exchange, ending: Ending) -> None:
    """From here, since an SDK may wait and ask again for minutes before it raises."""
    request_failed(ending.detail)
    exchange.failure_reported = True


def _read(response: Any, exchange: Exchange) -> Any:
    try:
        exchange.body = response.json()
    except (ValueError, RecursionError):
        return response  # The SDK meets the same, and raises it.
    body = repaired(response.json(), CallIds(exchange.messages))
    if body == exchange.body:
        return response
    headers = [pair for pair in response.headers.multi_items() if pair[0] not in _BODY_HEADERS]
    content = json.dumps(body).encode()
    return type(response)(200, headers=headers, content=content, request=response.request)
