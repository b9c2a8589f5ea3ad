"""A program of the user's own, in a conversation of a pack that has no shell."""

import yaml

from orchestrator._packs.pack import Pack
from tests.support.cli import orchestrate
from tests.support.coding_agents import activity
from tests.support.model_runs import Run
from tests.support.model_server import ModelServer, call

PROGRAM = """
import json, os, pathlib, urllib.request

def post(url, **body):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    if body.get("messages", [])[1:] == []:
        headers["x-claude-code-agent-id"] = "first"  # Only the look-up is a subagent's.
    return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)))

env = os.environ
history = pathlib.Path(env["AGENT_HOME"], "history.json")
messages = json.loads(history.read_text())
messages.append({"role": "user", "content": open(env["MESSAGE_FILE"]).read()})
while messages[-1]["role"] != "assistant":
    reply = post(env["OPENAI_BASE_URL"] + "/chat/completions", model=env["AGENT_MODEL"], messages=messages)
    messages.append(reply["choices"][0]["message"])
    for call in messages[-1].get("tool_calls") or []:
        params = {**call["function"], "arguments": json.loads(call["function"]["arguments"])}
        result = post(env["MCP_URL"], jsonrpc="2.0", id=1, method="tools/call", params=params)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
history.write_text(json.dumps(messages))
"""


def test_later_turns_and_the_packs_tools_reach_a_program(tmp_path):
    command = 'python3 "$AGENT_FILES/agent.py"'
    program = {"command": command, "resume": command, "mcp": True, "files": {"agent.py": PROGRAM}}
    program["setup"] = 'echo [] > "$AGENT_HOME/history.json"'
    (tmp_path / "agent.yaml").write_text(yaml.safe_dump(program))
    task = Pack("refund").tasks(0)["in_window-01"]
    look_up, refund, told = task.reference
    question = "Order 12345 can be refunded in full, ¥299. Shall I go ahead?"
    script = [[call(look_up.tool, **look_up.args)], question, [call(refund.tool, **refund.args)]]
    script += [told.say, "Goodbye."]

    with ModelServer(lambda request: script[min(request.turn, 4)]) as server:
        flags = "--agent", tmp_path / "agent.yaml", "--tasks", task.id, "--out", tmp_path / "run"
        orchestrate("eval", "refund", *flags, *server.flags(), env=server.env)
    run = Run(tmp_path / "run", server, "")

    assert run.outcome(task.id) == ("scored", "user_ended", True, 1), run[task.id]
    assert run.said(task.id)[:2] == [question, told.say]
    tools = [line["tool"] for line in run.trace(task.id)]
    assert tools[:4] == ["query_order", "program:exit", "process_refund", "program:exit"]
    assert [line.get("subagent") for line in run.trace(task.id)[:3]] == ["subagent 1", None, None]
    started = [event["argv"][0] for event in activity(run, task.id) if event["kind"] == "exec"]
    assert started.count("python3") == tools.count("program:exit")
