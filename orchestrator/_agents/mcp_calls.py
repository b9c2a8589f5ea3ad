"""What the MCP servers of `serve` and of a service's tools have in common."""

from typing import Any

from mcp.server.context import ServerRequestContext

MALFORMED = "A call needs a tool's name, and its arguments as an object."


def malformed_call(ctx: ServerRequestContext[Any, Any]) -> str | None:
    """The tool's name, if the SDK is about to refuse this call before it reaches us."""
    if ctx.method != "tools/call":
        return None
    name, args = map((ctx.params or {}).get, ("name", "arguments"))
    if isinstance(name, str) and isinstance(args, dict | None):
        return None
    return str(name)
