"""The two ways to reach an MCP server. Each is claimed first, so that bad input starts nothing."""

import json
import os
import re
import secrets
import socket
from typing import Any, Protocol

import anyio
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from orchestrator._errors import InputError
from orchestrator._streams import try_write

TOKEN_VARIABLE = "ORCHESTRATE_MCP_TOKEN"
_LOOPBACK = "127.0.0.1"


class Transport(Protocol):
    """Carries one MCP client's messages."""

    linger: float | None
    """Seconds to go on answering after the episode. None: until the client leaves."""

    def serve(self, server: Server[Any]) -> None:
        """Returns when the client has left."""


def _claim_stdout() -> int:
    """From now on, whatever a pack prints goes to stderr."""
    claimed = os.dup(1)
    os.dup2(2, 1)
    return claimed


class Stdio:
    """The client is the program that started us."""

    linger: float | None = None

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
        self._output = os.fdopen(_claim_stdout(), "w", encoding="utf-8")

    def serve(self, server: Server[Any]) -> None:
        async def run() -> None:
            files = anyio.wrap_file(self._input), anyio.wrap_file(self._output)
            async with stdio_server(*files) as (read, write):
                await server.run(read, write, server.create_initialization_options())

        try:
            anyio.run(run)
        except* ConnectionError:
            pass  # The client left without waiting for an answer.


class Http:
    """A closed connection or session ends nothing: some clients open one for every call."""

    linger: float | None = 2

    def __init__(self, port: int) -> None:
        given = os.environ.get(TOKEN_VARIABLE)
        if given is not None and not re.fullmatch(r"[!-~]{16,}", given):
            raise InputError(
                f"{TOKEN_VARIABLE} must be 16 or more ASCII characters, with no space. "
                "Unset it to get a random token."
            )
        self._token = given or secrets.token_urlsafe(32)
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise InputError(
                f"--port {port}: cannot be used ({error.strerror}). Drop it to get a free one."
            ) from None
        url = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}/mcp"
        self._address = {"url": url} if given else {"url": url, "token": self._token}
        self._output = _claim_stdout()

    def serve(self, server: Server[Any]) -> None:
        app = server.streamable_http_app(json_response=True, stateless_http=True, host=_LOOPBACK)

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] == "lifespan" or self._admits(dict(scope["headers"])):
                await app(scope, receive, send)
                return
            refusal = PlainTextResponse(
                "Send the header Authorization: Bearer TOKEN.", 401, {"WWW-Authenticate": "Bearer"}
            )
            await refusal(scope, receive, send)

        failure = try_write(self._output, json.dumps(self._address).encode() + b"\n")
        if failure and "token" in self._address:
            raise failure  # No client could ever get in.
        config = uvicorn.Config(guarded, log_config=None, access_log=False, ws="none")
        uvicorn.Server(config).run([self._socket])

    def _admits(self, headers: dict[bytes, bytes]) -> bool:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        return scheme.lower() == b"bearer" and secrets.compare_digest(token, self._token.encode())
