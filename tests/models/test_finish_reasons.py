"""Why a reply ended, in each provider's words, and replies that say nothing at all."""

import pytest

from tests.support.model_calls import (
    ANTHROPIC,
    BEDROCK,
    CHAT,
    DEEPSEEK,
    GOOGLE,
    OPENAI,
    OPENROUTER,
    PROVIDERS,
    VLLM,
    talk,
)
from tests.support.model_server import Call, Reply, call

REASONS = {
    CHAT: {"stop": "answered", "length": "output_limit", "content_filter": "content_filter"},
    ANTHROPIC: {
        "end_turn": "answered",
        "stop_sequence": "answered",
        "max_tokens": "output_limit",
        "refusal": "content_filter",
        "model_context_window_exceeded": "context_limit",
    },
    GOOGLE: {
        "STOP": "answered",
        "MAX_TOKENS": "output_limit",
        "SAFETY": "content_filter",
        "RECITATION": "content_filter",
        "PROHIBITED_CONTENT": "content_filter",
        "MALFORMED_FUNCTION_CALL": "malformed_output",
        "UNEXPECTED_TOOL_CALL": "malformed_output",
        "OTHER": "provider_outage",
    },
    BEDROCK: {
        "end_turn": "answered",
        "max_tokens": "output_limit",
        "guardrail_intervened": "content_filter",
        "content_filtered": "content_filter",
        "malformed_tool_use": "malformed_output",
        "model_context_window_exceeded": "context_limit",
    },
    OPENROUTER: {"stop": "answered", "length": "output_limit", "error": "provider_outage"},
    VLLM: {"stop": "answered", "length": "output_limit", "abort": "provider_outage"},
    DEEPSEEK: {"length": "output_limit", "insufficient_system_resource": "provider_outage"},
}


def without_usage(body):
    body.pop("usage", None)
    body.pop("usageMetadata", None)


def choice(**fields):
    return lambda body: body["choices"][0].update(fields)


def incomplete(reason):
    return lambda body: body.update(status="incomplete", incomplete_details={"reason": reason})


@pytest.mark.parametrize(
    ("model", "reason"), [(model, reason) for model, known in REASONS.items() for reason in known]
)
def test_each_reason_gets_its_stop(model, reason):
    assert talk(model, Reply("I will", finish_reason=reason)).stop == REASONS[model][reason]


@pytest.mark.parametrize(
    ("edit", "stop"),
    [
        (incomplete("max_output_tokens"), "output_limit"),
        (incomplete("content_filter"), "content_filter"),
        (incomplete("sunspots"), "provider_outage"),
        (lambda body: body.update(status="cancelled"), "provider_outage"),
        (
            lambda body: body.update(status="failed", error={"code": "server_error"}),
            "provider_outage",
        ),
    ],
)
def test_openais_responses_tell_by_their_status(edit, stop):
    assert talk(OPENAI, Reply("I will", edit=edit)).stop == stop


@pytest.mark.parametrize("model", REASONS)
@pytest.mark.parametrize("calls", [[], [call("pay", amount=5)]], ids=["words", "call"])
def test_an_unknown_reason_is_never_a_finished_answer(model, calls):
    assert talk(model, Reply("Paid.", calls, "sunspots")).stop == "provider_outage"


@pytest.mark.parametrize(
    ("plain", "upstream", "stop"),
    [
        ("error", "MALFORMED_FUNCTION_CALL", "malformed_output"),
        ("stop", "MAX_TOKENS", "output_limit"),
        ("stop", "a_word_of_its_own", "answered"),
    ],
)
def test_a_gateways_plain_reason_does_not_hide_its_upstreams(plain, upstream, stop):
    reply = Reply("I will", finish_reason=plain, edit=choice(native_finish_reason=upstream))
    assert talk(OPENROUTER, reply).stop == stop


def test_a_prompt_that_google_blocks_is_filtered_and_one_that_it_ignores_is_not():
    blocked = Reply(body={"promptFeedback": {"blockReason": "SAFETY"}})
    assert talk(GOOGLE, blocked).stop == "content_filter"
    assert talk(GOOGLE, Reply(body={"modelVersion": "m"})).stop == "provider_outage"


@pytest.mark.parametrize("model", PROVIDERS)
def test_an_empty_reply_is_the_models_only_if_it_was_counted(model):
    assert talk(model, Reply(tokens=(0, 0))).stop == "provider_outage"
    assert talk(model, Reply(tokens=(100, 0))).stop == "answered"


@pytest.mark.parametrize("model", [CHAT, OPENAI, GOOGLE])
def test_an_empty_reply_with_no_usage_is_an_outage(model):
    assert talk(model, "One.", Reply(edit=without_usage)).stop == "provider_outage"


def test_a_server_that_never_counts_does_not_excuse_a_silent_model():
    found = talk(CHAT, Reply("One.", edit=without_usage), Reply(edit=without_usage))
    assert found.stops == ["answered", "answered"]


def test_a_missing_reason_is_a_broken_reply_unless_the_server_never_gives_one():
    unreasoned = Reply("I will", edit=choice(finish_reason=None))
    assert talk(CHAT, "One.", unreasoned).stops == ["answered", "provider_outage"]
    assert talk(CHAT, unreasoned, turns=2).stops == ["answered", "answered"]
    assert talk(CHAT, unreasoned, "Whole.", turns=1).message.text == "Whole."


def test_without_a_reason_only_a_call_that_is_whole_is_made():
    whole, begun = (
        Reply(calls=[Call("pay", arguments)], edit=choice(finish_reason=None))
        for arguments in ('{"amount": 5}', "")
    )
    assert talk(CHAT, "One.", whole, begun).stops == ["answered", "answered", "provider_outage"]


def test_a_call_that_the_server_could_not_read_is_the_models_failure():
    assert talk(CHAT, Reply(finish_reason="tool_calls")).stop == "malformed_output"


@pytest.mark.parametrize(
    ("model", "cut"),
    [
        (CHAT, Reply(calls=[Call("pay", '{"amount": 5')], finish_reason="length")),
        (CHAT, Reply(calls=[Call("pay", "")], finish_reason="length")),
        (ANTHROPIC, Reply(calls=[call("pay", amount=5)], finish_reason="max_tokens")),
    ],
)
def test_a_call_that_the_cap_may_have_cut_is_not_made(model, cut):
    assert talk(model, cut).message.tool_calls[0].parse_error


def test_a_call_that_was_whole_before_the_cap_is_made():
    [made] = talk(
        CHAT, Reply(calls=[call("pay", amount=5)], finish_reason="length")
    ).message.tool_calls
    assert (made.arguments, made.parse_error) == ({"amount": 5}, None)


@pytest.mark.parametrize("model", [CHAT, ANTHROPIC])
@pytest.mark.parametrize("said", ["", " \n", "<think>Hmm.</think>"])
def test_a_silent_turn_cannot_get_the_next_request_refused(model, said):
    found = talk(model, said, "Hello.")
    assert found.requests[1].texts("assistant")[0].strip()
