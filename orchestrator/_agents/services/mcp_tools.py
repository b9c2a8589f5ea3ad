"""An MCP server for many episodes. Each request names its own, so nothing is kept between them."""

import contextlib
from importlib.metadata import version
from typing import Any, Protocol

from mcp import types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette

from orchestrate_scorers.evidence import TraceLine
from orchestrator._episode.seat import reply_text
from orchestrator._episode.stops import EpisodeOver

from ..mcp_calls import MALFORMED, malformed_call
from .turns import MOST_BYTES

SEAT = "orchestrate.seat"
"""The key in a request's scope that holds the seat which its token opens."""

_Context = ServerRequestContext[Any, Any]


class ToolSeat(Protocol):
    """One episode's tools."""

    tools: list[dict[str, Any]]

    async def call(self, tool: str, args: Any) -> TraceLine: ...

    async def refuse(self, tool: str, error: str) -> TraceLine: ...


def mcp_app(path: str) -> Starlette:
    server: Server[Any] = Server(
        "orchestrate", version=version("orchestrate"), on_list_tools=_list, on_call_tool=_call
    )
    server.middleware.append(_trace_malformed)
    return server.streamable_http_app(
        streamable_http_path=path,
        json_response=True,
        stateless_http=True,
        max_request_body_size=MOST_BYTES,
        # The token keeps others out, and a service may know us by any name.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )


def _seat(ctx: _Context) -> ToolSeat:
    assert ctx.request
    seat: ToolSeat = ctx.request.scope[SEAT]
    return seat


async def _trace_malformed(ctx: _Context, call_next: CallNext) -> HandlerResult:
    if (tool := malformed_call(ctx)) is not None:
        with contextlib.suppress(EpisodeOver):
            await _seat(ctx).refuse(tool, MALFORMED)
    return await call_next(ctx)


async def _list(ctx: _Context, params: object) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(name=t["name"], description=t["description"], input_schema=t["parameters"])
            for t in _seat(ctx).tools
        ]
    )


async def _call(ctx: _Context, params: types.CallToolRequestParams) -> types.CallToolResult:
    try:
        line = await _seat(ctx).call(params.name, params.arguments or {})
        text, is_error = reply_text(line), line.error is not None
    except EpisodeOver:
        text, is_error = "The episode has ended.", True
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
    return types.CallToolResult(content=content, is_error=is_error)
