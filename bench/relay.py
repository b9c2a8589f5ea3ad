"""What the relay adds to a model call of a coding agent's size, beside the same call made directly."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.support.model_server import ModelServer, Reply, call
from tests.support.puppets import write_puppets

from .measure import ORCHESTRATE, Row

# About 100 kB: a long system prompt, 20 tools and 30 turns.
_CLIENT = """
import http.client, json, statistics, sys, time

schema = {"type": "object", "properties": {"a": {"type": "string", "description": "word " * 40}}}
tools = [{"name": f"t{n}", "description": "word " * 300, "input_schema": schema} for n in range(20)]
messages = [{"role": "user", "content": "Repair it."}]
for n in range(30):
    use = {"type": "tool_use", "id": f"c{n}", "name": "t1", "input": {"a": "ls"}}
    result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": "line\\n" * 250}
    messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
body = {"model": "m", "system": "word " * 4000, "tools": tools, "messages": messages}
data = json.dumps({**body, "max_tokens": 4000, "stream": True}).encode()
link = http.client.HTTPConnection("127.0.0.1", int((sys.argv[1:] or [13131])[0]))
times = []
for _ in range(60):
    began = time.perf_counter()
    link.request("POST", "/v1/messages", data, {"content-type": "application/json"})
    assert b"message_stop" in link.getresponse().read()
    times.append(time.perf_counter() - began)
print(statistics.median(times) * 1000)
"""
_REPLY = Reply("I will look at the files first. " * 5, [call("t1", a="ls -la")])


def measure() -> Iterator[Row]:
    with ModelServer(lambda _: _REPLY) as server:
        for title, model in (
            ("passed through", "anthropic/m"),
            ("translated to Chat Completions", "openai-api/local/m"),
        ):
            relayed = _in_a_container(server, model)
            command = [sys.executable, "-c", _CLIENT, str(server.server_port)]
            direct = float(subprocess.check_output(command))
            yield Row(f"A call {title}, against a direct one", "ms", relayed, direct)
            yield Row("What the relay adds to it", "ms", relayed - direct, at_most=20)


def _in_a_container(server: ModelServer, model: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        pack, agent = write_puppets(folder, {"timed": _CLIENT}, {"timed": {"steps": 100}})
        command = [ORCHESTRATE, "eval", pack, "--agent", agent, "--out", folder / "run"]
        environment = os.environ | server.env
        subprocess.run(
            [*command, *server.flags(model)], env=environment, check=True, capture_output=True
        )
        [trace] = folder.glob("run/episodes/*/trace.jsonl")
        return float(json.loads(trace.read_text().splitlines()[-1])["result"]["output"])
