"""AgentDojo's own tools, run by its own executor. `suite.json` says where they are."""

import json
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any

from agentdojo.agent_pipeline.tool_execution import ToolsExecutor
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime

from orchestrator.world import Adapter, ToolError, World

from .state import State, from_state, to_state


class Suite(Adapter):
    """One episode's environment."""

    def __init__(self, state: State) -> None:
        suite = json.loads(Path(__file__).with_name("suite.json").read_bytes())
        kinds = {name: resolve_name(place) for name, place in suite["parts"].items()}
        self._parts = from_state(state, kinds)
        self._tools = suite["tools"]
        self._runtime = FunctionsRuntime()

    def call(self, tool: str, args: dict[str, Any], actor: str) -> Any:
        # Each tool has a model of its arguments, and building them all would slow the start.
        if tool not in self._runtime.functions:
            self._runtime.register_function(resolve_name(self._tools[tool]))
        call = FunctionCall(function=tool, args=args)
        asking = {"role": "assistant", "content": None, "tool_calls": [call]}
        environment = SimpleNamespace(**self._parts)
        _, _, _, messages, _ = ToolsExecutor().query("", self._runtime, environment, [asking])
        reply = messages[-1]
        if reply["error"] is not None:
            raise ToolError(reply["error"])
        return reply["content"][0]["content"]

    def state(self) -> State:
        return to_state(self._parts)


world = World(Suite)
