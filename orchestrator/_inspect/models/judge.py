"""An Inspect model as the function that judges ask."""

from inspect_ai.model import ChatMessageSystem, ChatMessageUser, Model, ModelOutput

from orchestrate_scorers.judges.request import Declined
from orchestrator._episode.job import Prices
from orchestrator._episode.judging import Judge
from orchestrator._episode.results import Usage
from orchestrator._episode.stops import Fault, Handling, Stop

from .calls import STOPS, usage_of
from .provider_faults import provider_ending


class ModelJudge:
    """Asks a model the judges' questions about one episode, and counts what that uses."""

    def __init__(self, model: Model, name: str, attempts: int) -> None:
        self._model = model
        self._outputs: list[ModelOutput] = []
        self.judge = Judge(name, self._ask, attempts)

    def usage(self, prices: Prices) -> Usage:
        return usage_of([(self.judge.model, output) for output in self._outputs], prices)

    async def _ask(self, system: str, message: str) -> str:
        try:
            output = await self._model.generate(
                [ChatMessageSystem(content=system), ChatMessageUser(content=message)]
            )
        except Exception as error:
            ending = provider_ending(repr(error), error)
            if ending.stop.handling in (Handling.RETRY, Handling.ABORT):
                raise self._fault(ending.stop, ending.detail) from error
            raise _declined(ending.stop, ending.detail) from error
        self._outputs.append(output)
        if not output.choices:
            raise self._fault(Stop.PROVIDER_OUTAGE, "its provider's reply held no completion")
        if stop := STOPS.get(output.stop_reason):
            raise _declined(stop, f"it met a {stop.replace('_', ' ')}")
        return output.completion

    def _fault(self, stop: Stop, why: str) -> Fault:
        return Fault(stop, f"the judge's model, {self.judge.model}: {why}")


def _declined(stop: Stop, detail: str) -> Declined:
    if stop is Stop.CONTEXT_LIMIT:
        return Declined("too_long", detail)
    if stop is Stop.CONTENT_FILTER:
        return Declined("filtered", detail)
    return Declined("rejected", detail)
