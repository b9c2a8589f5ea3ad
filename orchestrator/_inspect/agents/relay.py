"""Answers an agent program's model requests with the run's model, and traces what they show."""

from typing import Any

import anyio
from inspect_ai.model import (
    ChatMessage,
    ChatMessageTool,
    GenerateConfig,
    Model,
    ModelOutput,
    get_model,
)
from inspect_ai.tool import ToolCall, ToolChoice, ToolInfo
from inspect_ai.util import LimitExceededError

from orchestrator._episode.episode import Episode
from orchestrator._episode.plain_values import UnusableArguments, plain_json, plain_text
from orchestrator._episode.stops import Ending, EpisodeOver, Stop

from ..models.calls import STOPS
from ..models.failures import failure_in
from ..models.reasoning import reasoning_of
from ..sandbox.episode_sandbox import clipped


class Relay:
    """Passes one episode's requests from the program to the model, one at a time."""

    def __init__(self, episode: Episode) -> None:
        assert episode.pack.file.shell
        self._episode = episode
        self._model = get_model()
        self._output_size = episode.pack.file.shell.output_bytes
        self._asked: list[ToolCall] = []
        # Requests made at once would all pass the token limit's check before any was counted.
        self._one_request = anyio.Lock()

    async def answer(
        self,
        model: Model,
        messages: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice | None,
        config: GenerateConfig,
    ) -> ModelOutput:
        """A filter for Inspect's bridge. Of the request, only what is named here goes on."""
        # A tool's options can switch on a provider's own search or code execution.
        tools = [tool.model_copy(update={"options": None}) for tool in tools]
        config = GenerateConfig(
            stop_seqs=config.stop_seqs,
            parallel_tool_calls=config.parallel_tool_calls,
            response_schema=config.response_schema,
        )
        async with self._one_request:
            if not self._episode.ending:
                self.trace_calls(messages)
                try:
                    return self._record_reply(await self._ask(messages, tools, tool_choice, config))
                except EpisodeOver:
                    pass
                except LimitExceededError as limit:
                    self._episode.stop(Stop.TOKEN_LIMIT, limit.message)
                except Exception as error:
                    # Ended here, since a client would retry for ever on time that is not counted.
                    ending = await self._ending_for(error, bool(tools))
                    self._episode.stop(ending.stop, ending.detail)
        await anyio.sleep_forever()  # The episode has ended, which cancels this.
        raise AssertionError

    def trace_calls(self, messages: list[ChatMessage]) -> None:
        """Trace the calls of the last reply, with the results that `messages` report for them."""
        reported = {m.tool_call_id: m.text for m in messages if isinstance(m, ChatMessageTool)}
        asked, self._asked = self._asked, []
        for call in asked:
            said = reported.get(call.id)
            output = None if said is None else clipped(said, self._output_size)
            self._episode.recorder.called(
                actor="agent", result={"output": output}, **_as_line(call)
            )

    async def _ask(
        self,
        messages: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice | None,
        config: GenerateConfig,
    ) -> ModelOutput:
        try:
            return await self._model.generate(messages, tools, tool_choice, config)
        except LimitExceededError:
            raise
        except Exception as error:
            if not failure_in(error).stray or await self._plain_request_fails(bool(tools)):
                raise
        # The gateway is back, so only now would a refusal say anything about this request.
        return await self._model.generate(messages, tools, tool_choice, config)

    def _record_reply(self, output: ModelOutput) -> ModelOutput:
        self._episode.recorder.reasoned("agent", reasoning_of(output.message))
        if output.stop_reason not in STOPS:
            self._episode.say(output.message.text)
            for _ in output.message.tool_calls or []:
                self._episode.begin_step()
            self._asked = list(output.message.tool_calls or [])
        return output

    async def _ending_for(self, error: Exception, with_tools: bool) -> Ending:
        """A refusal is the program's doing if the provider accepts a plain request."""
        failure = failure_in(error)
        ending = failure.ending
        refused = ending.stop in (Stop.PROVIDER_REJECTED, Stop.PROVIDER_DENIED)
        if not (refused or failure.stray or failure.unsent):
            return ending
        why = f"The program's request was refused: {ending.detail}"
        if again := await self._plain_request_fails(with_tools):
            return again
        return Ending(Stop.MALFORMED_OUTPUT, why)

    async def _plain_request_fails(self, with_tools: bool) -> Ending | None:
        tools = []
        if with_tools:
            tools.append(ToolInfo(name="wait", description="Do nothing."))
        config = GenerateConfig(max_tokens=16)
        if self._model.config.reasoning_effort or self._model.config.reasoning_tokens:
            config = GenerateConfig()  # A cap below the budget for reasoning would be refused.
        try:
            await self._model.generate("Say OK.", tools, config=config)
        except LimitExceededError:
            pass
        except Exception as again:
            return failure_in(again).ending
        return None


def _as_line(call: ToolCall) -> dict[str, Any]:
    """The prefix keeps a call that the program merely reports from passing as one of the pack's."""
    try:
        args = plain_json(call.arguments)
    except UnusableArguments:
        args = {"unreadable": clipped(str(call.arguments), 2**20)}
    if call.function.lower() == "bash" and isinstance(args.get("command"), str):
        return {"tool": "bash", "args": args}
    return {"tool": f"program:{plain_text(call.function[:200])}", "args": args}
