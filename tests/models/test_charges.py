"""What a reply costs, by each provider's own way of counting."""

import pytest

from orchestrator._episode.job import Price
from orchestrator._episode.price_list import listed_price
from tests.support.model_calls import (
    ANTHROPIC,
    BEDROCK,
    CHAT,
    DEEPSEEK,
    GOOGLE,
    OLLAMA,
    OPENAI,
    OPENROUTER,
    VLLM,
    talk,
)
from tests.support.model_server import Reply

# So that a cost's digits show the counts: 1,000,000 fresh + 10,000 read + 100 written + 1 output.
RATES = {"input": 1e12, "input_cache_read": 1e10, "input_cache_write": 1e8, "output": 1e6}
PRICE = Price(**RATES)


def using(usage, field="usage", **reply):
    return Reply("Paid.", edit=lambda body: body.update({field: usage}), **reply)


def chat(prompt, completion, total, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total, **more}


THOUGHT = {"completion_tokens_details": {"reasoning_tokens": 40}}
CACHED = {"prompt_tokens_details": {"cached_tokens": 20}}
BILLS = {
    "reasoning-inside": (CHAT, using(chat(10, 45, 55, **THOUGHT)), 10_00_00_45),
    "reasoning-beside": (CHAT, using(chat(10, 5, 55, **THOUGHT)), 10_00_00_45),
    "reasoning-in-the-total-alone": (CHAT, using(chat(10, 5, 55)), 10_00_00_45),
    "no-total": (CHAT, using(chat(10, 5, None, **THOUGHT)), 10_00_00_45),
    "cached-inside": (CHAT, using(chat(30, 5, 35, **CACHED)), 10_20_00_05),
    "cached-beside": (CHAT, using(chat(30, 5, 55, **CACHED)), 30_20_00_05),
    "vllm": (VLLM, using(chat(30, 45, 75, **CACHED, **THOUGHT)), 10_20_00_45),
    "deepseek": (
        DEEPSEEK,
        using(chat(30, 45, 75, prompt_cache_hit_tokens=20, prompt_cache_miss_tokens=10)),
        10_20_00_45,
    ),
    "openrouter": (
        OPENROUTER,
        using(
            chat(60, 5, 65, prompt_tokens_details={"cached_tokens": 20, "cache_write_tokens": 30})
        ),
        10_20_30_05,
    ),
    "openai": (
        OPENAI,
        using(
            {
                "input_tokens": 30,
                "input_tokens_details": {"cached_tokens": 20},
                "output_tokens": 45,
                "output_tokens_details": {"reasoning_tokens": 40},
                "total_tokens": 75,
            }
        ),
        10_20_00_45,
    ),
    "anthropic": (
        ANTHROPIC,
        using(
            {
                "input_tokens": 10,
                "cache_read_input_tokens": 20,
                "cache_creation_input_tokens": 30,
                "output_tokens": 45,
            }
        ),
        10_20_30_45,
    ),
    "google": (
        GOOGLE,
        using(
            {
                "promptTokenCount": 30,
                "cachedContentTokenCount": 20,
                "candidatesTokenCount": 5,
                "thoughtsTokenCount": 40,
                "totalTokenCount": 75,
            },
            "usageMetadata",
        ),
        10_20_00_45,
    ),
    "bedrock": (
        BEDROCK,
        using(
            {
                "inputTokens": 10,
                "cacheReadInputTokens": 20,
                "cacheWriteInputTokens": 30,
                "outputTokens": 45,
                "totalTokens": 105,
            }
        ),
        10_20_30_45,
    ),
    "a-fault-that-was-billed": (CHAT, using(chat(10, 5, 15), finish_reason="abort"), 10_00_00_05),
}


@pytest.mark.parametrize("name", BILLS)
def test_each_token_is_billed_once_at_its_own_rate(name):
    model, reply, dollars = BILLS[name]
    usage = talk(model, reply, prices=PRICE).usage
    assert usage.cost_usd == dollars
    assert usage.total_tokens == sum(dollars // 100**place % 100 for place in range(4))
    assert usage.estimated_replies == 0


def test_writes_to_the_hour_long_cache_have_their_own_rate():
    kept = {"ephemeral_5m_input_tokens": 10, "ephemeral_1h_input_tokens": 20}
    usage = {"input_tokens": 0, "output_tokens": 1, "cache_creation_input_tokens": 30}
    price = Price(**RATES, input_cache_write_1h=1e12)

    def edit(body):
        body["usage"] = {**usage, "cache_creation": kept}
        body["content"].insert(0, {"type": "thinking", "thinking": "Hmm.", "signature": "s"})

    found = talk(ANTHROPIC, Reply("Paid.", edit=edit), prices=price)
    assert found.usage.cost_usd == 20_00_10_01


def test_a_long_prompt_moves_its_own_request_to_the_dearer_rates():
    price = Price(input=1e6, output=1e6, tiers=[{"above": 100, "input": 2e6, "output": 3e6}])
    found = talk(CHAT, Reply("A.", tokens=(100, 10)), Reply("B.", tokens=(101, 10)), prices=price)
    assert found.usage.cost_usd == 110 + 202 + 30


def test_a_gateways_own_figure_outweighs_the_price_list_but_not_the_users_price():
    reply = using(chat(10, 5, 15, cost=0.25))
    assert talk(OPENROUTER, reply).usage.cost_usd == 0.25
    assert talk(OPENROUTER, reply, prices=Price(**RATES, source="a list")).usage.cost_usd == 0.25
    assert talk(OPENROUTER, reply, prices=PRICE).usage.cost_usd == 10_00_00_05


@pytest.mark.parametrize("usage", [None, {}, chat(0, 0, 0), chat(-5, "many", None)])
def test_a_reply_without_usage_is_estimated_and_marked(usage):
    reply = Reply("x" * 4000, edit=lambda body: body.update(usage=usage))
    found = talk(CHAT, reply, prices=Price(input=0, output=1e6))
    assert (found.usage.estimated_replies, found.usage.cost_usd) == (1, 1000)
    assert found.usage.input_tokens > 0
    assert found.outputs[0].usage.output_tokens == 1000, "The token limit goes by this."


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, GOOGLE, OPENROUTER])
def test_other_formats_are_estimated_too(model):
    def edit(body):
        body.pop("usage", None)
        body.pop("usageMetadata", None)

    usage = talk(model, Reply("x" * 4000, edit=edit), max_output_tokens=2000).usage
    assert (usage.estimated_replies, usage.output_tokens) == (1, 1000)


@pytest.mark.parametrize(
    ("model", "rates"),
    [
        ("openai/gpt-4o-2024-08-06", (2.5, 1.25, 10)),
        ("anthropic/claude-sonnet-4-5", (3, 0.3, 15)),
        ("google/gemini-2.0-flash", (0.1, 0.025, 0.4)),
    ],
)
def test_known_models_have_their_makers_prices(model, rates):
    price = listed_price(model)
    assert (price.input, price.input_cache_read, price.output) == rates
    assert price.source.startswith("genai-prices ")


def test_the_price_list_brings_its_tiers():
    price = listed_price(ANTHROPIC)
    assert [price.for_prompt(tokens).output for tokens in (200_000, 200_001)] == [15, 22.5]


@pytest.mark.parametrize("model", [CHAT, OLLAMA, "vllm/gpt-4o", "openai/no-such-model"])
def test_a_local_or_unknown_model_gets_no_ones_price(model):
    assert listed_price(model) is None
