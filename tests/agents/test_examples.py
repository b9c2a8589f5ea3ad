"""The agents in examples/, on their real libraries, against a stand-in for their model."""

import runpy

import pytest

from tests.support.agent_runs import play
from tests.support.cli import REPO
from tests.support.model_runs import FINISH, PAY, READ
from tests.support.model_server import INPUT_TOKENS, OUTPUT_TOKENS, ModelServer, call, http_error
from tests.support.services import serving

EXAMPLES = REPO / "examples/agents"
NAMES = ["right", "wrong", "finishes", "down", "talk"]
SCRIPTS = {
    "right": [[call("balance", account="nobody")], [PAY], "Paid."],
    "wrong": [[READ], "Paid."],
    "finishes": [[PAY], [FINISH], "Done."],
}
TALK = ["What is your account id?", [PAY], "I have paid it in. Anything else?"]


def respond(request):
    if request.goal == "down":
        return http_error(503)
    script = SCRIPTS.get(request.goal, TALK)
    return script[request.turn] if request.turn < len(script) else "Goodbye."


def check(run, server):
    assert run.outcome("right") == ("scored", "final_answer", True, 1)
    assert run.calls("right") == [("balance", False), ("deposit", True)]
    assert run.said("right") == ["Paid."]
    assert run.outcome("wrong") == ("scored", "final_answer", False, 1)
    assert run.outcome("finishes") == ("scored", "terminal_tool", True, 1)
    assert run.outcome("down") == ("error", "provider_outage", None, 1)
    assert run.outcome("talk") == ("scored", "user_ended", True, 1)
    assert run.said("talk")[:2] == [TALK[0], TALK[2]]
    # Even the reply that came after the episode's end was paid for.
    for name in SCRIPTS:
        assert run[name]["tokens"] == len(SCRIPTS[name]) * (INPUT_TOKENS + OUTPUT_TOKENS)
        assert run[name]["cost_usd"] == pytest.approx(len(SCRIPTS[name]) * 120 / 1e6)
    first, second, *_ = server.asked("right")
    assert "Be brief." in str(first.body) and "The account's id." in str(first.body["tools"])
    assert "nobody" in str(second.messages[-1])


def flags(folder):
    (folder / "prices.yaml").write_text("openai/gpt-5: {input: 1, output: 2}")
    (folder / "prompt.md").write_text("Be brief.")
    files = "--prices", folder / "prices.yaml", "--system-prompt", folder / "prompt.md"
    return *files, "--attempts", 1, "--parallel", 2


@pytest.mark.parametrize(
    "library",
    [
        "openai_agents",
        *(pytest.param(n, marks=pytest.mark.slow) for n in ("langgraph", "pydantic_ai")),
    ],
)
def test_a_librarys_agent_plays_and_its_providers_outage_is_an_error(tmp_path, library):
    with ModelServer(respond) as server:
        env = {**server.env, "OPENAI_BASE_URL": server.url, "OPENAI_AGENTS_DISABLE_TRACING": "1"}
        env["LANGSMITH_TRACING"] = "false"
        agent = f"{EXAMPLES}/with_{library}.py@play"
        run = play(tmp_path, agent, NAMES, *flags(tmp_path), env=env, expect=3)
    check(run, server)


def test_the_service_plays_and_its_providers_outage_is_an_error(tmp_path, monkeypatch):
    with ModelServer(respond) as server:
        monkeypatch.setenv("OPENAI_API_KEY", server.env["OPENAI_API_KEY"])
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        with serving(runpy.run_path(str(EXAMPLES / "service.py"))["app"]) as url:
            run = play(tmp_path, url, NAMES, *flags(tmp_path), expect=3)
    check(run, server)


def test_each_example_is_under_40_lines():
    lengths = {file.name: len(file.read_text().splitlines()) for file in EXAMPLES.glob("*.py")}
    assert len(lengths) == 4 and max(lengths.values()) < 40, lengths
