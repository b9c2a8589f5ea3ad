"""Reasoning is set apart from speech, and goes back as its provider requires."""

import json

import pytest

from orchestrator._inspect.models.reasoning import reasoning_of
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
from tests.support.model_server import Reply, call

THOUGHT, SAID, SEAL = "It may be 391.", "It is 381.", "c2lnbmVk"
PAY = call("pay", amount=5)


def fields(**given):
    return lambda body: body["choices"][0]["message"].update(given)


def first_in(part, *path):
    def edit(body):
        for step in path:
            body = body[step]
        body.insert(0, part)

    return edit


def google_thinks(body):
    parts = body["candidates"][0]["content"]["parts"]
    parts[-1]["thoughtSignature"] = SEAL
    parts.insert(0, {"text": THOUGHT, "thought": True})


SUMMARY = [{"type": "summary_text", "text": THOUGHT}]
DETAILS = [{"type": "reasoning.text", "text": THOUGHT, "signature": SEAL}]
PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]},
    {"type": "text", "text": SAID},
]
SEALED = {
    OPENAI: first_in(
        {"type": "reasoning", "id": "rs_1", "summary": SUMMARY, "encrypted_content": SEAL}, "output"
    ),
    ANTHROPIC: first_in({"type": "thinking", "thinking": THOUGHT, "signature": SEAL}, "content"),
    GOOGLE: google_thinks,
    BEDROCK: first_in(
        {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": SEAL}}},
        *("output", "message", "content"),
    ),
    OPENROUTER: fields(reasoning=THOUGHT, reasoning_details=DETAILS),
}
OWN_FIELDS = [
    *SEALED.items(),
    (DEEPSEEK, fields(reasoning_content=THOUGHT)),
    (VLLM, fields(reasoning=THOUGHT)),
    (OLLAMA, fields(reasoning=THOUGHT)),
    (CHAT, fields(reasoning_content=THOUGHT)),
    (CHAT, fields(content=PARTS)),
]


@pytest.mark.parametrize(("model", "edit"), OWN_FIELDS)
def test_reasoning_in_a_field_of_its_own_is_not_speech(model, edit):
    output = talk(model, Reply(SAID, edit=edit)).outputs[0]
    assert (output.message.text, output.completion) == (SAID, SAID)
    assert reasoning_of(output.message) == THOUGHT


@pytest.mark.parametrize("model", SEALED)
def test_signed_reasoning_goes_back_with_its_signature(model):
    found = talk(model, Reply(calls=[PAY], edit=SEALED[model]), "Paid.")
    assert SEAL in json.dumps(found.requests[1].messages)
    assert SEAL not in "".join(
        found.requests[1].texts("assistant") + found.requests[1].texts("model")
    )


def test_deepseek_gets_its_reasoning_back_in_its_own_field():
    found = talk(DEEPSEEK, Reply(calls=[PAY], edit=fields(reasoning_content=THOUGHT)), "Paid.")
    assert found.requests[1].messages[1]["reasoning_content"] == THOUGHT


def test_any_gateway_gets_its_details_back_in_their_own_field():
    found = talk(CHAT, Reply(SAID, [PAY], edit=SEALED[OPENROUTER]), "Paid.")
    sent = found.requests[1].messages[1]
    assert (sent["content"], sent["reasoning_details"]) == (SAID, DETAILS)


def test_gemini_in_openais_format_gets_each_calls_signature_back():
    signed = {"google": {"thought_signature": SEAL}}

    def sign(body):
        body["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signed

    found = talk(CHAT, Reply(calls=[PAY], edit=sign), "Paid.")
    assert found.requests[1].messages[1]["tool_calls"][0]["extra_content"] == signed


@pytest.mark.parametrize("model", [CHAT, VLLM, BEDROCK])
@pytest.mark.parametrize(
    ("text", "speech"),
    [
        (f"<think>{THOUGHT}</think>{SAID}", SAID),
        (f"\n<think>\n{THOUGHT}\n</think>\n\n{SAID}", SAID),
        (f"<thinking>{THOUGHT}</thinking> {SAID}", SAID),
        (f"{THOUGHT}\n</think>\n\n{SAID}", SAID),
        (f"<think>{THOUGHT}", ""),
        (f"<thought>{THOUGHT}</thought>{SAID}", SAID),
        (f"{THOUGHT} I should use <think> tags.\n</think>\n{SAID}", SAID),
        (f"{THOUGHT} Or `x?</think>It is `381`.", "It is `381`."),
        (f"{SAID}<think>{THOUGHT}", SAID),
        (f"<think>Hmm.</think>{THOUGHT}</think>{SAID}", SAID),
        (f"<think>Hmm.</think>{SAID}<think>{THOUGHT}</think>", SAID),
        (f"```\n{THOUGHT}\n</think>\n{SAID}\n```py\n1\n```", f"{SAID}\n```py\n1\n```"),
    ],
)
def test_reasoning_in_tags_is_not_speech(model, text, speech):
    output = talk(model, text).outputs[0]
    assert (output.message.text, output.completion) == (speech, speech)
    assert THOUGHT in reasoning_of(output.message)


@pytest.mark.parametrize(
    "text",
    [
        "Close it with `</think>`.",
        "So:\n```\na = '<think>'\n```\nDone.",
        "Put `<think>` first. It is 391. Close with `</think>`.",
        "I never write <think> tags. It is 391.",
    ],
)
def test_a_tag_that_is_spoken_of_is_speech(text):
    assert talk(CHAT, text).message.text == text


def test_where_the_template_opens_the_tag_a_cut_reply_is_all_reasoning():
    closing, cut = f"Hmm.</think>{SAID}", Reply(THOUGHT, finish_reason="length")
    assert talk(CHAT, closing, cut).message.text == ""
    assert talk(CHAT, SAID, cut).message.text == THOUGHT
    assert talk(CHAT, SAID, closing, cut).message.text == THOUGHT, "A stray tag proves nothing."


@pytest.mark.parametrize("model", [CHAT, ANTHROPIC, BEDROCK])
def test_a_model_cannot_get_its_next_request_refused_by_writing_tags(model):
    """Providers refuse a block of reasoning that they did not sign."""
    found = talk(model, f"<think>{THOUGHT}</think>{SAID}", "Hello.")
    assert found.stops == ["answered", "answered"]
    [sent] = found.requests[1].texts("assistant")
    assert THOUGHT in sent and sent.endswith(SAID)
