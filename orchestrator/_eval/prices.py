"""The user's price list."""

from collections.abc import Iterable
from pathlib import Path

import structlog
from pydantic import TypeAdapter

from orchestrator._episode.job import Prices
from orchestrator._files import read_document
from orchestrator._settings import ModelSettings

log = structlog.get_logger()


def read_prices(file: Path | None, models: Iterable[ModelSettings]) -> Prices:
    if file is None:
        return {}
    prices: Prices = read_document(file).read_as(TypeAdapter(Prices))
    for name in sorted({model.name for model in models} - prices.keys()):
        log.warning(f"{file} has no price for {name}. Add one under exactly that name.")
    return prices
