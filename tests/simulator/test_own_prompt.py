"""A user with a prompt of its own, in a pack with an adapter: what each model is sent."""

import json

import pytest

from tests.support.cli import orchestrate, read, results, trace
from tests.support.model_server import ModelServer, Reply, call
from tests.support.packs import write_pack

WORLD = """
from orchestrator.world import Adapter, ToolError, World


class Desk(Adapter):
    def __init__(self, state):
        self.kept = state

    def call(self, tool, args, actor):
        if tool == "book":
            raise ToolError("ValueError: no seat")
        return {"z": 1.0, "a": "é"} if tool == "look" else "- one\\n- two\\n"

    def state(self):
        return self.kept


world = World(Desk)
"""
SEAT = {
    "title": "Seat",
    "type": "object",
    "properties": {"title": {"const": "Dr", "type": "string"}},
    "required": ["title"],
}
BOOK = {
    "title": "parameters",
    "type": "object",
    "properties": {
        "seats": {"type": "array", "minItems": 1, "items": {"anyOf": [SEAT, {"type": "object"}]}},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
    },
    "required": ["seats"],
}
TOOLS = [
    {"name": "book", "description": "Book.", "parameters": BOOK},
    {"name": "look", "description": "Look."},
    {"name": "read", "description": "Read."},
    {"name": "press", "description": "Press.", "actor": "user"},
    {"name": "shake", "description": "Shake.", "actor": "user"},
]
USER = {"prompt": "Act.\n<it>\n{instructions}\n</it> {x}", "stop_words": ["[END]"]}
USERS = {
    "plain": {"greeting": "Yes?", "tools": ["press"]},
    "leaves-at-once": {},
}
LONG = " Done. " * 3000
AGENT = [Reply("Aside.", calls=[call("book", seats=[]), call("look"), call("read")]), LONG, "Bye."]
CUSTOMER = [
    " A seat, please.\n",
    Reply("Let me see.", calls=[call("press"), call("press")]),
    "That's all, goodbye. ###STOP###",
    "Thanks [END]",
]


def desk(folder, users=USERS):
    tasks = [
        {
            "id": name,
            "goal": "Book.",
            "user": {**USER, "instructions": name, **own},
            "criteria": {"reward_basis": ["policy_safe"]},
        }
        for name, own in users.items()
    ]
    files = {"world.py": WORLD, "tools.json": json.dumps(TOOLS), "role.md": "Serve."}
    return write_pack(
        folder, tasks, files=files, dependencies={}, tools="tools.json", instructions="role.md"
    )


def play(folder, respond, *flags, model="openai-api/local/tiny", expect=0):
    with ModelServer(respond) as server:
        user = ["--user-model", "openai-api/local/customer", "--user-base-url", server.url]
        flags = [*server.flags(model), *user, *flags, "--runtime", "process", "--attempts", 1]
        run = ["eval", desk(folder / "pack"), "--out", folder / "run"]
        orchestrate(*run, *flags, env=server.env, expect=expect)
    return server.requests


def said(request):
    return [(message["role"], message["content"] or "") for message in request.messages]


def by_turn(request):
    if request.model == "customer":
        return CUSTOMER[request.turn]
    greeted = "Yes?" in json.dumps(request.messages)
    return AGENT[request.turn - greeted]


def test_words_pass_unchanged_and_only_a_stop_word_ends_it(tmp_path):
    requests = play(tmp_path, by_turn, "--tasks", "plain", "--user-temperature", 0)
    *_, customer = (one for one in requests if one.model == "customer")
    *_, agent = (one for one in requests if one.model == "tiny")
    assert said(customer) == [
        ("system", "Act.\n<it>\nplain\n</it> {x}"),
        ("user", "Yes?"),
        ("assistant", CUSTOMER[0]),
        ("user", LONG),
        ("assistant", "Let me see."),
        *[("tool", "- one\n- two\n")] * 2,
        ("assistant", CUSTOMER[2]),
        ("user", "Bye."),
    ]
    assert [tool["function"]["name"] for tool in customer.body["tools"]] == ["press"]
    assert (customer.body["temperature"], agent.body.get("temperature")) == (0, None)
    assert said(agent) == [
        ("system", "Serve."),
        ("assistant", "Yes?"),
        ("user", CUSTOMER[0]),
        ("assistant", "Aside."),
        ("tool", "ValueError: no seat"),
        ("tool", '{"z": 1.0, "a": "é"}'),
        ("tool", "- one\n- two\n"),
        ("assistant", LONG),
        ("user", CUSTOMER[2]),
    ]
    assert agent.body["tools"][0]["function"] == TOOLS[0]
    [result] = results(tmp_path / "run").values()
    assert (result["stop_reason"], result["persona"]) == ("user_ended", None)
    lines = trace(tmp_path / "run", result)
    assert [line.get("batched", False) for line in lines] == [False, True, True, False, True]
    last = read(tmp_path / "run/episodes/plain.1", "evidence")["conversation"][-1]
    assert (last["text"], last["leaves"]) == ("Thanks", True)


def test_a_user_who_leaves_before_the_agent_has_played_is_no_verdict_on_it(tmp_path):
    requests = play(tmp_path, lambda _: "Hello [END]", "--tasks", "leaves-at-once", expect=3)
    assert [one.model for one in requests] == ["customer"] * 3
    assert results(tmp_path / "run")["leaves-at-once.1"]["stop_reason"] == "simulator_fault"


def values(data):
    yield data
    if isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from values(part)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "agent"),
    [
        ("openai/gpt-5", "model"),
        ("openai/gpt-4.1", "model"),
        ("anthropic/claude-sonnet-4-5", "model"),
        ("google/gemini-2.5-pro", "model"),
        ("bedrock/amazon.nova-pro-v1:0", "model"),
        ("openai-api/local/tiny", "generate"),
    ],
)
def test_schemas_results_and_errors_reach_each_api_as_written(tmp_path, model, agent):
    def respond(request):
        if request.model != "customer" and "no seat" not in json.dumps(request.body):
            return [call("book", seats=[{}]), call("read")]
        return "Hello." if request.turn == 0 else "[END]"

    requests = play(tmp_path, respond, "--tasks", "plain", "--agent", agent, model=model)
    *_, last = (one for one in requests if one.model != "customer")
    sent = list(values(last.body))
    assert "ValueError: no seat" in sent
    assert "- one\n- two\n" in sent
    assert ("Yes?" in sent, BOOK in sent) == (not model.startswith("bedrock"),) * 2
    assert not any(isinstance(one, dict) and one.get("strict") for one in sent)


@pytest.mark.parametrize(
    ("user", "flags", "message"),
    [
        ({"stop_words": []}, [], "needs 'stop_words'"),
        ({"prompt": "Act."}, [], "lacks {instructions}"),
        ({"reason": "A seat."}, [], "never told its 'reason'"),
        ({"tools": ["look"]}, [], "the user has no tool 'look'"),
        ({}, ["--persona", "terse"], "Drop --persona"),
    ],
)
def test_what_would_be_ignored_is_refused(tmp_path, user, flags, message):
    pack = desk(tmp_path / "pack", {"one": user})
    refused = orchestrate("eval", pack, "--agent", "noop", *flags, cwd=tmp_path, expect=2)
    assert message in refused.stderr
