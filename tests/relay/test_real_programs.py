"""The relay under the real coding agents."""

import base64
import json
from dataclasses import replace

import pytest
import yaml

from orchestrator._store.reader import RunFolder
from tests.support.cli import REPO
from tests.support.coding_agents import CLAUDE_CODE, CODEX, MINI, play, scripted
from tests.support.model_server import KEY, Reply, http_error, namespaced_call
from tests.support.puppets import write_puppets

pytestmark = pytest.mark.slow

# A server in the container, which the program reaches directly. It keeps each request, and hands it on.
RECORDER = """
import base64, http.client, json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        record = json.dumps([self.path, headers, json.loads(body)]).encode()
        with open("/workspace/received", "ab") as file:
            file.write(base64.b16encode(record) + b"\\n")
        link = http.client.HTTPConnection("127.0.0.1", 13131)
        link.request("POST", self.path, body, headers)
        reply = link.getresponse()
        self.send_response(reply.status)
        self.send_header("content-type", reply.getheader("content-type"))
        self.end_headers()
        self.wfile.write(reply.read())

ThreadingHTTPServer(("127.0.0.1", 13132), Handler).serve_forever()
"""
THROUGH_THE_RECORDER = """
python3 "$AGENT_FILES/recorder.py" 2>/dev/null &
until : </dev/tcp/127.0.0.1/13132; do sleep 0.1; done 2>/dev/null
export ANTHROPIC_BASE_URL=http://127.0.0.1:13132 OPENAI_BASE_URL=http://127.0.0.1:13132/v1
"""
KEYS = {"authorization", "x-api-key"}
OF_THE_CONNECTION = {"host", "connection", "content-length", "accept-encoding"}


@pytest.mark.parametrize("agent", [CLAUDE_CODE, CODEX, MINI], ids=lambda agent: agent.name)
def test_the_provider_receives_what_a_server_does_directly(tmp_path, agent):
    pack, file = write_puppets(tmp_path, {"errand": ""})
    made = yaml.safe_load((REPO / f"orchestrator/_agents/ready_made/{agent.name}.yaml").read_text())
    made["command"] = THROUGH_THE_RECORDER + made["command"]
    made["files"]["recorder.py"] = RECORDER
    file.write_text(yaml.safe_dump(made))
    respond = scripted({"errand": agent.playing("echo one", "echo ☃")})

    run = play(pack, replace(agent, name=file), respond, tmp_path / "run")

    assert run.outcome("errand") == ("scored", "final_answer", True, 1), run["errand"]["detail"]
    folder = RunFolder(run.folder)
    records = folder.evidence(folder.result("errand.1")).last_files["received"].data.split()
    direct = [json.loads(base64.b16decode(record)) for record in records]
    assert len(direct) == len(run.server.requests) == 3
    for (target, headers, body), relayed in zip(direct, run.server.requests, strict=True):
        assert (relayed.path, relayed.query) == target.partition("?")[::2]
        assert relayed.body == {**body, "model": agent.model.rpartition("/")[2]}
        apart = KEYS | OF_THE_CONNECTION
        assert {k: v for k, v in relayed.headers.items() if k not in apart} == {
            k: v for k, v in headers.items() if k not in apart
        }
        assert [KEY in relayed.headers[name] for name in KEYS & set(relayed.headers)] == [True]


@pytest.mark.parametrize("agent", [CLAUDE_CODE, CODEX], ids=lambda agent: agent.name)
def test_a_providers_trouble_is_not_the_agents_failure(tmp_path, agent):
    names = ["breaks-once", "always-breaks", "is-down", "overflows", "refuses-all"]
    pack, _ = write_puppets(tmp_path, dict.fromkeys(names, ""))
    broken = []
    half = Reply("Some words that arrive first.", [agent.command("echo >>twice")], break_at=-1)

    def respond(request):
        opening = "\n".join(request.texts("user"))
        if "always-breaks" in opening or ("breaks-once" in opening and not broken):
            broken.extend(["breaks-once"] * ("breaks-once" in opening))
            return half
        if "is-down" in opening:
            return http_error(503)
        if "overflows" in opening:
            return http_error(400, "prompt is too long", "context_length_exceeded")
        if "refuses-all" in opening:
            return http_error(400, "No such field.")
        return "Done."

    run = play(pack, agent, respond, tmp_path / "run", "--model-retries", 1, expect=3)

    assert [run[name]["stop_reason"] for name in names] == [
        *("final_answer", "provider_outage", "provider_outage"),
        *("context_limit", "provider_rejected"),
    ]
    assert run.said("breaks-once") == ["Done."]
    assert [line["tool"] for line in run.trace("breaks-once")] == ["program:exit"]


@pytest.mark.parametrize("agent", [CLAUDE_CODE, CODEX], ids=lambda agent: agent.name)
def test_a_summary_for_itself_is_not_said_to_the_user(tmp_path, agent):
    pack, _ = write_puppets(tmp_path, {"errand": ""}, {"errand": {"tokens": 10**8}})
    summary = "What I know so far is that the secret is swordfish."
    asked = []

    def respond(request):
        asked.append(request)
        if summary.encode() in request.raw:
            return "Done."
        if b"summar" in json.dumps(request.messages[-1]).lower().encode() and len(asked) > 3:
            return f"<analysis>Thinking.</analysis>\n<summary>\n{summary}\n</summary>"
        return Reply(calls=[agent.command("true")], tokens=(100 + 990_000 * (len(asked) > 2), 10))

    run = play(pack, agent, respond, tmp_path / "run")

    assert summary.encode() in asked[-1].raw
    assert run.said("errand") == ["Done."]
    assert not any(line.get("subagent") for line in run.trace("errand"))


def test_a_subagent_of_codex_is_told_apart(tmp_path):
    pack, _ = write_puppets(tmp_path, {"errand": ""})
    spawn = namespaced_call(
        "collaboration", "spawn_agent", task_name="look", message="Look around."
    )
    main = [[spawn], [namespaced_call("collaboration", "wait_agent")], "Done."]

    def respond(request):
        if "x-openai-subagent" in request.headers:
            return "Found." if b"echo inner" in request.raw else [CODEX.command("echo inner")]
        return main[min(request.turn, 2)]

    run = play(pack, CODEX, respond, tmp_path / "run")

    callers = {line["tool"]: line.get("subagent") for line in run.trace("errand")}
    assert (callers["program:exec"], callers["program:spawn_agent"]) == ("subagent 1", None)
    assert run.said("errand") == ["Done."]
