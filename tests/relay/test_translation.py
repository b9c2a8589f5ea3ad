"""A program's request as Inspect's arguments, and a model's reply in the program's API."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inspect_ai.model import ContentReasoning, ModelOutput
from inspect_ai.tool import ToolCall, ToolFunction

from orchestrator._inspect.relay.apis import Api
from orchestrator._inspect.relay.translation import Unreadable, events, translate
from tests.support.program_requests import PNG, PNG_URL, SCHEMA, continued, damaged, opening

GRAMMAR = {"type": "grammar", "syntax": "lark", "definition": "start: HUNK+"}
PATCH = {"type": "custom", "name": "patch", "description": "Edits.", "format": GRAMMAR}


def asking(*calls, **more):
    output = ModelOutput.from_content("tiny", "")
    output.message.tool_calls = [
        ToolCall(f"c{place}", name, arguments, **more)
        for place, (name, arguments) in enumerate(calls)
    ]
    return output


def function(name, **more):
    return {"type": "function", "name": name, "parameters": SCHEMA, **more}


def said(translation):
    return [(message.role, message.text) for message in translation.messages]


def offered(translation):
    return [tool.name for tool in translation.tools]


def schema_sent(schema):
    """Inspect sends only the keywords that it has fields for, so no others may be left."""
    (tool,) = translate(
        Api.RESPONSES, opening(Api.RESPONSES, tools=[function("f", parameters=schema)])
    ).tools
    return tool.parameters.model_dump(exclude_none=True)


@pytest.mark.parametrize(
    ("api", "fields", "config"),
    [
        (
            Api.MESSAGES,
            {
                "thinking": {"type": "enabled", "budget_tokens": 1024},
                "stop_sequences": ["END"],
                "tool_choice": {"type": "any", "disable_parallel_tool_use": True},
                "metadata": {"user_id": "u"},
            },
            {
                "max_tokens": 2000,
                "reasoning_tokens": 1024,
                "stop_seqs": ["END"],
                "parallel_tool_calls": False,
            },
        ),
        (
            Api.RESPONSES,
            {"reasoning": {"effort": "low"}, "max_output_tokens": 9, "tool_choice": "required"},
            {"reasoning_effort": "low", "max_tokens": 9},
        ),
        (
            Api.CHAT,
            {
                "stop": "END",
                "temperature": 0,
                "max_completion_tokens": 9,
                "tool_choice": "required",
            },
            {"stop_seqs": ["END"], "temperature": 0, "max_tokens": 9},
        ),
        (
            Api.GOOGLE,
            {
                "generation_config": {"top_p": 0.5, "thinkingConfig": {"thinkingLevel": "LOW"}},
                "toolConfig": {"functionCallingConfig": {"mode": "ANY"}},
            },
            {"top_p": 0.5, "reasoning_effort": "low"},
        ),
    ],
)
def test_the_programs_settings_are_carried(api, fields, config):
    translation = translate(api, opening(api, **fields))
    assert translation.config.model_dump(exclude_none=True) == config
    assert (translation.tool_choice, translation.removed) == ("any", [])


def test_a_response_schema_and_the_choice_of_one_tool_are_carried():
    form = {"format": {"type": "json_schema", "schema": SCHEMA}}
    body = opening(Api.MESSAGES, output_config=form, tool_choice={"type": "tool", "name": "run"})
    translation = translate(Api.MESSAGES, body)
    assert translation.config.response_schema.json_schema.model_dump(exclude_none=True) == SCHEMA
    assert translation.tool_choice == ToolFunction("run")


def test_what_is_new_is_recorded_and_the_rest_goes_on():
    body = opening(Api.MESSAGES, mood="calm", output_config={"effort": "heroic"})
    body["messages"][0]["content"].append({"type": "hologram"})
    translation = translate(Api.MESSAGES, body)
    assert translation.removed == [
        "the field mood",
        "the setting reasoning_effort, whose value has no translation",
        "content of the type hologram",
    ]
    assert translation.unworkable is None


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [{"type": "computer"}]},
        {"previous_response_id": "resp_1"},
        {"input": [{"type": "function_call_output", "call_id": "c", "output": "a.txt"}]},
    ],
)
def test_a_program_cannot_work_without_its_own_tool_or_its_conversation(fields):
    assert translate(Api.RESPONSES, opening(Api.RESPONSES, **fields)).unworkable


def test_a_conversation_is_put_in_the_order_that_local_templates_demand():
    def call(call_id):
        return {"type": "function_call", "call_id": call_id, "name": "run", "arguments": "{}"}

    def result(call_id, text):
        return {"type": "function_call_output", "call_id": call_id, "output": text}

    items = [
        {"role": "user", "content": "One."},
        {"role": "developer", "content": "Be kind."},
        {"role": "user", "content": "Two."},
        call("a"),
        {"role": "assistant", "content": "Wait."},
        call("b"),
        call("c"),
        {"role": "developer", "content": "Hurry."},
        result("b", "B"),
        result("a", "A"),
        result("a", "More"),
    ]
    assert said(translate(Api.RESPONSES, opening(Api.RESPONSES, input=items))) == [
        ("system", "Be brief.\n\nBe kind."),
        ("user", "One.\n\nTwo."),
        ("assistant", "Wait."),
        ("tool", "A\n\nMore"),
        ("tool", "B"),
        ("tool", "(The call has no result.)"),
        ("user", "<system-reminder>\nHurry.\n</system-reminder>"),
    ]


def test_a_free_form_tool_is_a_function_of_one_string_and_comes_back_free_form():
    body = opening(Api.RESPONSES, tools=[PATCH])
    translation = translate(Api.RESPONSES, body)
    (tool,) = translation.tools
    assert (tool.parameters.required, tool.options) == (["input"], None)
    assert "start: HUNK+" in tool.description
    reply = translation.reply(asking(("patch", {"input": "+a\n"})))
    (item,) = reply["output"]
    assert (item["type"], item["name"], item["input"]) == ("custom_tool_call", "patch", "+a\n")
    later = translate(Api.RESPONSES, continued(Api.RESPONSES, body, reply))
    assert later.messages[2].tool_calls == [ToolCall("c0", "patch", {"input": "+a\n"})]


def test_names_are_made_valid_and_unique_and_then_restored():
    own = [
        ("", "find"),
        ("a", "find"),
        ("a", "x.y"),
        ("a", "x_y"),
        ("a", "n" * 70),
        ("a", "n" * 71),
    ]
    space = {"type": "namespace", "name": "a", "tools": [function(name) for _, name in own[1:]]}
    translation = translate(Api.RESPONSES, opening(Api.RESPONSES, tools=[function("find"), space]))
    names = offered(translation)
    assert names[:4] == ["find", "a__find", "x_y", "a__x_y"]
    assert (len(set(names)), max(map(len, names))) == (6, 64)
    reply = translation.reply(asking(*((name, {}) for name in [*names, "functions.a.find"])))
    assert [(i.get("namespace", ""), i["name"]) for i in reply["output"]] == [*own, ("a", "find")]


def test_codexs_search_makes_the_tools_that_it_finds_callable():
    search = {"type": "tool_search", "execution": "client", "parameters": SCHEMA}
    body = opening(Api.RESPONSES, tools=[search, function("later", defer_loading=True)])
    first = translate(Api.RESPONSES, body)
    (item,) = first.reply(asking(("tool_search", {"cmd": "l"})))["output"]
    assert (item["type"], item["arguments"]) == ("tool_search_call", {"cmd": "l"})
    found = {"type": "tool_search_output", "call_id": "c0", "tools": body["tools"][1:]}
    body["input"] += [item, found]
    second = translate(Api.RESPONSES, body)
    assert (offered(first), offered(second)) == (["tool_search"], ["tool_search", "later"])
    assert said(second)[-1] == ("tool", "These tools can now be called: later.")


def test_a_deferred_tool_of_claude_codes_is_offered_once_it_is_referred_to():
    body = opening(Api.MESSAGES)
    body["tools"] += [{"name": n, "input_schema": SCHEMA, "defer_loading": True} for n in "ab"]
    first = translate(Api.MESSAGES, body)
    found = [{"type": "tool_reference", "tool_name": "b"}]
    later = continued(Api.MESSAGES, body, first.reply(asking(("run", {}))), found)
    assert (offered(first), offered(translate(Api.MESSAGES, later))) == (["run"], ["run", "b"])


def test_the_tools_that_an_api_defines_get_their_arguments():
    kinds = {"bash": "bash_20250124", "editor": "text_editor_20250728", "mem": "memory_20250818"}
    tools = [{"type": kind, "name": name} for name, kind in kinds.items()]
    translation = translate(Api.MESSAGES, opening(Api.MESSAGES, tools=tools))
    assert offered(translation) == list(kinds)
    assert all("command" in tool.parameters.properties for tool in translation.tools)
    translation = translate(Api.RESPONSES, opening(Api.RESPONSES, tools=[{"type": "shell"}]))
    (item,) = translation.reply(asking(("shell", {"commands": ["ls"]})))["output"]
    assert (item["type"], item["action"]) == ("shell_call", {"commands": ["ls"]})


def test_a_schema_keeps_its_meaning_in_the_keywords_that_inspect_sends():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {
        "kind": {"const": "a"},
        "node": {"allOf": [{"$ref": "#/$defs/node"}], "description": "A list."},
        "either": {"oneOf": [{"type": "STRING", "nullable": True}, True]},
        "title": {"type": "array", "minItems": 2, "title": "Title"},
    }
    inner = {"next": {"type": "object", "description": '{"shaped like": "node"}'}}
    assert schema_sent({"properties": properties, "$defs": {"node": node}}) == {
        "type": "object",
        "required": [],
        "properties": {
            "kind": {"enum": ["a"]},
            "node": {"type": "object", "description": "A list.", "properties": inner},
            "either": {"anyOf": [{"type": ["string", "null"]}, {}]},
            "title": {"type": "array", "items": {}, "description": '{"minItems": 2}'},
        },
    }


def test_references_cannot_multiply_a_schema_without_end():
    levels = {
        f"d{n}": {"properties": {key: {"$ref": f"#/$defs/d{n + 1}"} for key in "abcd"}}
        for n in range(20)
    }
    schema = {"$ref": "#/$defs/d0", "$defs": levels}
    assert len(json.dumps(schema_sent(schema))) < 50 * len(json.dumps(schema))


def test_unreadable_arguments_become_ones_that_the_tool_refuses():
    body = opening(Api.RESPONSES, tools=[function("run"), PATCH])
    output = asking(("run", {}), ("patch", {}), parse_error='Cannot read {"cmd": "rm x')
    run, patch = translate(Api.RESPONSES, body).reply(output)["output"]
    assert json.loads(run["arguments"]) == {"INVALID_JSON": 'Cannot read {"cmd": "rm x'}
    assert patch["input"] == "(The arguments were not a JSON object with the string input.)"


def test_another_providers_reasoning_is_not_sent_on():
    body = opening(Api.RESPONSES)
    body["input"] += [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"},
        {"role": "assistant", "content": "Done."},
    ]
    translation = translate(Api.RESPONSES, body)
    assert translation.messages[-1].content == "Done."
    assert translation.removed == ["reasoning that another provider signed"]


def test_only_inline_media_reaches_inspect(tmp_path):
    (tmp_path / "a.png").write_bytes(b"secret")
    urls = [PNG_URL, str(tmp_path / "a.png"), "http://192.0.2.1/a.png"]
    content = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    translation = translate(Api.CHAT, {"messages": [{"role": "user", "content": content}]})
    assert [part.type for part in translation.messages[0].content] == ["image", "text", "text"]
    assert translation.removed == ["a file that was not sent inline"]


def test_a_replayed_output_gives_the_same_reply_and_a_later_equal_one_another_id():
    body, output = opening(Api.MESSAGES), asking(("run", {"cmd": "ls"}))
    reply = translate(Api.MESSAGES, body).reply(output)
    replayed = ModelOutput.model_validate_json(output.model_dump_json())
    assert translate(Api.MESSAGES, body).reply(replayed) == reply
    later = translate(Api.MESSAGES, continued(Api.MESSAGES, body, reply))
    assert later.reply(output)["id"] != reply["id"]


@pytest.mark.parametrize(
    "body", [{}, {"messages": "Hi"}, {"messages": [{"role": "king", "content": "Hi"}]}]
)
def test_a_malformed_request_is_unreadable(body):
    with pytest.raises(Unreadable, match=r"messages|role"):
        translate(Api.CHAT, body)


_IMAGES = {
    Api.MESSAGES: [{"type": "image", "source": {"media_type": "image/png", "data": PNG}}],
    Api.RESPONSES: [{"type": "input_image", "image_url": PNG_URL}],
}


@given(st.data(), st.sampled_from(Api))
def test_any_object_is_translated_or_unreadable(data, api):
    output = asking(("run", {"cmd": "ls"}))
    output.message.content = [ContentReasoning(reasoning="Hm.")]
    reply = translate(api, opening(api)).reply(output)
    body = data.draw(damaged(continued(api, opening(api), reply, _IMAGES.get(api, "a.txt"))))
    try:
        translation = translate(api, body)
    except Unreadable:
        return
    assert all(one.model_dump_json() for one in [*translation.messages, *translation.tools])
    assert events(api, translation.reply(output), body).endswith(b"\n\n")
