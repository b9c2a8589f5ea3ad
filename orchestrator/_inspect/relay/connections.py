"""An HTTP server whose connections come from a port in the container, over the channel."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import anyio
import h11

from orchestrator._sandbox.channel import Channel
from orchestrator._sandbox.tunnel import Client, ClientGone, Tunnel

MOST_BODY_BYTES = 32 * 2**20
_MOST_HELD_BYTES = 128 * 2**20
_MOST_CONNECTIONS = 128


@dataclass(frozen=True)
class HttpRequest:
    """A whole request. The names of its headers are in lower case."""

    method: str
    path: str
    query: str
    headers: dict[str, str]
    body: bytes


class HttpReply:
    """Never waits for the client: one that reads slowly must not make the provider seem slow."""

    def __init__(self) -> None:
        self.has_begun = False
        self._parts: asyncio.Queue[h11.Event | None] = asyncio.Queue()

    def begin(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self.has_begun = True
        self._parts.put_nowait(h11.Response(status_code=status, headers=list(headers)))

    def write(self, data: bytes) -> None:
        self._parts.put_nowait(h11.Data(data=data))

    def end(self) -> None:
        self._parts.put_nowait(h11.EndOfMessage())

    def break_off(self) -> None:
        self._parts.put_nowait(None)

    def send(self, status: int, headers: Iterable[tuple[str, str]], body: bytes) -> None:
        self.begin(status, [*headers, ("content-length", str(len(body)))])
        self.write(body)
        self.end()

    def send_json(self, status: int, value: Any) -> None:
        self.send(status, [("content-type", "application/json")], json.dumps(value).encode())

    async def next_parts(self) -> list[h11.Event | None]:
        parts = [await self._parts.get()]
        while not self._parts.empty():
            parts.append(self._parts.get_nowait())
        return parts


Handler = Callable[[HttpRequest, HttpReply], Coroutine[Any, Any, None]]


class TunnelledServer:
    """Hands each request to `handle`, which finishes its reply or breaks it off."""

    def __init__(self, channel: Channel, handle: Handler) -> None:
        self.handle = handle
        self.held_bytes = 0
        self._channel = channel

    async def listen(self, port: int) -> None:
        await self._channel.request("listen", port=port)

    async def serve(self) -> None:
        """Until it is cancelled."""
        tunnel = Tunnel(self._channel, "relay")
        await tunnel.serve(lambda client: _Connection(self, client).serve(), _MOST_CONNECTIONS)


class _Connection:
    """One client's requests, in turn."""

    def __init__(self, server: TunnelledServer, client: Client) -> None:
        self._server, self._client = server, client
        self._http = h11.Connection(h11.SERVER)
        self._held_bytes = 0

    async def serve(self) -> None:
        while await self._serve_one():
            self._http.start_next_cycle()

    async def _serve_one(self) -> bool:
        """Whether another may follow."""
        reply = HttpReply()
        try:
            request = await self._request()
            async with anyio.create_task_group() as group:
                # It goes on if the client leaves, since the provider bills the call all the same.
                group.start_soon(self._server.handle, request, reply)
                with contextlib.suppress(ClientGone):
                    await self._deliver(reply, with_body=request.method != "HEAD")
        finally:
            self._server.held_bytes -= self._held_bytes
            self._held_bytes = 0
        return self._http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}

    async def _request(self) -> HttpRequest:
        head = await self._next_event()
        if not isinstance(head, h11.Request):
            raise ClientGone
        if self._http.they_are_waiting_for_100_continue:
            await self._transmit([h11.InformationalResponse(status_code=100, headers=[])])
        body = bytearray()
        while isinstance(part := await self._next_event(), h11.Data):
            self._held_bytes += len(part.data)
            self._server.held_bytes += len(part.data)
            if self._held_bytes > MOST_BODY_BYTES or self._server.held_bytes > _MOST_HELD_BYTES:
                await self._refuse(413, f"A request may hold {MOST_BODY_BYTES >> 20} MiB at most.")
            body += part.data
        headers: dict[str, str] = {}
        for name, value in head.headers:
            earlier = headers.get(name.decode())
            headers[name.decode()] = ",".join(filter(None, [earlier, value.decode("latin-1")]))
        path, _, query = head.target.decode("latin-1").partition("?")
        return HttpRequest(head.method.decode(), path, query, headers, bytes(body))

    async def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(await self._client.receive())
        except h11.RemoteProtocolError as nonsense:
            await self._refuse(nonsense.error_status_hint, "This is not an HTTP request.")
        return event

    async def _refuse(self, status: int, message: str) -> NoReturn:
        reply = HttpReply()
        reply.send_json(status, {"error": {"type": "invalid_request_error", "message": message}})
        with contextlib.suppress(h11.LocalProtocolError):  # No body may answer a HEAD.
            await self._deliver(reply, with_body=True)
        raise ClientGone

    async def _deliver(self, reply: HttpReply, *, with_body: bool) -> None:
        while self._http.our_state in (h11.IDLE, h11.SEND_RESPONSE, h11.SEND_BODY):
            parts = await reply.next_parts()
            events = [part for part in parts if part is not None]
            await self._transmit([e for e in events if with_body or not isinstance(e, h11.Data)])
            if None in parts:
                raise ClientGone

    async def _transmit(self, events: list[h11.Event]) -> None:
        if data := b"".join(self._http.send(event) or b"" for event in events):
            await self._client.send(data)
