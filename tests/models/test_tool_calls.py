"""Tool calls as servers really send them."""

import pytest

from tests.support.model_calls import (
    ANTHROPIC,
    CHAT,
    DEEPSEEK,
    GOOGLE,
    OLLAMA,
    OPENAI,
    OPENROUTER,
    PROVIDERS,
    VLLM,
    talk,
)
from tests.support.model_server import Call, Reply, call

CHAT_FORMATS = [CHAT, OPENROUTER, DEEPSEEK, VLLM, OLLAMA]
PAY = {"name": "pay", "arguments": '{"amount": 5}'}
SHAPES = {
    "object": {"tool_calls": [{"id": "a", "function": {**PAY, "arguments": {"amount": 5}}}]},
    "no-id": {"tool_calls": [{"type": "function", "function": PAY}]},
    "null-id": {"tool_calls": [{"id": None, "type": None, "function": PAY}]},
    "number-id": {"tool_calls": [{"id": 0, "type": "function", "function": PAY}]},
    "older-field": {"function_call": PAY},
}


def with_message(fields, **reply):
    return Reply(edit=lambda body: body["choices"][0]["message"].update(fields), **reply)


@pytest.mark.parametrize("model", CHAT_FORMATS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_call_is_read_and_answered_in_any_shape(model, shape):
    found = talk(model, with_message(SHAPES[shape]), "Paid.")
    [made] = found.outputs[0].message.tool_calls
    assert (made.function, made.arguments, made.parse_error) == ("pay", {"amount": 5}, None)
    _, asked, answered = found.requests[1].messages
    assert asked["tool_calls"][0]["function"] == PAY
    assert answered["tool_call_id"] == asked["tool_calls"][0]["id"] != ""


@pytest.mark.parametrize("model", [CHAT, OPENAI, ANTHROPIC, GOOGLE])
def test_repeated_ids_are_set_apart_within_a_reply_and_across_replies(model):
    twice = Reply(
        calls=[Call("pay", '{"amount": 2}', "same"), Call("pay", '{"amount": 3}', "same")]
    )
    found = talk(model, twice, twice)
    calls = [made for output in found.outputs for made in output.message.tool_calls]
    assert [made.arguments["amount"] for made in calls] == [2, 3, 2, 3]
    assert len({made.id for made in calls}) == 4


@pytest.mark.parametrize("model", PROVIDERS)
def test_words_beside_a_call_are_kept_with_it(model):
    message = talk(model, Reply("Paying now.", [call("pay", amount=5)])).message
    assert (message.text, message.tool_calls[0].arguments) == ("Paying now.", {"amount": 5})


@pytest.mark.parametrize("arguments", [None, "", "null"])
def test_a_call_may_have_no_arguments(arguments):
    [made] = talk(CHAT, Reply(calls=[Call("pay", arguments)])).message.tool_calls
    assert (made.arguments, made.parse_error) == ({}, None)


@pytest.mark.parametrize("function", [None, {}, {"name": None}, {"name": "pay", "arguments": [5]}])
def test_a_call_that_makes_no_sense_is_still_the_models(function):
    found = talk(CHAT, with_message({"tool_calls": [{"id": "a", "function": function}]}), "Oh.")
    assert found.stops == ["answered", "answered"]
    [made] = found.outputs[0].message.tool_calls
    assert made.function != "pay" or made.arguments != {"amount": 5}


@pytest.mark.parametrize("model", CHAT_FORMATS)
def test_strict_is_not_sent_to_servers_that_may_refuse_it(model):
    [tool] = talk(model, "Hello.").requests[0].body["tools"]
    assert set(tool["function"]) == {"name", "description", "parameters"}


def test_strict_is_sent_where_the_user_asks_for_it():
    [tool] = talk(CHAT, "Hello.", args={"strict_tools": True}).requests[0].body["tools"]
    assert tool["function"]["strict"] is True
