"""Sends a request on as its program wrote it, and streams the reply back while reading a copy."""

import asyncio
import functools
import json
import re
import urllib.parse
from typing import Any

import httpx2
from inspect_ai.model import ModelOutput

from orchestrator._redaction.masking import Masker

from ..models.replies import Received
from ..models.verbatim import RawReply
from ..models.wire import Exchange
from .connections import HttpReply
from .provider import PATHS, Provider
from .replies import output_of
from .streams import Part, stream_of

_MOST_REPLY_BYTES = 128 * 2**20
_PREAMBLE_SECONDS = 0.25
"""A provider often fails just after it has begun. Until the program has a byte, we can ask again."""
_KEPT_BACK = re.compile(
    r"connection|keep-alive|transfer-encoding|content-(length|encoding)|set-cookie|alt-svc"
    r"|.*(organization|project|workspace|api-key|authorization).*"
)
_OF_ONE_RUN = ("metadata", "client_metadata", "prompt_cache_key", "user", "safety_identifier")
"""Fields that differ each time that a program starts, and cannot change the reply."""


class BrokenReply(Exception):
    """What the provider sent is not a whole reply."""


class PassedRequest:
    """One request, which may be sent several times."""

    def __init__(
        self,
        provider: Provider,
        body: dict[str, Any],
        headers: dict[str, str],
        query: str,
        reply: HttpReply,
    ) -> None:
        self.answer: RawReply | None = None
        self._provider, self._body, self._headers, self._reply = provider, body, headers, reply
        self._query = dict(urllib.parse.parse_qsl(query, keep_blank_values=True))
        self._forwarded = 0

    @functools.cached_property
    def text(self) -> str:
        return json.dumps(self._body, separators=(",", ":"))

    @property
    def can_be_repeated(self) -> bool:
        return not self._reply.has_begun

    def cache_key(self) -> Any:
        body = {name: value for name, value in self._body.items() if name not in _OF_ONE_RUN}
        if isinstance(items := body.get("input"), list):
            body["input"] = [i | {"id": None} if isinstance(i, dict) else i for i in items]
        return [self._provider.api.name, body, self._headers.get("anthropic-beta")]

    async def send(self, exchange: Exchange) -> ModelOutput:
        self.answer = None
        exchange.edit_headers = functools.partial(self._provider.headers, self._headers)
        response = await self._post(PATHS[self._provider.api])
        try:
            if "event-stream" in response.headers.get("content-type", ""):
                content, exchange.body = await self._follow(response)
            else:
                content = await response.aread()
                exchange.body = _json_in(content)
        finally:
            await response.aclose()
        output = output_of(self._provider.api, exchange.body)
        if not output.choices or Received(body=exchange.body).refusal:
            content = content[: self._forwarded] + _masked(content[self._forwarded :])
        self.answer = _raw(response, content)
        return output

    async def count_tokens(self, route: str, exchange: Exchange) -> RawReply:
        exchange.edit_headers = functools.partial(self._provider.headers, self._headers)
        response = await self._post(f"{PATHS[self._provider.api]}/{route}")
        return _raw(response, await response.aread())

    def deliver(self) -> None:
        """All of the answer that the program does not have yet."""
        assert self.answer
        content = self.answer.content.encode("latin-1")
        if self._reply.has_begun:
            self._reply.write(content[self._forwarded :])
            self._reply.end()
        else:
            self._reply.send(self.answer.status, self.answer.headers, content)

    async def _post(self, path: str) -> httpx2.Response:
        """Through the SDK, for its key, its quick retries and its kinds of error."""
        client = self._provider.client
        try:
            response: httpx2.Response = await client.post(
                path,
                cast_to=httpx2.Response,
                content=self.text.encode(),
                options={"params": self._query | dict(client.default_query)},
                stream=True,
            )
        except Exception as error:
            if isinstance(refusal := getattr(error, "response", None), httpx2.Response):
                self.answer = _raw(refusal, _masked(refusal.content))
            raise
        return response

    async def _follow(self, response: httpx2.Response) -> tuple[bytes, Any]:
        """Whatever the program could act on waits until the whole reply has been judged."""
        stream, received = stream_of(self._provider.api), bytearray()
        harmless, is_held = 0, False

        def forward() -> None:
            if harmless > self._forwarded:
                if not self._reply.has_begun:
                    self._reply.begin(response.status_code, _headers_of(response))
                self._reply.write(bytes(received[self._forwarded : harmless]))
                self._forwarded = harmless

        def take(chunk: bytes) -> None:
            nonlocal harmless, is_held
            is_due = self._reply.has_begun or asyncio.get_running_loop().time() >= timer.when()
            for event, part in stream.feed(chunk):
                is_held |= part is Part.DECISIVE
                if not is_held:
                    harmless += len(event)
                    is_due |= part is Part.PIECE
            if is_due and not is_held:
                forward()

        timer = asyncio.get_running_loop().call_later(_PREAMBLE_SECONDS, forward)
        try:
            async for chunk in response.aiter_bytes():
                received += chunk
                if len(received) > _MOST_REPLY_BYTES:
                    raise BrokenReply(f"the reply is over {_MOST_REPLY_BYTES >> 20} MiB")
                if chunk:
                    take(chunk)
        finally:
            timer.cancel()
        list(stream.feed(b""))
        if (body := stream.body()) is None:
            raise BrokenReply("the stream ended before the reply did")
        return bytes(received), body


def _json_in(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise BrokenReply("the reply is not JSON") from None


def _masked(error: bytes) -> bytes:
    """A provider's error may quote the key."""
    return Masker().text(error.decode(errors="replace")).encode()


def _raw(response: httpx2.Response, content: bytes) -> RawReply:
    return RawReply(
        status=response.status_code,
        headers=_headers_of(response),
        content=content.decode("latin-1"),
    )


def _headers_of(response: httpx2.Response) -> list[tuple[str, str]]:
    pairs = response.headers.multi_items()
    return [
        (name, value)
        for name, value in pairs
        if value.isascii() and not _KEPT_BACK.fullmatch(name) and Masker().text(value) == value
    ]
