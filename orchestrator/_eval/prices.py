"""The prices of a run's models: the user's own, and else the price list's."""

from collections.abc import Iterable
from pathlib import Path

import structlog
from pydantic import TypeAdapter

from orchestrator._episode.job import Prices
from orchestrator._episode.price_list import listed_price
from orchestrator._errors import InputError
from orchestrator._files import read_document
from orchestrator._settings import ModelSettings

log = structlog.get_logger()


def read_prices(file: Path | None, models: Iterable[ModelSettings]) -> Prices:
    prices: Prices = {}
    if file:
        # A price that was copied from a manifest is now the user's.
        given: Prices = read_document(file).read_as(TypeAdapter(Prices))
        prices = {name: price.model_copy(update={"source": None}) for name, price in given.items()}
    for name in sorted({model.name for model in models} - prices.keys()):
        if listed := listed_price(name):
            prices[name] = listed
        if file:
            instead = f" It is priced by {listed.source}." if listed else ""
            log.warning(
                f"{file} has no price for {name}.{instead} Add one under exactly that name."
            )
    return prices


def require_prices(prices: Prices, models: Iterable[ModelSettings]) -> None:
    """A budget in dollars could not be kept otherwise."""
    for name in sorted({model.name for model in models} - prices.keys()):
        raise InputError(
            f"--max-cost needs a price for {name}, and none is known. Add --prices FILE, with a "
            f"line such as `{name}: {{input: 1.25, output: 10}}` in dollars for a million tokens, "
            "or set --max-tokens instead."
        )
