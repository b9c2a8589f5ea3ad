"""A user played by a model. To that model, the agent's words come in the user role."""

import dataclasses

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Model,
)
from inspect_ai.tool import ToolCall, ToolCallError, ToolChoice
from inspect_ai.util import suspend_token_limit

from orchestrator._episode.fork.history import batches
from orchestrator._episode.stops import Fault, Handling, Stop
from orchestrator._simulator import prompt
from orchestrator._simulator.simulator import (
    COULD_NOT_READ,
    EarlierTurn,
    Turn,
    UserContext,
    abridged,
)

from ..messages import calls_and_replies, tool_message
from ..tools import tool_info
from .calls import STOPS
from .failures import failure_in
from .reasoning import reasoning_of

_MOST_TOOL_ROUNDS = 8
_MOST_CALLS_AT_ONCE = 8
_SHORTENED_LENGTH = 1000


class NoReply(Exception):
    """The model gave nothing usable, and what the agent said may be why."""

    def __init__(self, why: str, stop: Stop | None = None) -> None:
        super().__init__(why)
        self.overflowed = stop is Stop.CONTEXT_LIMIT


class ModelUser:
    """Plays the user of one conversation by asking a model for each turn."""

    def __init__(self, part: UserContext, model: Model) -> None:
        self._part, self._model = part, model
        self._messages: list[ChatMessage] = [
            ChatMessageSystem(content=self._system_prompt()),
            ChatMessageUser(content=part.user.greeting or prompt.GREETING),
        ]
        self._beginning = list(self._messages)
        """All that came before the agent's first words."""
        self._tools = [tool_info(tool, model) for tool in part.tools]

    async def open(self) -> Turn:
        for _ in range(3):
            try:
                opening = await self._speak()
                turn = self._as_turn(opening, "")
                if turn.text and not turn.unheard:
                    self._beginning.append(ChatMessageAssistant(content=opening))
                    return turn
                why = "it left without a word to the agent"
            except NoReply as failure:
                why = str(failure)
            self._messages = list(self._beginning)
            self._ask_again(len(self._messages) - 1, shorten=False)
        raise self._fault(why)

    async def reply(self, heard: str) -> Turn:
        """Each retry shows less of the agent's text, and the last shows none.

        So a fault cannot be of the agent's making, which would turn its failure into an error.
        """
        start = len(self._messages)
        self._messages.append(self._hearing(heard))
        marks: tuple[str, ...] = ()
        for remedy in ("ask again", "hide the message", "hide them all", None):
            try:
                turn = self._as_turn(await self._speak(), heard)
                return dataclasses.replace(turn, marks=turn.marks + marks)
            except NoReply as failure:
                why, overflowed = str(failure), failure.overflowed
            if overflowed or remedy != "ask again":
                marks = (COULD_NOT_READ,)
            if remedy == "ask again":
                self._ask_again(start, shorten=overflowed)
            elif remedy == "hide the message":
                self._messages[start:] = [ChatMessageUser(content=prompt.UNREADABLE)]
            else:
                self._messages = [*self._beginning, ChatMessageUser(content=prompt.UNREADABLE)]
        raise self._fault(why)

    async def recall(self, turn: EarlierTurn) -> None:
        if turn.heard is not None:
            self._messages.append(self._hearing(turn.heard))
        for calls in batches(turn.calls):
            self._messages += calls_and_replies("", calls, self._part.tools)
        self._messages.append(ChatMessageAssistant(content=turn.said.text))
        if turn.heard is None:
            self._beginning.append(self._messages[-1])

    def _system_prompt(self) -> str:
        return prompt.system_prompt(self._part)

    def _hearing(self, heard: str) -> ChatMessageUser:
        return ChatMessageUser(content=abridged(heard).strip() or prompt.SILENCE)

    def _as_turn(self, said: str, heard: str) -> Turn:
        return prompt.as_turn(said, abridged(heard))

    def _ask_again(self, latest: int, *, shorten: bool) -> None:
        for place, message in enumerate(self._messages):
            if isinstance(message, ChatMessageUser):
                text = message.text
                if shorten:
                    text = abridged(text, _SHORTENED_LENGTH)
                if place == latest:
                    text += f"\n\n{prompt.NUDGE}"
                self._messages[place] = ChatMessageUser(content=text)

    async def _speak(self) -> str:
        """Its words, once it has finished with its tools."""
        said = []
        for rounds_left in range(_MOST_TOOL_ROUNDS, -1, -1):
            may_act = rounds_left > 0
            message = await self._generate(may_act=may_act)
            calls: list[ToolCall] = []
            if may_act and message.tool_calls:
                calls = message.tool_calls[:_MOST_CALLS_AT_ONCE]
            if text := message.text.strip():
                said.append(text)
            if text or calls:
                self._messages.append(message.model_copy(update={"tool_calls": calls or None}))
            if not calls:
                break
            await self._act_on(calls)
        if not said:
            raise NoReply("its reply was empty")
        if not text:
            # It spoke beside a call. Some servers refuse a user's turn straight after a tool's.
            self._messages.append(ChatMessageAssistant(content=""))
        return "\n\n".join(dict.fromkeys(said))

    async def _act_on(self, calls: list[ToolCall]) -> None:
        has_acted = False
        for call in calls:
            if has_acted and not call.parse_error:
                self._part.note_batched()
            self._messages.append(await self._act(call))
            has_acted |= not call.parse_error

    async def _act(self, call: ToolCall) -> ChatMessageTool:
        if not call.parse_error:
            line = await self._part.act(call.function, call.arguments)
            return tool_message(call.id, call.function, line, self._part.tools)
        return ChatMessageTool(
            content=call.parse_error,
            tool_call_id=call.id,
            function=call.function,
            error=ToolCallError("parsing", call.parse_error),
        )

    async def _generate(self, *, may_act: bool) -> ChatMessageAssistant:
        tool_choice: ToolChoice | None = None if may_act else "none"
        try:
            with suspend_token_limit():
                output = await self._model.generate(
                    list(self._messages), self._tools, tool_choice=tool_choice
                )
        except Exception as error:
            ending = failure_in(error).ending
            if ending.stop.handling in (Handling.RETRY, Handling.ABORT):
                raise self._fault(ending.detail, ending.stop) from error
            raise NoReply(ending.detail, ending.stop) from error
        self._part.note_reasoning(reasoning_of(output.message))
        if output.stop_reason == "max_tokens":
            raise NoReply("its reply was cut by the cap on output tokens")
        if stop := STOPS.get(output.stop_reason):
            raise NoReply(f"it met a {stop.replace('_', ' ')}", stop)
        return output.message

    def _fault(self, why: str, stop: Stop = Stop.SIMULATOR_FAULT) -> Fault:
        return Fault(stop, f"the user's model, {self._model}: {why}")
