"""The copy of a reply that is passed through, whole or streamed."""

import json
import urllib.request

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator._inspect.relay.apis import Api
from orchestrator._inspect.relay.replies import output_of
from orchestrator._inspect.relay.streams import Part, stream_of
from tests.support.fuzzing import mangled, seeded
from tests.support.model_server import Call, ModelServer, Reply

PATHS = {Api.MESSAGES: "messages", Api.RESPONSES: "responses", Api.CHAT: "chat/completions"}
TEXT = "Ünïcode ☃ words,\n\nand a blank line among them."
CALLS = [Call("first", '{"path": "a long enough path.txt"}', "c1"), Call("second", "{}", "c2")]


@pytest.fixture(scope="module")
def sent():
    """By API: the whole reply, and its stream."""

    def fetch(path, **more):
        body = json.dumps({"model": "m", "messages": [{"role": "user"}], **more}).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{server.url}/{path}", body) as reply:
            return reply.read()

    with ModelServer(lambda _: Reply(TEXT, CALLS, reasoning="I wonder.")) as server:
        return {api: (fetch(path), fetch(path, stream=True)) for api, path in PATHS.items()}


def followed(api, data, size):
    stream = stream_of(api)
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    return [pair for chunk in chunks for pair in stream.feed(chunk)], stream.body()


@pytest.mark.parametrize("api", PATHS)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_reply_reads_the_same_however_it_arrives(sent, api, line_end):
    whole, streamed = sent[api]
    streamed = streamed.replace(b"\n", line_end)
    bodies = [json.loads(whole)]
    for size in (1, 7, len(streamed)):
        events, body = followed(api, streamed, size)
        assert b"".join(event for event, _ in events) == streamed
        bodies.append(body)
    for message in (output_of(api, body).message for body in bodies):
        assert message.text == TEXT
        assert message.content[0].reasoning == "I wonder."
        assert [(call.id, call.function, call.arguments) for call in message.tool_calls] == [
            ("c1", "first", {"path": "a long enough path.txt"}),
            ("c2", "second", {}),
        ]


@pytest.mark.parametrize("api", PATHS)
def test_what_may_be_handed_on_at_once_is_no_whole_reply(sent, api):
    events, _ = followed(api, sent[api][1], 100)
    parts = [part for _, part in events]
    early = b"".join(event for event, _ in events[: parts.index(Part.DECISIVE)])
    assert parts[0] is Part.PREAMBLE
    assert b"blank" in early or b"among" in early
    assert followed(api, early, 100)[1] is None


@seeded(150)
@given(st.sampled_from(list(PATHS)), st.data())
def test_no_reply_is_too_odd_to_read(sent, api, data):
    whole, streamed = sent[api]
    lines = [line[5:] for line in streamed.splitlines() if line.startswith(b"data: {")]
    events = data.draw(mangled([json.loads(line) for line in lines]))
    odd = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
    for body in (data.draw(mangled(json.loads(whole))), followed(api, odd, 2**16)[1]):
        assert len(output_of(api, body).choices) <= 1
