"""What an agent says that it has used, as a charge like any model call's."""

import functools

from inspect_ai.model import ModelUsage

from orchestrator._episode.price_list import listed_price
from orchestrator._episode.reported_usage import ReportedUsage

from ..models.bill import Bill
from ..models.charges import Charge

_listed_price = functools.lru_cache(maxsize=100)(listed_price)


def add_reported(bill: Bill, used: ReportedUsage) -> None:
    if not used.tokens and used.cost_usd is None:
        return
    usage = ModelUsage(
        input_tokens=used.input_tokens, output_tokens=used.output_tokens, total_tokens=used.tokens
    )
    charge = Charge(usage=usage, answered_as=used.model or "", reported_cost=used.cost_usd)
    if used.cost_usd is None and used.model and (price := _listed_price(used.model)):
        # A report may add up many requests, so its size says nothing of their tier.
        charge.reported_cost = charge.cost(price.model_copy(update={"tiers": None}))
    bill.add("agent", used.model or "", [charge])
