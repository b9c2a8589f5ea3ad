"""The tool-calling model agent. It has its own loop so that it sees every call, however broken."""

from inspect_ai.model import ChatMessageUser, ModelOutput, get_model
from inspect_ai.solver import TaskState

from orchestrator._episode.dialogue import Dialogue

from .. import compat
from ..history import History
from ..messages import tool_message
from ..models.calls import CUT, STOPS
from ..models.reasoning import reasoning_of
from ..tools import tool_info

_MOST_WASTED_REPLIES = 3


async def play_model(dialogue: Dialogue, state: TaskState) -> None:
    model = get_model()
    episode = dialogue.episode
    tools = [tool_info(tool, model) for tool in episode.tools]
    wasted = 0
    history = History()
    while not episode.ending:
        with compat.using(history):
            state.output = await model.generate(state.messages, tools)
        message = state.output.message
        episode.recorder.reasoned("agent", reasoning_of(message))
        if state.output.stop_reason in STOPS:
            return
        state.messages.append(message)
        episode.say(message.text)
        wasted = wasted + 1 if _is_wasted(state.output) else 0
        if wasted == _MOST_WASTED_REPLIES:
            episode.stop(CUT.stop, CUT.detail)
            return
        if not message.tool_calls:
            if (reply := await dialogue.answer()) is None:
                return
            state.messages.append(ChatMessageUser(content=reply))
        for place, call in enumerate(message.tool_calls or []):
            episode.recorder.next_is_batched = place > 0
            if call.parse_error:
                line = episode.refuse(call.function, None, call.parse_error)
            else:
                line = await episode.call(call.function, call.arguments)
            state.messages.append(tool_message(call.id, call.function, line, episode.tools))


def _is_wasted(output: ModelOutput) -> bool:
    """Whether the output cap left the reply with no call to make, or with no word in its place."""
    if output.stop_reason != "max_tokens":
        return False
    if calls := output.message.tool_calls:
        return all(call.parse_error for call in calls)
    return not output.message.text.strip()
