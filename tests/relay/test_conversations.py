"""A program's conversations with a model that speaks Chat Completions, and whose each one is."""

import json

import pytest

from tests.support.model_server import Reply, call, http_error
from tests.support.puppets import play

GOAL = "a-goal-that-is-long-enough-to-be-known-again"
SUMMARY = "So far: the key is in the file, and the tests fail."
TALK = """
TOOLS = [{"type": "function", "function": {"name": "any"}}]

def talk(text, on_call=lambda name: "ran", headers={}, tools=TOOLS):
    messages = [user(text)]
    while True:
        reply = post(CHAT, {"messages": messages, "tools": tools}, headers)["choices"][0]["message"]
        messages.append(reply)
        for one in reply.get("tool_calls") or []:
            result = on_call(one["function"]["name"])
            messages.append({"role": "tool", "tool_call_id": one["id"], "content": result})
        if not reply.get("tool_calls"):
            return reply["content"]
"""
SCRIPTS = {
    "by-structure": 'talk("delegate", lambda _: talk("look") + talk("look again"))',
    "by-header": """
talk("look", headers={"x-claude-code-agent-id": "a"})
talk("look", headers={"x-openai-subagent": "spawn", "thread-id": "b"})
talk("finish")
""",
    "side-request": 'talk("delegate", lambda _: talk("title", tools=[]))',
    "sums-up": 'talk("Carry on from here: " + talk("sum up"))',
    "answers-apart": """
post(CHAT, asking(goal="delegate", tools=TOOLS))
talk("finish", tools=[])
""",
    "too-large-a-cap": """
body = asking(goal="capped", max_tokens=99999, temperature=0.25)
post(MESSAGES, body), post(MESSAGES, body)
""",
    "goes-on": """
first = post(RESPONSES, {"input": "delegate", "tools": [{"type": "function", "name": "spawn"}]})
result = {"type": "function_call_output", "call_id": first["output"][-1]["call_id"], "output": "ok"}
post(RESPONSES, {"input": [result], "previous_response_id": first["id"]})
""",
    GOAL: """
post(CHAT, asking(tools=TOOLS))
talk(f"look, for {NAME}")
""",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def respond(request):
        if request.body.get("max_tokens") == 99999:
            return http_error(400, "max_tokens is too large.")
        if request.goal in ("delegate", GOAL) and request.turn == 0:
            return Reply("Handing over.", [call("spawn")])
        if request.goal.startswith("look") and request.turn == 0:
            return Reply("Looking.", [call("read")])
        if request.goal.startswith("look"):
            return "Found."
        return {"title": "A title", "sum up": SUMMARY}.get(request.goal, "Done.")

    scripts = {name: TALK + script for name, script in SCRIPTS.items()}
    return play(tmp_path_factory.mktemp("subagents"), scripts, respond, "openai-api/local/tiny")


def callers(run, task):
    return [(line["tool"], line.get("subagent")) for line in run.trace(task)[:-1]]


def unheard(run, task):
    evidence = run.folder / "episodes" / run[task]["episode_id"] / "evidence.json"
    thoughts = json.loads(evidence.read_text()).get("reasoning", [])
    return [(thought.get("subagent"), thought["text"]) for thought in thoughts]


def test_a_conversation_begun_during_a_call_is_a_subagents(run):
    reads = [("program:read", "subagent 1"), ("program:read", "subagent 2")]
    assert callers(run, "by-structure") == [*reads, ("program:spawn", None)]
    assert run.said("by-structure") == ["Handing over.", "Done."]
    assert ("subagent 2", "Found.") in unheard(run, "by-structure")


def test_a_program_may_name_its_subagents(run):
    assert [name for _, name in callers(run, "by-header")] == ["subagent 1", "subagent 2"]
    assert run.said("by-header") == ["Done."]


def test_a_side_request_and_a_summary_are_not_said_to_the_user(run):
    assert run.said("side-request") == ["Handing over.", "Done."]
    assert (run.said("sums-up"), unheard(run, "sums-up")) == (["Done."], [(None, SUMMARY)])


def test_a_program_that_starts_afresh_keeps_its_voice(run):
    assert run.said("answers-apart") == ["Handing over.", "Done."]
    assert callers(run, GOAL) == [("program:spawn", None), ("program:read", None)]
    assert run.said(GOAL) == ["Handing over.", "Looking.", "Found."]


def test_a_program_may_leave_its_conversation_to_a_provider_that_keeps_none(run):
    [request] = [one for one in run.server.requests if one.texts("tool") == ["ok"]]
    assert (request.goal, request.texts("assistant")) == ("delegate", ["Handing over."])
    assert run.trace("goes-on")[0]["result"] == {"output": "ok"}
    assert run.said("goes-on") == ["Handing over.", "Done."]


def test_only_the_setting_that_was_refused_is_left_out(run):
    sent = [
        (one.body.get("max_tokens"), one.body["temperature"]) for one in run.server.asked("capped")
    ]
    assert sent == [(99999, 0.25), (None, 0.25), (None, 0.25)]
    assert "the setting max_tokens, after a refusal" in json.dumps(run["too-large-a-cap"])
