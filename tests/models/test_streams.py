"""Replies that are streamed, and streams that break."""

import json

import pytest

from tests.support.model_calls import ANTHROPIC, CHAT, talk
from tests.support.model_server import Reply

STREAM = {"Content-Type": "text/event-stream"}


def anthropic_stream(*events):
    usage = {"input_tokens": 100, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    events = [("message_start", {"message": {**message, "usage": usage}}), *events]
    lines = [
        f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events
    ]
    return Reply(body="".join(lines).encode(), headers=STREAM)


def calling(arguments):
    block = {"type": "tool_use", "id": "t", "name": "pay", "input": {}}
    delta = {"type": "input_json_delta", "partial_json": arguments}
    return [
        ("content_block_start", {"index": 0, "content_block": block}),
        ("content_block_delta", {"index": 0, "delta": delta}),
    ]


def ending(reason):
    return [
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 9}}),
        ("message_stop", {}),
    ]


def chat_stream(delta, finish_reason):
    choices = [
        {"delta": {"role": "assistant", **delta}},
        {"delta": {}, "finish_reason": finish_reason},
    ]
    chunk = {"id": "r", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    lines = [
        f"data: {json.dumps({**chunk, 'choices': [{'index': 0, **one}]})}\n\n" for one in choices
    ]
    return Reply(body="".join(lines).encode(), headers=STREAM)


OVERLOADED = ("error", {"error": {"type": "overloaded_error", "message": "Overloaded"}})


@pytest.mark.parametrize(
    ("events", "stop"),
    [
        ([*calling('{"amount": 15}'), *ending("tool_use")], "answered"),
        (calling('{"amount": 1'), "provider_outage"),
        ([*calling('{"amount": 1'), OVERLOADED], "provider_outage"),
        ([*calling('{"amount": 1'), *ending("max_tokens")], "output_limit"),
        ([*calling('{"amount": five}'), *ending("tool_use")], "malformed_output"),
    ],
)
def test_half_a_call_is_the_models_only_if_its_stream_ended(events, stop):
    assert talk(ANTHROPIC, anthropic_stream(*events), turns=2).stops == [stop, stop]


@pytest.mark.parametrize(
    ("reason", "stop"),
    [("length", "output_limit"), ("abort", "provider_outage"), (None, "provider_outage")],
)
def test_a_chat_stream_is_read_by_its_finish_reason(reason, stop):
    replies = [chat_stream({"content": "I will"}, one) for one in ("stop", reason)]
    assert talk(CHAT, *replies, args={"stream": True}).stops == ["answered", stop]


def test_a_streamed_call_needs_no_id():
    made = {
        "index": 0,
        "type": "function",
        "function": {"name": "pay", "arguments": '{"amount": 5}'},
    }
    found = talk(CHAT, chat_stream({"tool_calls": [made]}, "tool_calls"), args={"stream": True})
    [read] = found.message.tool_calls
    assert read.id and read.arguments == {"amount": 5}
