"""An agent that calls a provider through a client of its own: its outage is not its crash."""

import pytest

from tests.support.cli import orchestrate, results
from tests.support.model_server import DROP, ModelServer, http_error
from tests.support.packs import deposit_task, write_pack

AGENT = """
import os

import anthropic
import httpx
import openai
from inspect_ai.solver import solver

ORIGIN = os.environ["OWN_ORIGIN"]


def ask(goal):
    asked = {"model": "m", "messages": [{"role": "user", "content": goal}]}
    if goal.startswith("anthropic"):
        client = anthropic.Anthropic(base_url=ORIGIN, max_retries=0)
        return client.messages.create(max_tokens=9, **asked)
    if goal.startswith("httpx"):
        return httpx.post(f"{ORIGIN}/v1/chat/completions", json=asked).raise_for_status()
    if goal.startswith("other-service"):
        return httpx.post(f"{ORIGIN}/my-agent/invoke", json=asked).raise_for_status()
    return openai.OpenAI(base_url=f"{ORIGIN}/v1", max_retries=0).chat.completions.create(**asked)


@solver
def mine():
    async def solve(state, generate):
        goal = state.input_text
        if goal == "says-outage":
            raise ConnectionError("Error code: 503 - overloaded_error")
        try:
            reply = ask(goal)
        except Exception as error:
            if goal == "wraps":
                raise RuntimeError("The step failed.") from error
            if goal != "recovers-then-crashes":
                raise
            reply = None
        return reply.no_such_field

    return solve
"""

DOWN = http_error(503)
CASES = {
    "openai": (DOWN, "provider_outage"),
    "anthropic": (http_error(529), "provider_outage"),
    "httpx": (http_error(429), "provider_outage"),
    "dropped": (DROP, "provider_outage"),
    "wraps": (DOWN, "provider_outage"),
    "overflows": (http_error(400, "No.", "context_length_exceeded"), "context_limit"),
    "asks-wrongly": (http_error(400, "Unknown parameter."), "agent_crash"),
    "misreads-the-reply": ("Hello.", "agent_crash"),
    "recovers-then-crashes": (DOWN, "agent_crash"),
    "says-outage": (None, "agent_crash"),
    "other-service": (DOWN, "agent_crash"),
}


def evaluate(folder, cases):
    pack = write_pack(folder / "pack", [deposit_task(name, goal=name) for name in cases])
    (folder / "own").mkdir()
    (folder / "own/agent.py").write_text(AGENT)
    with ModelServer(lambda request: cases[request.goal][0]) as server:
        done = orchestrate(
            *("eval", pack, "--agent", f"{folder}/own/agent.py@mine", "--out", folder / "run"),
            *("--runtime", "process", "--attempts", 2),
            env={**server.env, "OWN_ORIGIN": server.origin},
            expect=3,
        )
    return results(folder / "run", by="task_id"), " ".join(done.stderr.split())


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return evaluate(tmp_path_factory.mktemp("own"), CASES)[0]


@pytest.mark.parametrize("name", CASES)
def test_only_the_providers_failure_is_an_error(found, name):
    result, stop = found[name], CASES[name][1]
    expected = (None, 2) if stop == "provider_outage" else (False, 1)
    assert (result["stop_reason"], (result["passed"], result["attempts"])) == (stop, expected)


def test_its_spent_quota_stops_the_run(tmp_path):
    found, said = evaluate(tmp_path, {"t": (http_error(429, "No.", "insufficient_quota"), None)})
    assert found["t"]["stop_reason"] == "provider_denied"
    assert "the agent's own provider" in said
