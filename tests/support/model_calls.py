"""Calls a stand-in server through a provider's real client, with no episode around the call."""

import asyncio
import os
from dataclasses import dataclass
from unittest import mock

from inspect_ai.model import ChatMessageTool, ChatMessageUser, ModelOutput
from inspect_ai.tool import ToolInfo, ToolParam, ToolParams

from orchestrator._episode.results import Usage
from orchestrator._inspect.models.bill import Bill
from orchestrator._inspect.models.failures import failure_in
from orchestrator._inspect.models.opening import open_model
from orchestrator._settings import ModelSettings

from .model_server import ModelServer

CHAT = "openai-api/local/tiny"
OPENAI = "openai/gpt-5"
ANTHROPIC = "anthropic/claude-sonnet-4-5"
GOOGLE = "google/gemini-2.5-pro"
BEDROCK = "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0"
OPENROUTER = "openrouter/qwen/qwen3-32b"
DEEPSEEK = "deepseek/deepseek-chat"
VLLM = "vllm/qwen"
OLLAMA = "ollama/qwen3"
PROVIDERS = [CHAT, OPENAI, ANTHROPIC, GOOGLE, BEDROCK, OPENROUTER, DEEPSEEK, VLLM, OLLAMA]

_AMOUNT = {"amount": ToolParam(type="integer", description="In euros.")}
_TOOLS = [ToolInfo(name="pay", description="Pay.", parameters=ToolParams(properties=_AMOUNT))]
_STOPS = {
    "model_length": "context_limit",
    "content_filter": "content_filter",
    "max_tokens": "output_limit",
}


@dataclass
class Talk:
    stops: list[str]
    """For each turn: why it could end the episode, or "answered"."""
    outputs: list[ModelOutput]
    detail: str
    usage: Usage
    requests: list

    @property
    def stop(self):
        return self.stops[-1]

    @property
    def message(self):
        return self.outputs[-1].message


def talk(model, *replies, turns=None, prices=None, **settings):
    """One turn for each reply, unless `turns` is given. The last reply is sent again if needed."""

    def respond(request):
        return replies[min(len(server.requests), len(replies)) - 1]

    async def converse(opened):
        bill, messages = Bill(), [ChatMessageUser(content="Pay 5.")]
        for _ in range(turns or len(replies)):
            try:
                output = await opened.generate(messages, _TOOLS)
            except Exception as error:
                ending = failure_in(error).ending
                found.stops.append(ending.stop.value)
                found.detail = ending.detail
                continue
            found.stops.append(_STOPS.get(output.stop_reason, "answered"))
            found.outputs.append(output)
            answers = [
                ChatMessageTool(content="Paid.", tool_call_id=one.id, function=one.function)
                for one in output.message.tool_calls or []
            ]
            messages += [output.message, *(answers or [ChatMessageUser(content="Go on.")])]
        await opened.api.aclose()
        found.usage = bill.usage({model: prices} if prices else {})["agent"]

    with ModelServer(respond) as server, mock.patch.dict(os.environ, server.env):
        found = Talk([], [], "", Usage(), server.requests)
        url = server.flags(model)[-1]
        given = ModelSettings(name=model, base_url=url, **{"retries": 0, **settings})
        asyncio.run(converse(open_model(given, 1)))
    return found
