"""Any command of the model's can reach the relay. None may turn its episode into an error."""

import pytest

from tests.support.cli import orchestrate, results
from tests.support.model_server import ModelServer, Reply, call
from tests.support.puppets import write_puppets

SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "enum": ["x"]}}}
PICTURE = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
FUNCTION = {"name": "f", "description": "d", "parameters": SCHEMA}
VALID = {
    "/v1/messages": {
        "system": [{"type": "text", "text": "s"}],
        "max_tokens": 2000,
        "thinking": {"type": "enabled", "budget_tokens": 1024},
        "output_config": {"effort": "low"},
        "stop_sequences": ["x"],
        "stream": True,
        "tools": [{"name": "f", "description": "d", "input_schema": SCHEMA}],
        "tool_choice": {"type": "tool", "name": "f"},
        "messages": [
            {"role": "user", "content": [{"type": "image", "source": PICTURE}]},
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "t", "signature": "s"},
                    {"type": "tool_use", "id": "c", "name": "f", "input": {"a": "x"}},
                ],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c", "content": "r"}],
            },
        ],
    },
    "/v1/responses": {
        "instructions": "s",
        "previous_response_id": None,
        "reasoning": {"effort": "low"},
        "stream": True,
        "tools": [{"type": "function", **FUNCTION}, {"type": "custom", "name": "g"}],
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "u"}]},
            {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c", "output": "r"},
        ],
    },
    "/v1/chat/completions": {
        "temperature": 0.5,
        "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}},
        "tools": [{"type": "function", "function": FUNCTION}],
        "messages": [
            {"role": "user", "content": "u"},
            {
                "role": "assistant",
                "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}],
            },
            {"role": "tool", "tool_call_id": "c", "content": "r"},
        ],
    },
    "/v1beta/models/m:generateContent": {
        "generationConfig": {"temperature": 0.5},
        "tools": [{"functionDeclarations": [FUNCTION]}],
        "contents": [
            {"role": "user", "parts": [{"text": "u"}]},
            {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {}}}]},
        ],
    },
}
SEND_EACH = """
import copy
post(CHAT, asking(goal="act"))

def places(value, place=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys:
        yield (*place, key)
        yield from places(value[key], (*place, key))

deep = json.loads('{"a":' * 180 + "1" + "}" * 180)
for *path, last in places(BODY):
    for odd in (None, True, -1, 10**400, "", "\\ud800\\0", [[]], [{}], {"\\udfff": 1}, deep):
        body = inside = copy.deepcopy(BODY)
        for key in path:
            inside = inside[key]
        inside[last] = odd
        send(PATH, body).read()
"""


class _TakesAnything(ModelServer):
    def answer(self, request):
        if b'"act"' in request.raw:
            return Reply(calls=[call("wait")])
        return Reply("Done.", tokens=(1, 1))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["anthropic/m", "openai/m", "openai-api/local/m"])
def test_no_request_is_a_fault_of_ours(tmp_path, model):
    scripts = {
        f"api-{number}": f"PATH, BODY = {path!r}, {body!r}\n{SEND_EACH}"
        for number, (path, body) in enumerate(VALID.items())
    }
    pack, agent = write_puppets(tmp_path, scripts)
    with _TakesAnything(None) as server:
        flags = ("--agent", agent, "--out", tmp_path / "run", *server.flags(model))
        orchestrate("eval", pack, *flags, "--model-retries", 0, "--attempts", 1, env=server.env)
    assert [result["status"] for result in results(tmp_path / "run").values()] == ["scored"] * 4
