"""All that an episode's model calls have used, those that failed included."""

from contextvars import ContextVar

from orchestrator._episode.job import Prices
from orchestrator._episode.results import Usage, Usages

from .charges import Charge

current_bill: ContextVar["Bill | None"] = ContextVar("bill", default=None)


class Bill:
    """Takes the charges of the model calls that the current task makes from now on."""

    def __init__(self) -> None:
        self._unsummed: dict[str, list[tuple[str, Charge]]] = {}
        self._sums: dict[str, Usage] = {}
        """Of each role that has had a charge summed."""
        current_bill.set(self)

    def add(self, role: str, model: str, charges: list[Charge]) -> None:
        """`model` is as the user names it."""
        self._unsummed.setdefault(role, []).extend((model, charge) for charge in charges)

    def has_charges(self, role: str) -> bool:
        return role in self._sums or bool(self._unsummed.get(role))

    def usage(self, prices: Prices) -> Usages:
        """It is asked after every reply, so each charge is priced once."""
        for role, charges in self._unsummed.items():
            for model, charge in charges:
                cost = charge.cost(prices.get(model))
                self._sums[role] = _plus(self._sums.get(role), charge, cost)
            charges.clear()
        return {role: self._sums.get(role, Usage()) for role in sorted(self._unsummed)}


def _plus(before: Usage | None, charge: Charge, cost: float | None) -> Usage:
    """If any charge's cost is unknown, so is the sum's."""
    before = before or Usage(cost_usd=0.0)
    output_tokens = before.output_tokens + charge.usage.output_tokens
    total_tokens = before.total_tokens + charge.usage.total_tokens
    return Usage(
        input_tokens=total_tokens - output_tokens,
        output_tokens=output_tokens,
        total_tokens=total_tokens,
        cost_usd=None if cost is None or before.cost_usd is None else before.cost_usd + cost,
        models=sorted({*before.models, charge.answered_as} - {""}),
        estimated_replies=before.estimated_replies + charge.estimated,
    )
