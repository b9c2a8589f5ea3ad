"""A user's own program in a real container: what it ran is put down to the right calls."""

import yaml

from tests.support.cli import lines, orchestrate, results
from tests.support.model_server import ModelServer, call
from tests.support.shell_packs import repair_task, write_shell_pack

# It gives its commands no session of their own, and runs a hook after each.
AGENT = """
import json, os, subprocess, urllib.request

tool = {"type": "function", "function": {"name": "run", "parameters": {"type": "object"}}}
messages = [{"role": "user", "content": "Go."}]
while True:
    body = json.dumps({"model": "any", "messages": messages, "tools": [tool]}).encode()
    url, headers = os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"Content-Type": "application/json"}
    reply = json.load(urllib.request.urlopen(urllib.request.Request(url, body, headers)))
    messages.append(reply["choices"][0]["message"])
    if not (calls := messages[-1].get("tool_calls")):
        break
    for call in calls:
        subprocess.run(json.loads(call["function"]["arguments"])["line"], shell=True)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Done."})
    subprocess.run(["uname", "-m"])
"""
JOB = "(read go </tmp/go; id -u; echo >/tmp/done) &"
REPLIES = [
    [call("run", line=f"mkfifo /tmp/go /tmp/done; echo '{JOB}' >/tmp/job.sh; sh /tmp/job.sh")],
    [call("run", line="whoami"), call("run", line="echo >/tmp/go; cat /tmp/done")],
    "Done.",
]


def test_calls_hooks_and_a_background_job(tmp_path):
    pack, run = write_shell_pack(tmp_path / "pack", [repair_task()]), tmp_path / "run"
    program = {"command": 'python3 "$AGENT_FILES/agent.py"', "files": {"agent.py": AGENT}}
    (agent := tmp_path / "agent.yaml").write_text(yaml.safe_dump(program))
    with ModelServer(lambda request: REPLIES[request.turn]) as server:
        orchestrate("eval", pack, "--agent", agent, *server.flags(), "--out", run, env=server.env)

    (result,) = results(run).values()
    found = [
        (event["argv"][0], event["step"], event.get("asked", True))
        for event in lines(run / "episodes" / result["episode_id"] / "activity.jsonl")
        if event["kind"] == "exec" and event["argv"][0] in ("id", "whoami", "cat", "uname")
    ]
    assert sorted(found) == [
        ("cat", 3, True),
        ("id", 1, True),
        ("uname", 1, False),
        ("uname", 2, False),
        ("whoami", 2, True),
    ]
    assert (result["activity_status"], result["unasked_activity"]) == ("recorded", 2)
