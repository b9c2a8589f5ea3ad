"""One client's connection: read its name, dial that host, and copy both ways."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import SocketStream

from orchestrator._sandbox.tunnel import Client, ClientGone
from orchestrator._settings.hosts import Address, shown_address

from . import dialling, plain_http, tls
from .dialling import BROKEN, Dialler, NotPublic, Unreachable
from .log import ConnectionLog
from .outages import OutageCheck
from .replies import HttpReplies, TlsReplies
from .rules import Refused, Route, Rules

_CHUNK_BYTES = 2**19
_LAST_WORDS_SECONDS = 120.0
"""Once one side has ended, the other may be silent for so long."""


class Forwarder:
    """Passes a client's bytes on only once it has checked every name that they could hold."""

    def __init__(
        self, client: Client, rules: Rules, dialler: Dialler, check: OutageCheck, log: ConnectionLog
    ) -> None:
        self._route: Route | None = None
        self._client, self._rules, self._dialler = client, rules, dialler
        self._check, self._log = check, log
        self._port = 443 if client.port == 443 else 80
        self._line = log.add(self._port)
        self._server: SocketStream
        self._replies: HttpReplies | TlsReplies
        self._server_spoke = anyio.Event()
        self._copying = anyio.CancelScope()
        self._last_heard = time.monotonic()
        self._open_sides = 2
        self._in_doubt = False
        """The host is to be checked, as it may be why this connection went wrong."""

    async def run(self) -> None:
        line = self._line
        try:
            await self._forward()
        except Refused as refusal:
            line.refuse(refusal)
            await self._turn_away("403 Forbidden")
        except Unreachable as failure:
            line.outcome = "refused" if isinstance(failure, NotPublic) else "failed"
            line.why = str(failure)
            await self._turn_away("502 Bad Gateway")
        finally:
            if self._route and self._in_doubt and not self._log.spent:
                self._check.start(self._route, self._port_to_greet)

    @property
    def _port_to_greet(self) -> int:
        """With an address both ports lead to one server, so only the protocol matters."""
        return self._usual_port if self._route and self._route.address else self._port

    @property
    def _usual_port(self) -> int:
        return 443 if self._line.protocol == "tls" else 80

    def close(self) -> None:
        if self._line.outcome == "connected":
            self._line.why = "we closed it, to see whether a host would then answer"
            self._copying.cancel()

    async def _forward(self) -> None:
        if not (first := await self._client.receive()):
            return
        line = self._line
        if first.startswith(tls.HANDSHAKE):
            line.protocol = "tls"
            records = tls.ClientRecords(first, self._client.receive)
            line.host, hello = await records.hello()
            self._replies = answer = TlsReplies()
            await self._copy(lambda: self._send_tls(hello, records, answer))
        else:
            self._log.keep(line, first)
            requests = plain_http.ClientRequests(first, self._receive_plain)
            if request := await requests.head():
                line.protocol, line.host = "http", request[0]
                self._replies = replies = HttpReplies()
                await self._copy(lambda: self._send_http(request, requests, replies))

    async def _copy(self, send_all: Callable[[], Awaitable[None]]) -> None:
        line = self._line
        self._route = route = self._rules.route(line.host)
        line.outcome, line.why = "failed", "it ended before the host answered"
        async with await self._connect(route) as self._server:
            line.outcome, line.why = "connected", ""
            try:
                with self._copying:
                    async with anyio.create_task_group() as group:
                        group.start_soon(self._to_server, send_all)
                        group.start_soon(self._to_client)
            finally:
                silent = time.monotonic() - self._last_heard > dialling.ANSWER_SECONDS
                self._in_doubt |= (
                    silent and not self._replies.is_finished
                ) or not line.bytes_received
                if not line.bytes_received:
                    line.outcome, line.why = "failed", line.why or "the host sent nothing"

    async def _connect(self, route: Route) -> SocketStream:
        self._in_doubt = True  # In case the party's time ends during the wait.
        try:
            server, address = await self._dial(route)
        except Unreachable as failure:
            self._line.why, self._in_doubt = str(failure), False
            if isinstance(failure, NotPublic):
                self._line.outcome = "refused"
            if not await asyncio.shield(self._check.start(route, self._port_to_greet)):
                raise
            server, address = await self._dial(route)
        self._line.address, self._in_doubt = shown_address(address), False
        self._last_heard = time.monotonic()
        return server

    async def _dial(self, route: Route) -> tuple[SocketStream, Address]:
        while True:
            await self._check.quiet_over.wait()
            server, address = await self._dialler.connect(route, self._port)
            if self._check.quiet_over.is_set():
                return server, address
            await server.aclose()

    async def _to_server(self, send_all: Callable[[], Awaitable[None]]) -> None:
        try:
            await send_all()
        except Refused as refusal:
            # The replies to what was passed on are still delivered.
            self._log.add(self._port, protocol=self._line.protocol, host=self._line.host).refuse(
                refusal
            )
        except ClientGone:
            self._copying.cancel()
        except BROKEN:
            # Reading from the server shows whether it had ended, or broke off.
            self._wait_for_last_words()
            return
        with contextlib.suppress(*BROKEN):
            await self._server.send_eof()
        self._side_ended()

    async def _to_client(self) -> None:
        try:
            with contextlib.suppress(anyio.EndOfStream):
                while True:
                    data = await self._server.receive(_CHUNK_BYTES)
                    self._heard(data)
                    await self._client.send(data)
                    self._wait_for_last_words()
            self._server_spoke.set()
            self._replies.feed(b"")
            # A host that is killed ends its connections as one does that has finished.
            if self._line.bytes_received and self._replies.is_unfinished:
                self._in_doubt, self._line.why = True, "the host seems to have ended it part way"
            await self._client.end_output()
            self._side_ended()
        except ClientGone:
            self._copying.cancel()
        except BROKEN:
            maybe_unfinished = self._open_sides == 2 and not self._replies.is_finished
            if self._replies.is_unfinished or maybe_unfinished:
                self._in_doubt, self._line.why = True, "the host broke it off"
            self._copying.cancel()

    def _heard(self, data: bytes) -> None:
        self._last_heard = time.monotonic()
        self._copying.deadline = float("inf")  # A client may be slow to read.
        self._log.count(self._line, received=len(data))
        if self._line.bytes_received >= tls.SERVER_HEAD_BYTES:
            self._server_spoke.set()
        replies, before = self._replies, self._replies.unavailable
        replies.feed(data)
        # What a port says in another protocol shows nothing of how it takes our greeting.
        if self._route and self._port_to_greet == self._usual_port:
            if replies.served:
                self._rules.answered.add((self._route.name, self._usual_port))
            if replies.unavailable > before:
                self._check.start_after_status(self._route)

    def _side_ended(self) -> None:
        self._open_sides -= 1
        self._wait_for_last_words()

    def _wait_for_last_words(self) -> None:
        """A client that has closed looks like one that has only ended its side, and still reads."""
        if self._open_sides < 2:
            self._copying.deadline = anyio.current_time() + _LAST_WORDS_SECONDS

    async def _send_tls(self, hello: bytes, records: tls.ClientRecords, answer: TlsReplies) -> None:
        await self._send(hello)
        # Only the server's answer says whether what follows is another hello, or is TLS at all.
        await self._server_spoke.wait()
        if not answer.served:
            return
        if tls.asks_for_another_hello(answer.head):
            name, hello = await records.hello()
            self._require_same(name)
            await self._send(hello)
        if records.unread:
            await self._send(bytes(records.unread))
        while data := await self._client.receive():
            await self._send(data)

    async def _send_http(
        self,
        request: tuple[str, bytes] | None,
        requests: plain_http.ClientRequests,
        replies: HttpReplies,
    ) -> None:
        while request:
            name, head = request
            self._require_same(name)
            replies.expect(head)
            await self._send(head)
            async for part in requests.body():
                await self._send(part)
            request = await requests.head()

    def _require_same(self, name: str) -> None:
        if name != self._line.host:
            raise Refused(f"it was asked for on a connection to {self._line.host}", name)

    async def _receive_plain(self) -> bytes:
        data = await self._client.receive()
        self._log.keep(self._line, data)
        return data

    async def _send(self, data: bytes) -> None:
        self._log.count(self._line, sent=len(data))
        await self._server.send(data)
        self._wait_for_last_words()

    async def _turn_away(self, status: str) -> None:
        line = self._line
        if line.protocol == "tls":
            await self._client.send(tls.ACCESS_DENIED)
        else:
            # No more than that, since the reason may name an address of the user's network.
            await self._client.send(plain_http.reply(status, "The sandbox cannot reach this host."))
        await self._client.end_output()
        # Closing with bytes unread would reset the connection, and lose the reply.
        with anyio.move_on_after(1):
            while await self._client.receive():
                pass
