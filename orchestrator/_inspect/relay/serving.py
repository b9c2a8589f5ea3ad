"""The relay: the model APIs and the pack's tools, on a loopback port of a program's container."""

import contextlib
import json
import re
from collections.abc import AsyncIterator
from typing import Any

import anyio
from inspect_ai.model import get_model

from orchestrator._episode.episode import Episode
from orchestrator._episode.program import PORT, served_tools
from orchestrator._episode.stops import EpisodeOver, Fault, Stop
from orchestrator._sandbox.container import Container
from orchestrator._world import frames

from ..models.calls import excuse_only_outages
from .apis import Api
from .connections import Handler, HttpReply, HttpRequest, TunnelledServer
from .forms import ModelRequest, StoredReplies
from .model_calls import ModelRelay
from .provider import screen_headers
from .screening import screen
from .token_counts import count_tokens
from .tracing import Tracer
from .translation import error_body

_ROUTES = [
    (Api.MESSAGES, re.compile(r"(/v1)*/messages(/(?P<count>count_tokens))?/?")),
    (Api.RESPONSES, re.compile(r"(/v1)*/responses(/(?P<count>input_tokens))?/?")),
    (Api.CHAT, re.compile(r"(/v1)*/chat/completions/?")),
    (
        Api.GOOGLE,
        re.compile(
            r"(/\w+)*/models/.+:(generateContent|streamGenerateContent|(?P<count>countTokens))"
        ),
    ),
]
_MOST_VALUES = 1_000_000
_MOST_DEPTH = 200


class Relay:
    """Routes one program's requests."""

    def __init__(self, episode: Episode, trusted: bool) -> None:
        self.tracer = Tracer(episode)
        self.tools: Handler | None = None
        self._episode, self._model = episode, get_model()
        self._stored: StoredReplies = {}
        self._calls = ModelRelay(episode, self._model, self.tracer, trusted)
        excuse_only_outages(episode, self._calls.delays)

    @property
    def replies(self) -> int:
        return self._calls.replies

    async def first_request(self) -> None:
        """Waits until the program has asked the model."""
        await self._calls.was_asked.wait()

    async def settle(self, *, is_final: bool = False) -> None:
        """Once the program has exited. Stops the episode if that was for want of a reply."""
        with self._episode.guard.our_code():
            self.tracer.finish_turn()
        if ending := self._calls.ending(is_final=is_final):
            self._episode.stop(ending.stop, ending.detail)

    async def crashed(self, detail: str) -> None:
        if not self._episode.ending and (outage := await self._calls.outage_behind_crash()):
            self._episode.stop(Stop.PROVIDER_OUTAGE, outage)
        self._episode.stop(Stop.AGENT_CRASH, detail)

    async def handle(self, request: HttpRequest, reply: HttpReply) -> None:
        try:
            with self._episode.guard.our_code():
                if not self._episode.ending:
                    await self._route(request, reply)
        except Fault as fault:
            self._episode.stop(fault.ending.stop, fault.ending.detail)
        except EpisodeOver:
            pass

    async def _route(self, request: HttpRequest, reply: HttpReply) -> None:
        if self.tools and request.path.rstrip("/") == "/mcp":
            await self.tools(request, reply)
            return
        if (request.method, request.path) == ("GET", "/v1/models"):
            model = {"id": self._model.name, "object": "model", "type": "model"}
            reply.send_json(200, {"object": "list", "data": [model]})
            return
        for api, pattern in _ROUTES:
            if request.method == "POST" and (route := pattern.fullmatch(request.path)):
                await self._ask(api, route.groupdict().get("count"), request, reply)
                return
        reply.send_json(404, error_body(Api.CHAT, 404, "The relay has no such route."))

    async def _ask(self, api: Api, count: str | None, sent: HttpRequest, reply: HttpReply) -> None:
        body = _json_object(sent.body)
        if body is None:
            why = (
                f"The body must be a JSON object of at most {_MOST_VALUES:,} values, uncompressed."
            )
            reply.send_json(400, error_body(api, 400, why))
            return
        headers, removed = screen_headers(sent.headers)
        removed += screen(api, body, self._stored)
        for what in removed:
            self._episode.recorder.removed(what)
        self.tracer.plant(body, reaches_model=not count)
        is_streamed = body.get("stream") is True or sent.path.endswith(":streamGenerateContent")
        request = ModelRequest(
            api, body, headers, sent.query, is_streamed, reply, bool(removed), self._stored
        )
        if count:
            await count_tokens(request, count, await self._calls.asker.provider(api))
        else:
            await self._calls.answer(request)


@contextlib.asynccontextmanager
async def relay_for(episode: Episode, container: Container, trusted: bool) -> AsyncIterator[Relay]:
    """`trusted` is for a maker's own program, whose first request can only fail by our set-up."""
    relay = Relay(episode, trusted)
    server = TunnelledServer(container.channel, relay.handle)
    failure: Exception | None = None
    async with contextlib.AsyncExitStack() as stack:
        with episode.clock.paused():
            if served_tools(episode.pack):
                from .pack_tools import tools_over_mcp  # The SDK is slow to import.

                relay.tools = await stack.enter_async_context(tools_over_mcp(episode, relay.tracer))
            await episode.guarded(server.listen(PORT))
        group = await stack.enter_async_context(anyio.create_task_group())
        group.start_soon(server.serve)
        try:
            yield relay
        except Exception as error:
            failure = error  # Raised in here, it would leave as one of a group.
        group.cancel_scope.cancel()
    if failure:
        raise failure
    await relay.settle(is_final=True)
    if not episode.ending and episode.clock.remaining() <= 0:
        episode.stop(Stop.TIME_LIMIT)  # It was not waiting for what is still in flight.
    episode.stop(Stop.FINAL_ANSWER)


def _json_object(text: bytes) -> dict[str, Any] | None:
    if frames.has_more_values(text, _MOST_VALUES):
        return None
    try:
        value = json.loads(text, parse_float=frames.finite, parse_constant=frames.finite)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and not _is_too_deep(value) else None


def _is_too_deep(value: dict[str, Any]) -> bool:
    """Code that runs further down the stack could not follow it, which would pass for our bug."""
    level: list[Any] = [value]
    for _ in range(_MOST_DEPTH):
        inside = (one.values() if isinstance(one, dict) else one for one in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
        if not level:
            return False
    return True
