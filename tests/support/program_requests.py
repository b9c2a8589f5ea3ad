"""Requests in the shape of each API, and ways to damage them."""

import copy

from hypothesis import strategies as st

from orchestrator._inspect.relay.apis import Api

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
PNG_URL = f"data:image/png;base64,{PNG}"
SCHEMA = {"type": "object", "properties": {"cmd": {"type": "string"}}, "required": ["cmd"]}

_RUN = {"name": "run", "description": "Runs a command."}
_OPENING = {
    Api.MESSAGES: {
        "max_tokens": 2000,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "List the files."}]}],
        "tools": [{**_RUN, "input_schema": SCHEMA}],
    },
    Api.RESPONSES: {
        "instructions": "Be brief.",
        "input": [{"role": "user", "content": [{"type": "input_text", "text": "List the files."}]}],
        "tools": [{"type": "function", **_RUN, "parameters": SCHEMA, "strict": False}],
    },
    Api.CHAT: {
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "List the files."},
        ],
        "tools": [{"type": "function", "function": {**_RUN, "parameters": SCHEMA}}],
    },
    Api.GOOGLE: {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [{"role": "user", "parts": [{"text": "List the files."}]}],
        "tools": [{"functionDeclarations": [{**_RUN, "parameters": SCHEMA}]}],
    },
}


def opening(api, **fields):
    return copy.deepcopy({"model": "any", **_OPENING[api], **fields})


def continued(api, request, reply, result="a.txt"):
    """The next request of a program that gives `result` for each call of the reply."""
    body = copy.deepcopy(request)
    if api is Api.MESSAGES:
        ids = [block["id"] for block in reply["content"] if block["type"] == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": one, "content": result} for one in ids]
        body["messages"].append({"role": "assistant", "content": reply["content"]})
        body["messages"].append({"role": "user", "content": results})
    elif api is Api.RESPONSES:
        body["input"] += reply["output"] + [
            {"type": f"{item['type']}_output", "call_id": item["call_id"], "output": result}
            for item in reply["output"]
            if "call_id" in item
        ]
    elif api is Api.CHAT:
        said = reply["choices"][0]["message"]
        body["messages"].append({name: said[name] for name in ("role", "content", "tool_calls")})
        for call in said["tool_calls"]:
            body["messages"].append({"role": "tool", "tool_call_id": call["id"], "content": result})
    else:
        said = reply["candidates"][0]["content"]
        names = [part["functionCall"]["name"] for part in said["parts"] if "functionCall" in part]
        results = [{"functionResponse": {"name": n, "response": {"output": result}}} for n in names]
        body["contents"] += [said, {"role": "user", "parts": results}]
    return body


_WORDS = """
    type role content tools name text source data image image_url file input_audio input output
    tool_result tool_use tool_reference tool_addition tool_choice definition reference namespace
    function custom tool_search tool_search_output configuration_update additional_tools add replace
    allowed_tools web_search shell call_id assistant system tool $ref # allOf anyOf items properties
    parts functionCall functionResponse inlineData json_schema format \ud800
"""
_words = st.sampled_from(_WORDS.split())
_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_words, inner, max_size=4),
    max_leaves=8,
)


def _holders(value):
    if isinstance(value, dict | list):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _holders(inner)


@st.composite
def damaged(draw, body):
    body = copy.deepcopy(body)
    for _ in range(draw(st.integers(1, 3))):
        holders = list(_holders(body))
        holder = holders[draw(st.integers(0, len(holders) - 1))]
        if isinstance(holder, list):
            holder.append(draw(_values))
        else:
            holder[draw(st.sampled_from([*holder, "type"]) | _words)] = draw(_values)
    return body
