"""A model as the user of driven episodes."""

from orchestrator._episode.job import Prices
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._inspect.models.bill import Bill
from orchestrator._inspect.models.opening import open_model
from orchestrator._inspect.models.prompted_user import model_user
from orchestrator._settings import ModelSettings
from orchestrator._simulator.simulator import Simulator, UserContext


class DrivenUser:
    """Opens the model once, and bills each episode for its own calls."""

    def __init__(self, settings: ModelSettings, prices: Prices) -> None:
        self._model, self._prices = open_model(settings, 1, "user"), prices

    def join(self, runner: EpisodeRunner) -> None:
        def new_user(part: UserContext) -> Simulator:
            bill = Bill()  # Here, since it takes the charges of the task that makes it.
            runner.usage = lambda: bill.usage(self._prices)
            return model_user(part, self._model)

        runner.user_factory = new_user
