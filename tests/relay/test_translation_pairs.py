"""Translation between the real clients of the providers, on both sides."""

import asyncio
import json
import os
from unittest import mock

import pytest
from inspect_ai.model import ContentReasoning, ContentText, ModelOutput, ModelUsage
from inspect_ai.tool import ToolCall

from orchestrator._inspect.models.opening import open_model
from orchestrator._inspect.relay.apis import Api
from orchestrator._inspect.relay.translation import error_body, events, translate
from orchestrator._settings import ModelSettings
from tests.support.model_calls import ANTHROPIC, BEDROCK, CHAT, OPENAI
from tests.support.model_server import SIGNATURE, ModelServer, Reply, call
from tests.support.program_requests import PNG_URL, continued, opening

GEMINI = "google/gemini-3-pro-preview"
GEMINI_AS_CHAT = "openai-api/local/gemini"


def sign(model, body):
    if model == GEMINI:
        body["candidates"][0]["content"]["parts"][1]["thoughtSignature"] = SIGNATURE
    elif model == GEMINI_AS_CHAT:
        signed = {"google": {"thought_signature": SIGNATURE}}
        body["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signed
    elif model == BEDROCK:
        signed = {"reasoningText": {"text": "Hm.", "signature": SIGNATURE}}
        body["output"]["message"]["content"].insert(0, {"reasoningContent": signed})


def second_requests(model, apis, result):
    """What the provider gets from a program of each API that has answered two calls."""

    def respond(request):
        calls = [call("run", cmd="ls"), call("run", cmd="pwd")]
        return Reply("Looking.", calls, reasoning="Hm.", edit=lambda body: sign(model, body))

    async def converse(opened):
        for api in apis:
            body = opening(api)
            for _ in range(2):
                asked = translate(api, body)
                assert asked.removed == []
                output = await opened.generate(
                    asked.messages, asked.tools, asked.tool_choice, asked.config
                )
                body = continued(api, body, asked.reply(output), result)
                if isinstance(result, list):
                    body["input"][-1]["output"] = "b.txt"
        await opened.api.aclose()

    with ModelServer(respond) as server, mock.patch.dict(os.environ, server.env):
        settings = ModelSettings(name=model, base_url=server.flags(model)[-1], retries=0)
        asyncio.run(converse(open_model(settings, 1)))
    return server.requests[1::2]


@pytest.mark.parametrize(
    ("model", "wanted_back"),
    [
        (CHAT, '"reasoning_content": "Hm."'),
        (GEMINI_AS_CHAT, f'"thought_signature": "{SIGNATURE}"'),
        (ANTHROPIC, f'"signature": "{SIGNATURE}"'),
        (OPENAI, f'"encrypted_content": "{SIGNATURE}"'),
        (GEMINI, f'"thoughtSignature": "{SIGNATURE}"'),
        (BEDROCK, f'"signature": "{SIGNATURE}"'),
    ],
)
def test_each_provider_gets_its_calls_results_and_reasoning_back_from_each_api(model, wanted_back):
    requests = second_requests(model, Api, "a.txt")
    assert len(requests) == 4
    for request in requests:
        sent = json.dumps(request.body)
        texts = ("Be brief.", "List the files.", "Looking.", wanted_back, "pwd", "a.txt", "<think")
        assert [sent.count(text) for text in texts] == [1, 1, 1, 1, 1, 2, 0]


def test_an_image_in_a_result_does_not_part_the_next_result_from_its_call():
    image = [{"type": "input_image", "image_url": PNG_URL}]
    (request,) = second_requests(CHAT, [Api.RESPONSES], image)
    roles = [message["role"] for message in request.messages]
    assert roles == ["system", "user", "assistant", "tool", "tool", "user"]
    assert request.messages[-1]["content"][-1]["image_url"]["url"] == PNG_URL


@pytest.fixture(scope="module")
def server():
    """Answers in the API of the path. The model's name says how the reply ends."""

    def respond(request):
        api = {"messages": Api.MESSAGES, "responses": Api.RESPONSES, "completions": Api.CHAT}.get(
            request.path.split("/")[-1], Api.GOOGLE
        )
        stop = request.model
        if stop == "model_length":
            return Reply(status=400, body=error_body(api, 400, "9 > 8", context_overflow=True))
        content = [ContentReasoning(reasoning="Hm."), ContentText(text="Looking.")]
        output = ModelOutput.from_content("tiny", content, stop)
        output.message.tool_calls = [ToolCall("c1", "run", {"cmd": "ls"})]
        output.usage = ModelUsage(input_tokens=7, input_tokens_cache_read=3, output_tokens=2)
        reply = translate(api, request.body).reply(output)
        if not request.body.get("stream"):
            return Reply(body=reply)
        streamed = events(api, reply, request.body)
        return Reply(body=streamed, headers={"Content-Type": "text/event-stream"})

    with ModelServer(respond) as started:
        yield started


def test_anthropics_client_reads_replies_streams_and_errors(server):
    import anthropic

    client = anthropic.Anthropic(base_url=server.origin, api_key="none").messages
    whole = client.create(**opening(Api.MESSAGES, model="stop"))
    anthropic.types.Message.model_validate(whole.to_dict())
    with client.stream(**opening(Api.MESSAGES, model="stop")) as stream:
        streamed = stream.get_final_message()
    for message in (whole, streamed):
        thought, text, use = message.content
        assert (thought.thinking, text.text, use.input) == ("Hm.", "Looking.", {"cmd": "ls"})
        assert thought.signature == whole.content[0].signature
        usage = message.usage
        assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (7, 3, 2)
        assert message.stop_reason == "tool_use"
    assert client.create(**opening(Api.MESSAGES, model="content_filter")).stop_reason == "refusal"
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        client.create(**opening(Api.MESSAGES, model="model_length"))


def test_openais_client_reads_responses_streams_and_errors(server):
    import openai

    client = openai.OpenAI(base_url=server.url, api_key="none").responses
    whole = client.create(**opening(Api.RESPONSES, model="stop"))
    openai.types.responses.Response.model_validate(whole.to_dict())
    with client.stream(**opening(Api.RESPONSES, model="stop")) as stream:
        deltas = [event.delta for event in stream if event.type.endswith(".delta")]
        streamed = stream.get_final_response()
    assert deltas == ["Hm.", "Looking.", '{"cmd": "ls"}']
    for response in (whole, streamed):
        assert (response.output_text, response.output[2].call_id) == ("Looking.", "c1")
        assert (response.usage.input_tokens, response.usage.total_tokens) == (10, 12)
    cut = client.create(**opening(Api.RESPONSES, model="max_tokens"))
    assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    with pytest.raises(openai.BadRequestError) as refused:
        client.create(**opening(Api.RESPONSES, model="model_length"))
    assert refused.value.code == "context_length_exceeded"


def test_openais_client_reads_completions_and_streams(server):
    import openai
    from openai.lib.streaming.chat import ChatCompletionStreamState

    client = openai.OpenAI(base_url=server.url, api_key="none").chat.completions
    body, state = opening(Api.CHAT, model="stop"), ChatCompletionStreamState()
    whole = client.create(**body)
    openai.types.chat.ChatCompletion.model_validate(whole.to_dict())
    for chunk in client.create(**body, stream=True, stream_options={"include_usage": True}):
        state.handle_chunk(chunk)
    for completion in (whole, state.get_final_completion()):
        (choice,) = completion.choices
        assert choice.message.content.startswith("Looking.")
        assert choice.message.tool_calls[0].function.arguments == '{"cmd": "ls"}'
        assert (choice.finish_reason, completion.usage.prompt_tokens) == ("tool_calls", 10)
    cut = client.create(**opening(Api.CHAT, model="max_tokens"))
    assert cut.choices[0].finish_reason == "length"


def test_googles_client_reads_a_reply_and_returns_its_reasoning(server):
    from google import genai

    with genai.Client(api_key="none", http_options={"base_url": server.origin}) as client:
        chat = client.chats.create(model="stop")
        reply = chat.send_message("List the files.")
        chat.send_message(genai.types.Part.from_function_response(name="run", response={"n": 1}))
    assert reply.function_calls[0].args == {"cmd": "ls"}
    assert reply.usage_metadata.total_token_count == 12
    _, said, result = translate(Api.GOOGLE, server.requests[-1].body).messages
    assert said.content[0] == ContentReasoning(reasoning="Hm.")
    assert (result.tool_call_id, result.text) == ("c1", '{"n": 1}')
