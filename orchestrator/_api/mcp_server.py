"""A driven episode as an MCP server. The client learns what a model would, and never its score."""

import contextlib
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server

from orchestrator._agents.mcp_calls import MALFORMED, malformed_call
from orchestrator._errors import OrchestrateError

from .driven import DrivenEpisode, Observation

_Context = ServerRequestContext[Any, Any]


class EpisodeServer:
    """Offers an episode's tools over MCP, with ours for reading the task, speaking and ending."""

    def __init__(self, episode: DrivenEpisode) -> None:
        self._episode, opening = episode, episode.opening()
        self._in_order = anyio.Lock()
        self.tools_asked_for = False
        self._tools = [
            types.Tool(name=t["name"], description=t["description"], input_schema=t["parameters"])
            for t in opening.tools
        ]
        # Many clients drop a server's instructions.
        self._read = self._offer("read_task", "Read your instructions and your task. Start here.")
        self._end = self._offer(
            "end_episode",
            "Call this when your work is done. Nothing can be changed afterwards.",
            message="Your final answer or last words, if you have any.",
        )
        self._say: str | None = None
        lead, how = "Your task:", f"Call {self._end} when you are done."
        if episode.runner.task.user:
            self._say = self._offer(
                "say_to_user",
                "Say something to the user, and get their reply. They hear nothing else.",
                message="Your words.",
                required=True,
            )
            lead, how = "The user says:", f"Talk to the user with {self._say}. {how}"
        self._task_text = f"{opening.instructions}\n\n{lead}\n{opening.goal}\n\n{how}".lstrip()
        self.server: Server[Any] = Server(
            "orchestrate",
            version=version("orchestrate"),
            instructions=self._task_text,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        self.server.middleware.append(self._watch)

    def _offer(self, name: str, about: str, message: str = "", required: bool = False) -> str:
        """Add a tool of ours, under a name that the pack does not use."""
        while name in self._episode.runner.pack.tools:
            name += "_"
        schema: dict[str, Any] = {
            "type": "object",
            "properties": {},
            "required": [],
            "additionalProperties": False,
        }
        if message:
            schema["properties"]["message"] = {"type": "string", "description": message}
        if required:
            schema["required"].append("message")
        self._tools.append(types.Tool(name=name, description=about, input_schema=schema))
        return name

    async def _watch(self, ctx: _Context, call_next: CallNext) -> HandlerResult:
        """Starts the agent's clock, and traces the calls that the SDK is about to refuse."""
        if ctx.method.startswith("tools/"):
            self.tools_asked_for = True
            self._episode.start_clock()
        if (tool := malformed_call(ctx)) is not None:
            with contextlib.suppress(MCPError):
                await self._act(lambda: self._episode.refuse(tool, MALFORMED))
        return await call_next(ctx)

    async def _list(self, ctx: _Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._tools)

    async def _call(
        self, ctx: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        seen = await self._act(lambda: self._step(params.name, params.arguments or {}))
        texts = []
        if seen.text or not seen.done:
            texts.append(seen.text)
        if seen.done and seen.error is None:
            texts.append("The episode has ended.")
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text) for text in texts],
            is_error=seen.error is not None,
        )

    async def _act(self, action: Callable[[], Observation]) -> Observation:
        async with self._in_order:
            try:
                return await anyio.to_thread.run_sync(action)
            except OrchestrateError:
                # The reason may quote a scorer, so it goes to stderr alone.
                raise MCPError(
                    code=types.INTERNAL_ERROR,
                    message="The episode met a fault that is not yours, and has ended.",
                ) from None

    def _step(self, tool: str, args: dict[str, Any]) -> Observation:
        if tool == self._read:
            return Observation(self._task_text)
        if tool not in (self._say, self._end):
            return self._episode.call(tool, args)
        message = args.get("message")
        if message is None and tool == self._end:
            message = ""
        if not isinstance(message, str) or args.keys() - {"message"}:
            return self._episode.refuse(tool, f"{tool} takes one argument: message, a string.")
        if tool == self._say:
            return self._episode.say(message)
        self._episode.finish(message)
        return Observation("", done=True)
