"""An Inspect model as the reader of a guided user."""

from collections.abc import Callable

from inspect_ai.model import Model
from inspect_ai.util import suspend_token_limit

from orchestrator._episode.stops import Fault, Stop
from orchestrator._simulator.guided import GuidedUser
from orchestrator._simulator.guided_reader import CannotRead
from orchestrator._simulator.simulator import Turn, UserContext

from .asking import ask_model


class ModelGuidedUser(GuidedUser):
    """A guided user whose model's tokens and faults are not the agent's."""

    def __init__(self, part: UserContext, model: Model, mask: Callable[[str], str]) -> None:
        super().__init__(part, self._ask, mask)
        self._model, self._note_reasoning = model, part.note_reasoning
        self._who = f"the user's model, {model}"

    async def reply(self, heard: str) -> Turn:
        try:
            return await super().reply(heard)
        except CannotRead as why:
            raise Fault(Stop.SIMULATOR_FAULT, f"{self._who}: {why}") from None

    async def _ask(self, system: str, message: str) -> str:
        with suspend_token_limit():
            return await ask_model(
                self._model, system, message, who=self._who, on_reasoning=self._note_reasoning
            )
