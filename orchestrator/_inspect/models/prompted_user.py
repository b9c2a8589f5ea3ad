"""A model user whose prompt is the task's own. Words pass to and from it unchanged."""

from inspect_ai.model import ChatMessageUser, Model

from orchestrator._simulator import own_prompt
from orchestrator._simulator.simulator import Turn, UserContext

from .user import ModelUser, NoReply

_MOST_TOOL_ROUNDS = 100
_MOST_CALLS_AT_ONCE = 64


class PromptedUser(ModelUser):
    """Follows τ²-bench's rules of turn-taking. It recovers from a failed reply as any model user."""

    def __init__(self, part: UserContext, model: Model) -> None:
        super().__init__(part, model)
        self._rounds_left = _MOST_TOOL_ROUNDS

    def _system_prompt(self) -> str:
        return own_prompt.system_prompt(self._part.user)

    def _hearing(self, heard: str) -> ChatMessageUser:
        return ChatMessageUser(content=heard) if heard.strip() else super()._hearing(heard)

    def _as_turn(self, said: str, heard: str) -> Turn:
        return own_prompt.as_turn(said, self._part.user.stop_words)

    async def _speak(self) -> str:
        while True:
            may_act = self._rounds_left > 0
            message = await self._generate(may_act=may_act)
            calls = (message.tool_calls or [])[:_MOST_CALLS_AT_ONCE] if may_act else []
            if not calls and not message.text.strip():
                raise NoReply("its reply was empty")
            self._messages.append(message.model_copy(update={"tool_calls": calls or None}))
            if not calls:
                return message.text
            self._rounds_left -= 1
            self._part.note_reasoning(message.text)  # Nobody hears words beside a call.
            await self._act_on(calls)


def model_user(part: UserContext, model: Model) -> ModelUser:
    return PromptedUser(part, model) if part.user.prompt else ModelUser(part, model)
