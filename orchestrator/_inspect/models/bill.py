"""All that an episode's model calls have used, those that failed included."""

from contextvars import ContextVar

from orchestrator._episode.job import Prices
from orchestrator._episode.results import Usage, Usages

from .charges import Charge

current_bill: ContextVar["Bill | None"] = ContextVar("bill", default=None)


class Bill:
    """Takes the charges of the model calls that the current task makes from now on."""

    def __init__(self) -> None:
        self._charges: dict[str, list[tuple[str, Charge]]] = {}
        current_bill.set(self)

    def add(self, role: str, model: str, charges: list[Charge]) -> None:
        """`model` is as the user names it."""
        self._charges.setdefault(role, []).extend((model, charge) for charge in charges)

    def has_charges(self, role: str) -> bool:
        return bool(self._charges.get(role))

    def usage(self, prices: Prices) -> Usages:
        return {role: _summed(charges, prices) for role, charges in sorted(self._charges.items())}


def _summed(charges: list[tuple[str, Charge]], prices: Prices) -> Usage:
    costs = [charge.cost(prices.get(model)) for model, charge in charges]
    cost = None
    if costs and None not in costs:
        cost = sum(filter(None, costs), 0.0)
    output_tokens = sum(charge.usage.output_tokens for _, charge in charges)
    total_tokens = sum(charge.usage.total_tokens for _, charge in charges)
    return Usage(
        input_tokens=total_tokens - output_tokens,
        output_tokens=output_tokens,
        total_tokens=total_tokens,
        cost_usd=cost,
        models=sorted({charge.answered_as for _, charge in charges} - {""}),
        estimated_replies=sum(charge.estimated for _, charge in charges),
    )
