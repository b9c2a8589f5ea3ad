"""Serves the pack's own tools to a program, over MCP."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from starlette.types import Receive, Scope, Send

from orchestrate_scorers.evidence import TraceLine
from orchestrator._agents.services.mcp_tools import SEAT, mcp_app
from orchestrator._episode.episode import Episode
from orchestrator._episode.program import served_tools
from orchestrator._episode.seat import described

from .connections import Handler, HttpReply, HttpRequest
from .tracing import Tracer

PATH = "/mcp"
_FORWARDED = ("accept", "content-type", "mcp-")


class _ProgramsTools:
    """All but the shell's, since a program has a shell of its own."""

    def __init__(self, episode: Episode, tracer: Tracer) -> None:
        served = served_tools(episode.pack)
        self.tools = [described(tool) for tool in episode.tools if tool.name in served]
        self._episode, self._tracer = episode, tracer

    async def call(self, tool: str, args: Any) -> TraceLine:
        return await self._episode.call(tool, args, subagent=self._tracer.hand_over(tool))

    async def refuse(self, tool: str, error: str) -> TraceLine:
        self._tracer.hand_over(tool)
        return self._episode.refuse(tool, None, error)


@contextlib.asynccontextmanager
async def tools_over_mcp(episode: Episode, tracer: Tracer) -> AsyncIterator[Handler]:
    app, tools = mcp_app(PATH), _ProgramsTools(episode, tracer)

    async def with_tools(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, SEAT: tools}, receive, send)

    async def handle(request: HttpRequest, reply: HttpReply) -> None:
        if request.method != "POST":
            # An MCP client asks for a stream by GET, and does without one on this answer.
            reply.send(405, [("allow", "POST")], b"")
            return
        headers = [
            (name.encode(), value.encode("latin-1"))
            for name, value in request.headers.items()
            if name.startswith(_FORWARDED)
        ]
        asked = httpx2.Request("POST", f"http://relay{PATH}", headers=headers, content=request.body)
        answer = await httpx2.ASGITransport(with_tools).handle_async_request(asked)
        kind = answer.headers.get("content-type", "application/json")
        reply.send(answer.status_code, [("content-type", kind)], await answer.aread())

    async with app.router.lifespan_context(app):
        yield handle
