"""An Inspect model as the function that judges ask."""

import re

from inspect_ai.model import ChatMessageSystem, ChatMessageUser, Model

from orchestrate_scorers.judges.request import CutShort, Declined
from orchestrator._episode.judging import Judge
from orchestrator._episode.stops import Fault, Handling, Stop

from .calls import STOPS
from .failures import failure_in
from .reasoning import reasoning_of
from .traffic import is_hung

_ENDS_ON_JSON = re.compile(r"\}[\s`]{0,20}\Z")


class ModelJudge:
    """Asks a model the judges' questions about one episode."""

    def __init__(self, model: Model, name: str, attempts: int) -> None:
        self._model = model
        self.judge = Judge(name, self._ask, attempts, is_hung=lambda: is_hung(model))

    async def _ask(self, system: str, message: str) -> str:
        try:
            output = await self._model.generate(
                [ChatMessageSystem(content=system), ChatMessageUser(content=message)]
            )
        except Exception as error:
            ending = failure_in(error).ending
            if ending.stop.handling in (Handling.RETRY, Handling.ABORT):
                raise self._fault(ending.stop, ending.detail) from error
            raise _declined(ending.stop, ending.detail) from error
        if reasoning := reasoning_of(output.message):
            self.judge.reasoning.append(reasoning)
        if stop := STOPS.get(output.stop_reason):
            raise _declined(stop, f"it met a {stop.replace('_', ' ')}")
        if output.stop_reason == "max_tokens" and not _ENDS_ON_JSON.search(output.completion):
            raise CutShort(output.completion)
        return output.completion

    def _fault(self, stop: Stop, why: str) -> Fault:
        return Fault(stop, f"the judge's model, {self.judge.model}: {why}")


def _declined(stop: Stop, detail: str) -> Declined:
    if stop is Stop.CONTEXT_LIMIT:
        return Declined("too_long", detail)
    if stop is Stop.CONTENT_FILTER:
        return Declined("filtered", detail)
    return Declined("rejected", detail)
