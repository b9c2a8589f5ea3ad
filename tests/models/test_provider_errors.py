"""Errors as each provider sends them, through its real client: whose failure is each?"""

import json
from dataclasses import replace

import pytest

from tests.support.cli import REPO, lines
from tests.support.model_calls import (
    ANTHROPIC,
    BEDROCK,
    CHAT,
    DEEPSEEK,
    GOOGLE,
    OPENAI,
    OPENROUTER,
    PROVIDERS,
    talk,
)
from tests.support.model_server import DROP, Reply, call, http_error

ROWS_FILE = REPO.parent / "shared/cases/provider-errors.jsonl"
ABSENT = pytest.mark.skip(reason="../shared/cases/provider-errors.jsonl is absent")
ROWS = [pytest.param(None, marks=ABSENT)]
if ROWS_FILE.exists():
    ROWS = [pytest.param(row, id=row["case"]) for row in lines(ROWS_FILE)]


def bedrock_error(status, kind, message):
    """Bedrock names the kind in a header."""
    return Reply(status=status, body={"message": message}, headers={"x-amzn-ErrorType": kind})


def google_error(status, kind, message, *details):
    error = {"code": status, "status": kind, "message": message, "details": details}
    return Reply(status=status, body={"error": error})


def anthropic_error(status, kind, message):
    return Reply(status=status, body={"type": "error", "error": {"type": kind, "message": message}})


def quota(name):
    return {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{"quotaId": name}],
    }


@pytest.mark.parametrize("row", ROWS)
def test_each_recorded_error_gets_its_stop(row):
    found = talk(row["model"], Reply(status=row["status"], body=row["body"]))
    assert found.stop in row["stop_reason"].split(" or "), found.detail


UPSTREAM = json.dumps({"error": {"code": "context_length_exceeded", "message": "No."}})
BY_CODE = {
    "openai-quota": (OPENAI, http_error(429, "No.", "insufficient_quota"), "provider_denied"),
    "openai-rate": (OPENAI, http_error(429, "No.", "rate_limit_exceeded"), "provider_outage"),
    "openai-context": (OPENAI, http_error(400, "No.", "context_length_exceeded"), "context_limit"),
    "openai-policy": (OPENAI, http_error(400, "No.", "invalid_prompt"), "content_filter"),
    "anthropic-billing": (
        ANTHROPIC,
        anthropic_error(402, "billing_error", "No."),
        "provider_denied",
    ),
    "anthropic-size": (
        ANTHROPIC,
        anthropic_error(413, "request_too_large", "No."),
        "context_limit",
    ),
    "anthropic-busy": (
        ANTHROPIC,
        anthropic_error(529, "overloaded_error", "No."),
        "provider_outage",
    ),
    "google-key": (
        GOOGLE,
        google_error(400, "INVALID_ARGUMENT", "No.", {"reason": "API_KEY_INVALID"}),
        "provider_denied",
    ),
    "google-day": (
        GOOGLE,
        google_error(429, "RESOURCE_EXHAUSTED", "No.", quota("GenerateRequestsPerDayPerProject")),
        "provider_denied",
    ),
    "google-minute": (
        GOOGLE,
        google_error(429, "RESOURCE_EXHAUSTED", "No.", quota("GenerateRequestsPerMinute")),
        "provider_outage",
    ),
    "google-argument": (GOOGLE, google_error(400, "INVALID_ARGUMENT", "No."), "provider_rejected"),
    "bedrock-access": (
        BEDROCK,
        bedrock_error(403, "AccessDeniedException", "No."),
        "provider_denied",
    ),
    "bedrock-slow": (
        BEDROCK,
        bedrock_error(408, "ModelTimeoutException", "No."),
        "provider_outage",
    ),
    "bedrock-invalid": (
        BEDROCK,
        bedrock_error(400, "ValidationException", "No."),
        "provider_rejected",
    ),
    "deepseek-balance": (DEEPSEEK, http_error(402, "No."), "provider_denied"),
    "gateway-passes-it-on": (
        OPENROUTER,
        Reply(status=400, body={"error": {"code": 400, "metadata": {"raw": UPSTREAM}}}),
        "context_limit",
    ),
    "code-outweighs-words": (
        CHAT,
        http_error(400, "The context length is fine.", "rate_limit_exceeded"),
        "provider_outage",
    ),
    "a-limit-with-no-code": (
        CHAT,
        http_error(413, "Request too large on tokens per minute."),
        "provider_outage",
    ),
    "a-proxys-page": (CHAT, Reply(status=502, body=b"<h1>Bad gateway</h1>"), "provider_outage"),
    "a-page-with-200": (CHAT, Reply(body=b"<h1>Sign in</h1>"), "provider_outage"),
    "dropped": (CHAT, DROP, "provider_outage"),
}


@pytest.mark.parametrize("name", BY_CODE)
def test_an_error_is_read_by_its_code_whatever_its_words(name):
    model, reply, stop = BY_CODE[name]
    assert talk(model, reply).stop == stop


@pytest.mark.parametrize(
    ("said", "stop"),
    [
        ("API key not valid. Please pass a valid API key.", "provider_denied"),
        ("gpt-55 is not a valid model ID", "provider_denied"),
        ("invalid model ID", "provider_denied"),
        ("Your credit balance is too low to access the API.", "provider_denied"),
        ("Invalid model output in message 3", "provider_rejected"),
        ("Invalid 'tools': array too long.", "provider_rejected"),
        ("Invalid 'messages[2].tool_calls': array too long.", "malformed_output"),
        ("The prompt (length 9) is longer than the maximum model length", "context_limit"),
        ("max_tokens or model output limit was reached.", "output_limit"),
    ],
)
def test_a_400_without_a_code_is_read_by_its_words(said, stop):
    assert talk(CHAT, http_error(400, said)).stop == stop


@pytest.mark.parametrize("model", [CHAT, OPENAI, OPENROUTER, DEEPSEEK, ANTHROPIC])
@pytest.mark.parametrize(
    ("error", "stop"),
    [
        ({"code": 502, "message": "The upstream went away."}, "provider_outage"),
        ({"code": 402, "message": "No."}, "provider_denied"),
        ({"code": "context_length_exceeded", "message": "No."}, "context_limit"),
        ("No.", "provider_outage"),
    ],
)
def test_an_error_inside_a_200_is_read_as_one_outside(model, error, stop):
    assert talk(model, Reply(body={"error": error})).stop == stop


@pytest.mark.parametrize("kind", [None, "server_error"])
@pytest.mark.parametrize(
    "said",
    [
        "Too many tokens, please wait before trying again.",
        "Moderation service temporarily unavailable",
        "Request exceeds the maximum number of concurrent requests",
    ],
)
def test_a_servers_trouble_is_not_the_agents_for_sounding_like_it(said, kind):
    reply = Reply(body={"error": {"message": said, "type": kind}})
    assert talk(CHAT, reply).stop == "provider_outage"


@pytest.mark.parametrize("model", PROVIDERS)
def test_a_model_that_speaks_of_an_error_has_only_spoken(model):
    said = json.dumps({"error": {"code": "insufficient_quota"}, "finish_reason": "error"})
    found = talk(model, Reply(said, [call("pay", error={"code": 502})]))
    assert (found.stop, found.message.text) == ("answered", said)


@pytest.mark.parametrize("words", ["credit balance is too low", "max_tokens` must be less than"])
def test_an_error_that_quotes_the_models_words_stays_the_models(words):
    refusal = http_error(400, f"The maximum context length is passed, at: {words}")
    assert talk(CHAT, f"Your {words}.", refusal).stop == "context_limit"


def test_a_model_cannot_pass_its_overflow_off_as_a_rate_limit():
    refusal = http_error(400, "The maximum context length is passed, at: rate limit")
    assert talk(CHAT, "A rate limit.", refusal).stop == "context_limit"


def test_a_model_cannot_pass_a_rate_limit_off_as_a_spent_quota():
    limited = http_error(429, "Slow down. You sent: tokens per day")
    assert talk(CHAT, "tokens per day", limited).stop == "provider_outage"
    assert talk(CHAT, "Hello.", limited).stop == "provider_denied"


@pytest.mark.parametrize("model", [CHAT, OPENAI, ANTHROPIC])
def test_a_spent_quota_is_asked_once(model):
    found = talk(model, http_error(429, "No.", "insufficient_quota"), retries=5)
    assert (found.stop, len(found.requests)) == ("provider_denied", 1)


def test_a_models_bad_call_gets_no_second_chance_from_the_client():
    found = talk(CHAT, http_error(500, "error parsing tool call"), "Paid.", turns=1, retries=5)
    assert (found.stop, len(found.requests)) == ("malformed_output", 1)


NOT_FOUND = Reply(status=404, body=b"404 page not found", headers={"Content-Type": "text/plain"})


@pytest.mark.parametrize("model", [CHAT, OPENAI, ANTHROPIC, GOOGLE, OPENROUTER])
def test_a_404_denies_only_if_the_server_has_never_answered(model):
    assert talk(model, NOT_FOUND).stop == "provider_denied"
    assert talk(model, "One.", NOT_FOUND, "Two.").stops == [
        "answered",
        "provider_outage",
        "answered",
    ]


def test_a_stray_404_that_comes_first_is_asked_again():
    assert talk(CHAT, NOT_FOUND, "One.", turns=1).stop == "answered"


def test_a_revoked_key_denies_however_long_the_server_has_answered():
    assert talk(CHAT, "One.", replace(NOT_FOUND, status=401)).stop == "provider_denied"


def test_a_cap_that_leaves_no_room_for_the_task_is_not_the_agents_overflow():
    said = (
        "This model's maximum context length is 4096 tokens. You asked for 4000 in the completion."
    )
    first = talk(CHAT, http_error(400, said), max_output_tokens=4000)
    assert first.stop == "provider_rejected"
    assert "Lower --max-output-tokens" in first.detail
    assert (
        talk(CHAT, "Long.", http_error(400, said), max_output_tokens=4000).stop == "context_limit"
    )
