"""Every kind of agent can play τ²'s telecom, whose model user has tools of its own."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import Request, urlopen

import pytest
import yaml
from mcp import Client, StdioServerParameters

from orchestrator import Environment
from tests.agents.test_program_turns import PROGRAM
from tests.support.cli import ORCHESTRATE, environment, orchestrate, results, trace
from tests.support.model_server import ModelServer, call
from tests.support.tau2_source import imported

pytestmark = pytest.mark.slow

TASK = "[mobile_data_issue]data_mode_off|data_usage_exceeded[PERSONA:None]"
REFUEL = {"customer_id": "C1001", "line_id": "L1002", "gb_amount": 2.0}
ASK = "Please turn mobile data on."
CUSTOMER = ["I have no data.", [call("toggle_data")], "It works. ###STOP###"]
FUNCTION = f"""
def play(seat):
    seat.call("refuel_data", **{REFUEL})
    assert seat.say({ASK!r}) is None
"""


@pytest.fixture
def server():
    def respond(request):
        turns = CUSTOMER if request.model == "customer" else [[call("refuel_data", **REFUEL)], ASK]
        return turns[request.turn]

    with ModelServer(respond) as running:
        yield running


def user_flags(server):
    return ["--user-model", "openai-api/local/customer", "--user-base-url", server.url]


def evaluate(server, run, *flags):
    pack, _ = imported("telecom")
    flags = [*flags, *user_flags(server), "--tasks", TASK, "--out", run]
    orchestrate("eval", pack, *flags, env=server.env)


def assert_solved_together(run):
    [result] = results(run).values()
    assert (result["passed"], result["stop_reason"]) == (True, "user_ended")
    assert result["usage"]["user"]["output_tokens"] == 30
    made = [(c["actor"], c["tool"]) for c in trace(run, result) if c["tool"] != "program:exit"]
    assert made == [("agent", "refuel_data"), ("user", "toggle_data")]


def test_a_function(server, tmp_path):
    (tmp_path / "bot").mkdir()
    (tmp_path / "bot/agent.py").write_text(FUNCTION)
    evaluate(server, tmp_path / "run", "--agent", f"{tmp_path}/bot/agent.py@play")
    assert_solved_together(tmp_path / "run")


def test_a_service(server, tmp_path):
    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            given = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            headers = {"Authorization": f"Bearer {given['token']}"}
            url = f"{given['tools_url']}/refuel_data"
            urlopen(Request(url, json.dumps(REFUEL).encode(), headers)).close()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"message": ASK}).encode())

    with HTTPServer(("127.0.0.1", 0), Service) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        evaluate(server, tmp_path / "run", "--agent", f"http://127.0.0.1:{service.server_port}/")
        service.shutdown()
    assert_solved_together(tmp_path / "run")


def test_a_program(server, tmp_path):
    command = 'python3 "$AGENT_FILES/agent.py"'
    program = {"command": command, "resume": command, "mcp": True, "files": {"agent.py": PROGRAM}}
    program["setup"] = 'echo [] > "$AGENT_HOME/history.json"'
    (tmp_path / "agent.yaml").write_text(yaml.safe_dump(program))
    evaluate(server, tmp_path / "run", "--agent", tmp_path / "agent.yaml", *server.flags())
    assert_solved_together(tmp_path / "run")


def test_an_mcp_client(server, tmp_path):
    args = ["serve", imported("telecom")[0], "--task", TASK, "--out", tmp_path / "run"]
    command = StdioServerParameters(
        command=ORCHESTRATE,
        args=[*map(str, args), *user_flags(server)],
        env=environment(**server.env),
    )

    async def play():
        async with Client(command) as client:
            await client.call_tool("refuel_data", REFUEL)
            await client.call_tool("say_to_user", {"message": ASK})

    asyncio.run(play())
    assert_solved_together(tmp_path / "run")


def test_an_environment(server, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", server.env["LOCAL_API_KEY"])
    user = {"user_model": "openai-api/local/customer", "user_base_url": server.url}
    with Environment(imported("telecom")[0], out=tmp_path / "run", **user) as env:
        assert env.reset(TASK).goal == CUSTOMER[0]
        env.step("refuel_data", REFUEL)
        assert env.step(say=ASK).done
    assert_solved_together(tmp_path / "run")
