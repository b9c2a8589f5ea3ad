"""What the relay takes out of a program's request, and what it leaves."""

import copy
import json
import typing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator._inspect.relay.apis import Api
from orchestrator._inspect.relay.screening import screen
from tests.support.program_requests import PNG, PNG_URL, SCHEMA, damaged, opening

URL = "http://203.0.113.7/secret.png"
FUNCTION = {"type": "function", "name": "find", "parameters": SCHEMA}
SEARCH = {"type": "web_search"}
ANTHROPICS_SEARCH = {"type": "web_search_20250305", "name": "web_search"}


def screened(api, body, known=()):
    body = copy.deepcopy(body)
    return body, screen(api, body, known)


def with_part(api, part):
    body = opening(api)
    name = {Api.RESPONSES: "input", Api.GOOGLE: "contents"}.get(api, "messages")
    body[name].append({"role": "user", "parts" if api is Api.GOOGLE else "content": [part]})
    return body


@pytest.mark.parametrize("api", Api)
def test_a_harmless_request_is_untouched_whatever_new_fields_it_has(api):
    body = opening(api, brand_new={"url": URL}, background=False, previous_response_id=None)
    assert screened(api, body) == (body, [])


def types_in(union):
    hints = (typing.get_type_hints(member)["type"] for member in typing.get_args(union))
    return {kind for hint in hints for kind in typing.get_args(hint) if isinstance(kind, str)}


def kept_of(api, kinds):
    body, _ = screened(api, {"tools": [{"type": kind, "name": kind} for kind in kinds]})
    return {tool["type"] for tool in body["tools"]}


def test_of_the_tools_in_openais_sdk_only_the_programs_own_stay():
    from openai.types.responses import ToolParam

    own = "function custom namespace shell local_shell apply_patch computer computer_use_preview"
    assert kept_of(Api.RESPONSES, types_in(ToolParam) | {"next_years"}) == set(own.split())


def test_of_the_tools_in_anthropics_sdk_only_the_programs_own_stay():
    from anthropic.types.beta import BetaToolUnionParam

    kinds = types_in(BetaToolUnionParam)
    providers = ("web_", "code_execution", "advisor", "tool_search", "mcp_")
    assert kept_of(Api.MESSAGES, kinds) == {k for k in kinds if not k.startswith(providers)}


@pytest.mark.parametrize(
    ("tool", "stays"),
    [
        ({"type": "shell", "environment": {"type": "local"}}, True),
        ({"type": "shell", "environment": {"type": "container_auto"}}, False),
        ({"type": "tool_search", "execution": "client"}, True),
        ({"type": "tool_search"}, False),
        ({"googleSearch": {}}, False),
    ],
)
def test_a_tool_that_can_run_on_either_side_stays_only_on_the_programs(tool, stays):
    body, removed = screened(Api.RESPONSES, {"tools": [FUNCTION, tool]})
    assert (tool in body["tools"], not removed) == (stays, stays)


def test_tools_are_screened_wherever_responses_defines_them():
    def request(*more):
        tools = [FUNCTION, *more]
        spaces = [{"type": "namespace", "name": "n", "tools": tools}]
        update = {"add": [{"definition": tool} for tool in tools]}
        items = [
            {"type": "additional_tools", "role": "developer", "tools": spaces},
            {"type": "tool_search_output", "call_id": "c", "tools": tools},
            {"type": "configuration_update", "tools": update},
            *({"type": "additional_tools", "tools": [tool]} for tool in more),
        ]
        choice = {"type": "allowed_tools", "mode": "auto", "tools": tools}
        return json.loads(json.dumps({"tools": spaces, "input": items, "tool_choice": choice}))

    assert screened(Api.RESPONSES, request(SEARCH)) == (
        request(),
        ["the provider's tool web_search"],
    )


def test_tools_are_screened_wherever_messages_defines_or_names_them():
    def request(*tools):
        added = [
            {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool}}
            for tool in tools
        ]
        found = [{"type": "tool_reference", "tool_name": tool["name"]} for tool in tools]
        messages = [
            {"role": "system", "content": added},
            {"role": "assistant", "content": [{"type": "compaction", "tool_changes": [*added]}]},
            {"role": "user", "content": [{"type": "tool_result", "content": found}]},
        ]
        return {"tools": list(tools), "messages": messages}

    own = {"name": "find", "input_schema": SCHEMA, "defer_loading": True}
    assert screened(Api.MESSAGES, request(own, ANTHROPICS_SEARCH))[0] == request(own)


@pytest.mark.parametrize(
    ("api", "tool", "choice"),
    [
        (Api.MESSAGES, ANTHROPICS_SEARCH, {"type": "tool", "name": "web_search"}),
        (Api.RESPONSES, SEARCH, SEARCH),
        (Api.CHAT, SEARCH, SEARCH),
    ],
)
def test_the_choice_of_a_removed_tool_and_an_emptied_list_go_too(api, tool, choice):
    body = opening(api, tool_choice=choice)
    body["tools"].append(tool)
    assert screened(api, body)[0] == opening(api)
    assert screened(api, {"tools": [tool], "tool_choice": "required"})[0] == {}


def test_a_tool_that_only_the_providers_could_find_or_call_is_offered_outright():
    own = {"name": "find", "input_schema": SCHEMA}
    tools = [
        {**own, "defer_loading": True, "allowed_callers": ["code_execution_20250825"]},
        {"type": "tool_search_tool_bm25", "name": "tool_search_tool_bm25"},
        {"type": "code_execution_20250825", "name": "code_execution"},
    ]
    assert screened(Api.MESSAGES, {"tools": tools})[0] == {"tools": [own]}


def test_googles_own_tools_go():
    body = opening(Api.GOOGLE)
    body["tools"][0]["urlContext"] = {}
    body["tools"].append({"google_search": {}})
    assert screened(Api.GOOGLE, body)[0] == opening(Api.GOOGLE)


def test_fields_that_choose_a_tool_a_store_a_model_an_address_or_a_key_go():
    names = """
        mcp_servers container web_search_options search_parameters plugins data_sources prompt
        conversation thread background models provider fallbacks api_base api_key extra_headers
        aws_bedrock_runtime_endpoint mock_response chat_template cachedContent Tools Model
    """
    body, removed = screened(Api.CHAT, opening(Api.CHAT, **{name: {} for name in names.split()}))
    assert body == opening(Api.CHAT)
    assert removed == [f"the field {name}" for name in names.split()]


def test_only_this_episodes_stored_replies_can_be_continued():
    body = opening(Api.RESPONSES, previous_response_id="resp_1")
    assert screened(Api.RESPONSES, body, {"resp_1"}) == (body, [])
    body["input"] += [
        {"type": "item_reference", "id": "msg_1"},
        {"id": "msg_2"},
        {"type": "image_generation_call", "id": "ig_1"},
    ]
    assert screened(Api.RESPONSES, body, {"resp_2"})[0] == opening(Api.RESPONSES)


_BY_URL = {"type": "image", "source": {"type": "url", "url": URL}}


@pytest.mark.parametrize(
    ("api", "part"),
    [
        (Api.MESSAGES, _BY_URL),
        (Api.MESSAGES, {"type": "document", "source": {"type": "file", "file_id": "secret"}}),
        (Api.MESSAGES, {"type": "document", "source": {"type": "content", "content": [_BY_URL]}}),
        (Api.MESSAGES, {"type": "tool_result", "tool_use_id": "c", "content": [_BY_URL]}),
        (Api.MESSAGES, {"type": "container_upload", "file_id": "secret"}),
        (Api.RESPONSES, {"type": "input_image", "image_url": URL}),
        (Api.RESPONSES, {"type": "input_image", "image_url": PNG_URL, "file_id": "secret"}),
        (Api.RESPONSES, {"type": "input_file", "file_url": URL}),
        (Api.RESPONSES, {"type": "input_audio", "audio_url": URL}),
        (Api.CHAT, {"type": "image_url", "image_url": {"url": "/etc/secret"}}),
        (Api.CHAT, {"type": "video_url", "video_url": {"url": "file:///secret"}}),
        (Api.CHAT, {"type": "file", "file": {"file_data": URL}}),
        (Api.CHAT, {"type": "input_audio", "input_audio": {"data": URL}}),
        (Api.CHAT, {"image_url": URL}),
        (Api.GOOGLE, {"fileData": {"fileUri": "gs://secret"}}),
        (Api.GOOGLE, {"functionResponse": {"parts": [{"file_data": {"file_uri": URL}}]}}),
    ],
)
def test_a_text_stands_for_media_that_the_provider_would_fetch(api, part):
    body, removed = screened(api, with_part(api, part))
    assert "secret" not in json.dumps(body)
    assert "A file was left out" in json.dumps(body)
    assert removed == ["a file given by its address or id"]


def test_media_by_address_goes_from_the_results_of_calls():
    items = [
        {"type": "function_call_output", "output": [{"type": "input_image", "image_url": URL}]},
        {"type": "computer_call_output", "output": {"type": "computer_screenshot", "file_id": "f"}},
    ]
    function, computer = screened(Api.RESPONSES, {"input": items})[0]["input"]
    assert [part["type"] for part in function["output"]] == ["input_text"]
    assert computer["output"].keys() == {"type", "image_url"}
    assert computer["output"]["image_url"].startswith("data:image/png")


@pytest.mark.parametrize(
    ("api", "part"),
    [
        (Api.MESSAGES, {"type": "image", "source": {"type": "base64", "data": PNG}}),
        (Api.MESSAGES, {"type": "document", "source": {"type": "text", "data": URL}}),
        (Api.MESSAGES, {"type": "search_result", "source": URL, "content": []}),
        (Api.MESSAGES, {"type": "tool_use", "input": {"content": [_BY_URL], "image_url": URL}}),
        (Api.RESPONSES, {"type": "input_file", "filename": "a.pdf", "file_data": PNG}),
        (Api.CHAT, {"type": "image_url", "image_url": {"url": PNG_URL}}),
        (Api.GOOGLE, {"functionResponse": {"response": {"parts": [_BY_URL]}}}),
    ],
)
def test_inline_media_and_addresses_that_are_only_spoken_of_stay(api, part):
    assert screened(api, with_part(api, part)) == (with_part(api, part), [])


@given(st.data(), st.sampled_from(Api))
def test_any_object_can_be_screened_and_then_has_nothing_more_to_remove(data, api):
    whole = with_part(api, {"type": "tool_result", "content": [_BY_URL]})
    whole["tools"].append(SEARCH)
    body = data.draw(damaged(whole | {"tool_choice": {"type": "auto"}}))
    screen(api, body, set())
    assert screen(api, body, set()) == []
