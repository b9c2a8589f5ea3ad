"""An Inspect model as the function that judges ask."""

from inspect_ai.model import Model

from orchestrator._episode.judging import Judge

from .asking import ask_model
from .traffic import is_hung


class ModelJudge:
    """Asks a model the judges' questions about one episode."""

    def __init__(self, model: Model, name: str, attempts: int) -> None:
        self._model = model
        self.judge = Judge(name, self._ask, attempts, is_hung=lambda: is_hung(model))

    async def _ask(self, system: str, message: str) -> str:
        who = f"the judge's model, {self.judge.model}"
        note = self.judge.reasoning.append
        return await ask_model(self._model, system, message, who=who, on_reasoning=note)
