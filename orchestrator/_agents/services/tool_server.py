"""Serves the tools of a worker's episodes, over plain HTTP and MCP, each to its own token."""

import asyncio
import contextlib
import hashlib
import json
import secrets
import socket
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from orchestrate_scorers.evidence import TraceLine
from orchestrator._episode.stops import EpisodeOver
from orchestrator._stalls.loops import new_plain_loop

from ..queued_seat import QueuedSeat
from .mcp_tools import SEAT, mcp_app
from .turns import MOST_BYTES

TOOLS, MCP, HISTORY = "/tools", "/mcp", "/history"

_REQUESTS_AT_ONCE = 16
# Were we to close an idle connection just as the service used it, its call would fail.
_KEEP_ALIVE_SECONDS = 24 * 3600


@dataclass
class Access:
    """What a token opens."""

    seat: QueuedSeat
    token: str = field(default_factory=lambda: secrets.token_urlsafe(32))
    requests: int = 0
    room: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_REQUESTS_AT_ONCE))
    """Bounds the memory that one episode's requests can take."""


class ToolServer:
    """Runs in a thread of its own, so that reading one episode's requests holds up no other."""

    def __init__(self, listener: socket.socket) -> None:
        self._open: dict[bytes, Access] = {}
        self._mcp = mcp_app(MCP)
        config = uvicorn.Config(
            self._answer,
            interface="asgi3",
            log_config=None,
            log_level="critical",
            access_log=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._serve, args=(listener,), daemon=True)
        self._thread.start()

    @contextlib.contextmanager
    def opened(self, seat: QueuedSeat) -> Iterator[Access]:
        access = Access(seat)
        key = _key(access.token)
        self._open[key] = access
        try:
            yield access
        finally:
            del self._open[key]

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(5)

    def _serve(self, listener: socket.socket) -> None:
        with listener, asyncio.Runner(loop_factory=new_plain_loop) as runner:
            runner.run(self._server.serve([listener]))

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._mcp(scope, receive, send)
            return
        request = Request(scope, receive)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        access = self._open.get(_key(token.strip())) if scheme.lower() == "bearer" else None
        if not access:
            await _closed()(scope, receive, send)
            return
        access.requests += 1
        is_mcp = scope["path"].rstrip("/") == MCP
        if (request.method, scope["path"]) == ("GET", HISTORY):
            await (await _history(access.seat))(scope, receive, send)
            return
        if request.method != "POST":
            # An MCP client asks for a stream by GET, and does without one on this answer.
            await _refusal(405, "Use POST.", Allow="POST")(scope, receive, send)
            return
        async with access.room:
            if is_mcp:
                await self._mcp({**scope, "path": MCP, SEAT: access.seat}, receive, send)
                return
            with contextlib.suppress(ClientDisconnect):
                await (await _called(access.seat, request))(scope, receive, send)


def _key(token: str) -> bytes:
    """Looked up by its digest, so that the time of a lookup says nothing of any token."""
    return hashlib.sha256(token.encode()).digest()


async def _history(seat: QueuedSeat) -> Response:
    try:
        return JSONResponse(await seat.history())
    except EpisodeOver:
        return _closed()


async def _called(seat: QueuedSeat, request: Request) -> Response:
    path: str = request.scope["path"]
    if not path.startswith(f"{TOOLS}/"):
        return _refusal(404, f"Call a tool at {TOOLS}/NAME, or speak MCP at {MCP}.")
    try:
        line = await _traced(seat, path.removeprefix(f"{TOOLS}/"), request)
    except EpisodeOver:
        return _closed()
    return JSONResponse({"result": line.result, "error": line.error})


async def _traced(seat: QueuedSeat, tool: str, request: Request) -> TraceLine:
    """Whatever is wrong with a call, it uses a step and gets an error, as a model's would."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            return await seat.refuse(tool, f"The arguments are over {MOST_BYTES >> 20} MiB.")
    try:
        arguments = json.loads(body.strip() or b"{}")
    except (ValueError, RecursionError):
        return await seat.refuse(tool, "The body is not JSON. Send the arguments as an object.")
    return await seat.call(tool, arguments)


def _closed() -> Response:
    return _refusal(
        401,
        "No episode is open to this token. It has ended, or the header Authorization: "
        "Bearer TOKEN is missing.",
        **{"WWW-Authenticate": "Bearer"},
    )


def _refusal(status: int, error: str, **headers: str) -> Response:
    return JSONResponse({"result": None, "error": error}, status, headers)
