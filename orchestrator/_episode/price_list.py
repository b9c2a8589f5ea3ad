"""Known models' prices, from the list that the genai-prices package ships."""

import importlib.metadata
from decimal import Decimal
from typing import Any

from orchestrator._episode.job import Price, Tier

# By the start of a model's name in Inspect. A model that runs on the user's own machine has none.
_SELLERS = {
    "openai/azure/": "azure",
    "anthropic/azure/": "azure",
    "anthropic/bedrock/": "aws",
    "anthropic/vertex/": "google",
    "google/vertex/": "google",
    "mistral/azure/": "azure",
    "azureai/": "azure",
    "bedrock/": "aws",
    "grok/": "x-ai",
    "xai/": "x-ai",
    "gemini/": "google",
    "moonshot/": "moonshotai",
    **{
        f"{name}/": name
        for name in (
            *("openai", "anthropic", "google", "openrouter", "deepseek", "groq", "mistral"),
            *("together", "fireworks", "cerebras", "cohere", "minimax", "novita", "zai"),
        )
    },
}
_RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "input_cache_read": "cache_read_mtok",
    "input_cache_write": "cache_write_mtok",
    "input_cache_write_1h": "cache_write_1h_mtok",
}


def listed_price(model: str) -> Price | None:
    """As it stands now. None for a model that the list lacks, or does not price by the token."""
    listed = _looked_up(model.removeprefix("openai-api/"))
    if listed is None or getattr(listed, "requests_kcount", None):
        return None
    rates = {name: getattr(listed, field, None) for name, field in _RATES.items()}
    if rates["input"] is None or rates["output"] is None:
        return None
    starts = {tier.start for rate in rates.values() for tier in getattr(rate, "tiers", [])}
    return Price(
        **_above(0, rates),
        tiers=[Tier(above=start, **_above(start, rates)) for start in sorted(starts)] or None,
        source=f"genai-prices {importlib.metadata.version('genai-prices')}",
    )


def _looked_up(model: str) -> Any:
    start = next((start for start in _SELLERS if model.startswith(start)), None)
    if start is None:
        return None
    # Imported here, since it takes most of a second to load.
    import genai_prices

    try:
        found = genai_prices.calc_price(
            genai_prices.Usage(), model.removeprefix(start), provider_id=_SELLERS[start]
        )
    except LookupError:
        return None
    return found.model_price


def _above(tokens: int, rates: dict[str, Any]) -> dict[str, Any]:
    """The rates for a prompt that is just longer than this."""
    flat = {}
    for name, rate in rates.items():
        if isinstance(rate, Decimal):
            flat[name] = float(rate)
        elif rate is not None:
            reached = [tier.price for tier in rate.tiers if tier.start <= tokens]
            flat[name] = float([rate.base, *reached][-1])
    return flat
