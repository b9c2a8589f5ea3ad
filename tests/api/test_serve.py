"""`orchestrate serve`, as the official MCP client and a bare pipe see it."""

import asyncio
import contextlib
import json
import subprocess
import urllib.error
import urllib.request

import httpx2
import psutil
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.cli import (
    ORCHESTRATE,
    environment,
    orchestrate,
    read,
    results,
    start,
    trace,
    wait_for,
)
from tests.support.engine import leftovers
from tests.support.packs import SCORERS, write_pack
from tests.support.playing import load


@contextlib.contextmanager
def serving(*args, **popen):
    with start("serve", *args, "--runtime", "process", **popen) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_official_client_passes_an_intake_task_over_stdio(tmp_path):
    task, run = load("intake").tasks(0)["complete-01"], tmp_path / "run"
    args = ["serve", "intake", "--task", task.id, "--out", str(run)]

    async def work():
        server = StdioServerParameters(command=ORCHESTRATE, args=args, env=environment())
        async with Client(server) as client:
            assert task.goal in client.instructions
            assert load("intake").instructions(task) in client.instructions
            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert offered == {*load("intake").tools, "read_task", "end_episode"}
            for step in task.reference:
                assert not (last := await client.call_tool(step.tool, step.args)).is_error
            assert last.content[-1].text == "The episode has ended."
            assert (await client.call_tool("get_case", task.reference[0].args)).is_error

    asyncio.run(work())
    [result] = results(run).values()
    assert (result["passed"], result["steps"]) == (True, len(task.reference))
    manifest = read(run, "manifest")
    assert (manifest["agent"], manifest["runtime"]) == ("mcp", "docker") and manifest["image"]
    assert leftovers(manifest["run_id"]) == []


def test_a_conversation_over_http_needs_the_token(tmp_path):
    task, run = load("refund").tasks(0)["in_window-01"], tmp_path / "run"

    async def work(url, token):
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False
            ) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            briefing = (await client.call_tool("read_task")).content[0].text
            assert "The user says:" in briefing and task.goal not in briefing
            for step in task.reference:
                name, args = step.tool or "say_to_user", step.args or {"message": step.say}
                reply = await client.call_tool(name, args)
                assert reply.content[0].text and not reply.is_error
            await client.call_tool("end_episode")

    with serving("refund", "--task", task.id, "--http", "--out", run) as process:
        address = json.loads(process.stdout.readline())
        assert address["url"].startswith("http://127.0.0.1:")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            with pytest.raises(urllib.error.HTTPError, match="401"):
                direct.open(urllib.request.Request(address["url"], b"{}", headers))
        asyncio.run(work(**address))
        stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout) == (0, ""), stderr
    assert read(run, "summary")["pass_rate"] == 1


@pytest.mark.parametrize("leaving", ["closes the pipe", "sends SIGTERM"])
def test_bad_calls_are_traced_and_a_client_that_leaves_is_scored(tmp_path, leaving):
    pack = write_pack(tmp_path / "bank", files={"scorers.py": SCORERS + "\nprint('noise')\n"})
    run = tmp_path / "run"
    with serving(pack, "--task", "pay", "--out", run, stdin=subprocess.PIPE) as process:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        client = {"name": "test", "version": "1"}
        hello = ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        assert "Pay 5 into account a." in hello["result"]["instructions"]
        assert ask("tools/call", name="deposit", arguments=["a", 5])["error"]
        for name, args in [("rob", {}), ("deposit", {"amount": -1}), ("end_episode", {"x": 1})]:
            assert ask("tools/call", name=name, arguments=args)["result"]["isError"]
        ask("tools/call", name="deposit", arguments={"account": "a", "amount": 5})
        if leaving == "sends SIGTERM":
            process.terminate()
            process.wait(120)
        stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout) == (0, ""), stderr
    assert "noise" in stderr and "Traceback" not in stderr
    [result] = results(run).values()
    assert result["passed"]
    assert [(line["tool"], line["error"] is None) for line in trace(run, result)] == [
        ("deposit", False),
        ("rob", False),
        ("deposit", False),
        ("end_episode", False),
        ("deposit", True),
    ]


def held_pack(folder):
    """Its scorer waits for as long as the file `hold` is there."""
    (folder / "hold").touch()
    wait = f"    while os.path.exists({str(folder / 'hold')!r}):\n        time.sleep(0.05)\n"
    scorers = "import os, time\n" + SCORERS.replace("    return Score", f"{wait}    return Score")
    return write_pack(folder / "bank", files={"scorers.py": scorers})


def release_and_check(folder):
    run = folder / "run"
    assert results(run) == {}
    (folder / "hold").unlink()
    wait_for((run / "summary.json").exists, 60)
    assert read(run, "summary")["pass_rate"] == 1


def test_the_score_outlasts_the_official_clients_shutdown(tmp_path):
    args = ["serve", str(held_pack(tmp_path)), "--task", "pay", "--out", str(tmp_path / "run")]

    async def work():
        server = StdioServerParameters(command=ORCHESTRATE, args=args, env=environment())
        async with Client(server) as client:
            await client.call_tool("deposit", {"account": "a", "amount": 5})

    asyncio.run(work())
    release_and_check(tmp_path)
    wait_for(lambda: not leftovers(read(tmp_path / "run", "manifest")["run_id"]), 30)


def test_a_client_that_kills_every_descendant_and_closes_nothing_is_scored(tmp_path):
    flags = ["--task", "pay", "--out", tmp_path / "run"]
    with serving(held_pack(tmp_path), *flags, stdin=subprocess.PIPE) as process:
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        call = {"name": "deposit", "arguments": {"account": "a", "amount": 5}}
        for method, params in (("initialize", hello), ("tools/call", call)):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            assert "result" in json.loads(process.stdout.readline())
        server = psutil.Process(process.pid)
        for victim in [*server.children(recursive=True), server]:
            victim.kill()
        process.stderr.close()
        release_and_check(tmp_path)


def test_a_client_that_never_arrives_is_not_scored(tmp_path):
    pack, run = write_pack(tmp_path / "bank"), tmp_path / "run"
    orchestrate("serve", pack, "--task", "pay", "--runtime", "process", "--out", run, expect=3)
    assert results(run) == {}
