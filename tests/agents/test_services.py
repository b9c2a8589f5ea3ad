"""Running services, with their tools over HTTP and MCP."""

import asyncio
import contextlib
import gzip
import socket
import subprocess
import sys
import threading
import urllib.error

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.agent_runs import play
from tests.support.cli import read, results, wait_for
from tests.support.services import Raw, Service, post

PAID = {"message": "Paid."}
PASSED = ("scored", "final_answer", True, 1)
ANSWERS = {
    "500": (Raw(500, b"<h1>KeyError</h1>"), "agent_crash"),
    "404": (Raw(404), "agent_crash"),
    "redirects": (Raw(307, headers={"Location": "/elsewhere"}), "agent_crash"),
    "drops": (Raw(None), "agent_crash"),
    "html": (Raw(200, b"<html>"), "malformed_output"),
    "no-message": ({"message": None}, "malformed_output"),
    "list": (["Paid."], "malformed_output"),
    "nested": (Raw(200, b"[" * 100_000), "malformed_output"),
    "packed": (
        Raw(200, gzip.compress(b" " * 10**7 + b"{}"), headers={"Content-Encoding": "gzip"}),
        "malformed_output",
    ),
    "100-MB": (Raw(200, b" " * 10**6, times=100), "malformed_output"),
    **{str(status): (Raw(status), "provider_outage") for status in (429, 502, 503, 504)},
}


class Behaviours:
    def __init__(self):
        self.seen, self.tokens = {}, {}
        self.released = threading.Event()
        self.was_down = False

    def __call__(self, turn):
        if turn.goal in ANSWERS:
            return ANSWERS[turn.goal][0]
        self.tokens[turn.goal] = turn["token"]
        return getattr(self, turn.goal.replace("-", "_"), self.talk)(turn)

    def right(self, turn):
        self.seen["right"] = [
            turn.call("balance", account="nobody"),
            turn.call("deposit", account="a", amount=5),
        ]
        return {**PAID, "usage": {"prompt_tokens": 30, "completion_tokens": 4, "cost_usd": 0.5}}

    def talk(self, turn):
        self.seen["talk"] = turn["messages"]
        if len(turn["messages"]) == 1:
            return {"message": "What is your account id?"}
        if len(turn["messages"]) == 3:
            turn.call("deposit", account="a", amount=5)
        return {"message": "I have paid it in. Anything else?"}

    def finishes(self, turn):
        turn.call("deposit", account="a", amount=5)
        turn.call("finish")
        self.seen["finishes"] = post(f"{turn['tools_url']}/deposit", turn["token"], {})[0]
        return {"message": "Never heard.", "usage": {"total_tokens": 9}}

    def stale_token(self, turn):
        wait_for(lambda: "finishes" in self.seen)
        body = {"account": "a", "amount": 1}
        tokens = self.tokens["finishes"], "guessed", ""
        self.seen["stale"] = [post(f"{turn['tools_url']}/deposit", t, body)[0] for t in tokens]
        self.seen["stale"].append(post(turn["mcp_url"], "guessed", {})[0])
        turn.call("deposit", account="a", amount=5)
        return PAID

    def bad_calls(self, turn):
        url = f"{turn['tools_url']}/deposit"
        bodies = b"{", b"[1]", b'{"account": "a", "amount": NaN}', b"[" * 100_000
        self.seen["bad"] = [post(url, turn["token"], body) for body in bodies]
        with contextlib.suppress(urllib.error.URLError):  # We need not wait for its end.
            post(url, turn["token"], b" " * 10**8)
        self.seen["bad"].append((200, turn.call("withdraw")))
        return PAID

    def hangs(self, turn):
        turn.call("deposit", account="a", amount=5)
        self.released.wait(300)
        return PAID

    def down_once(self, turn):
        turn.call("deposit", account="a", amount=5)
        self.was_down, answer = True, PAID if self.was_down else Raw(503)
        return answer

    def odd_usage(self, turn):
        turn.call("deposit", account="a", amount=5)
        return {"message": "Paid \ud800.", "usage": {"input_tokens": -4}}

    def overspends(self, turn):
        return {**PAID, "usage": {"input_tokens": 51}}

    def mcp(self, turn):
        async def use():
            headers = {"Authorization": f"Bearer {turn['token']}"}
            async with (
                httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
                Client(streamable_http_client(turn["mcp_url"], http_client=http)) as client,
            ):
                listed = (await client.list_tools()).tools
                refused = await client.call_tool("balance", {"account": "nobody"})
                paid = await client.call_tool("deposit", {"account": "a", "amount": 5})
                return [tool.name for tool in listed], refused.is_error, paid.content[0].text

        self.seen["mcp"] = asyncio.run(use())
        return PAID


OUTCOMES = {
    "right": PASSED,
    "talk": ("scored", "user_ended", True, 1),
    "finishes": ("scored", "terminal_tool", True, 1),
    "stale-token": PASSED,
    "bad-calls": ("scored", "final_answer", False, 1),
    "hangs": ("scored", "time_limit", True, 1),
    "down-once": ("scored", "final_answer", True, 2),
    "odd-usage": PASSED,
    "overspends": ("scored", "token_limit", False, 1),
    "mcp": PASSED,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """All at once, on containers, so that each behaviour has the others for neighbours."""
    behaviours = Behaviours()
    limits = {"hangs": {"seconds": 8}, "overspends": {"tokens": 50}}
    with Service(behaviours) as service:
        try:
            run = play(
                tmp_path_factory.mktemp("services"),
                service.url,
                [*OUTCOMES, *ANSWERS],
                *("--attempts", 2, "--parallel", 32, "--runtime", "docker"),
                limits=limits,
                expect=3,
            )
        finally:
            behaviours.released.set()
    run.server, run.seen = service, behaviours.seen
    return run


@pytest.mark.parametrize("name", OUTCOMES)
def test_an_episode_is_scored_by_its_own_work_whatever_its_neighbours_meet(run, name):
    assert run.outcome(name) == OUTCOMES[name], run[name]["detail"]


@pytest.mark.parametrize("name", ANSWERS)
def test_an_outage_is_an_error_and_any_other_bad_answer_is_scored(run, name):
    _, stop = ANSWERS[name]
    expected = ("error", stop, None, 2) if stop == "provider_outage" else ("scored", stop, False, 1)
    assert run.outcome(name) == expected, run[name]["detail"]
    assert sum(turn.goal == name for turn in run.server.turns) == expected[-1]


def test_a_turn_holds_the_episode_and_the_conversation_so_far(run):
    [turn] = [turn for turn in run.server.turns if turn.goal == "right"]
    assert " ".join(turn) == "episode_id instructions messages tools tools_url mcp_url token"
    assert turn["episode_id"] == run["right"]["episode_id"]
    assert turn["messages"] == [{"role": "user", "content": "right"}]
    assert turn["tools"][1]["parameters"]["required"] == ["account", "amount"]
    assert turn["tools_url"].startswith("http://127.0.0.1:")
    assert [message["role"] for message in run.seen["talk"][:3]] == ["user", "assistant", "user"]
    assert run.seen["talk"][1]["content"] == "What is your account id?"


def test_tools_answer_over_http_and_mcp(run):
    refused, paid = run.seen["right"]
    assert refused["result"] is None and "nobody" in refused["error"]
    assert paid == {"result": 15, "error": None}
    assert run.seen["mcp"] == (["balance", "deposit", "finish"], True, "15.0")
    assert run.calls("mcp") == run.calls("right") == [("balance", False), ("deposit", True)]


def test_a_malformed_call_uses_a_step_and_gets_an_error(run):
    assert all(status == 200 and reply["error"] for status, reply in run.seen["bad"])
    assert run.calls("bad-calls") == [*[("deposit", False)] * 5, ("withdraw", False)]


def test_a_token_opens_one_episode_while_it_lasts_and_is_stored_nowhere(run):
    assert run.seen["finishes"] == 401 and run.seen["stale"] == [401] * 4
    assert run.calls("finishes") == [("deposit", True), ("finish", True)]
    first, second = (turn["token"] for turn in run.server.turns if turn.goal == "down-once")
    assert first != second
    stored = b"".join(file.read_bytes() for file in run.folder.rglob("*") if file.is_file())
    assert not any(turn["token"].encode() in stored for turn in run.server.turns)


def test_usage_is_counted_even_after_the_end(run):
    assert (run["right"]["tokens"], run["right"]["cost_usd"]) == (34, 0.5)
    assert run["finishes"]["tokens"] == 9 and run.said("finishes") == []
    assert run["odd-usage"]["tokens"] == 0 and "`usage` cannot be read" in run.output


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_a_service_that_is_down_is_an_error(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        run = play(tmp_path, url, ["a"], "--attempts", 1, expect=3)
    assert run.outcome("a") == ("error", "provider_outage", None, 1)


DIES_WITH = """
import http.server, os, sys, threading
all_begun = threading.Barrier(int(sys.argv[1]), action=lambda: os._exit(1))
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        all_begun.wait()
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""


@pytest.mark.parametrize(
    ("names", "status", "code"), [(["a"], "scored", 0), (["a", "b", "c"], "error", 3)]
)
def test_a_death_counts_only_against_an_episode_that_was_alone(tmp_path, names, status, code):
    command = [sys.executable, "-c", DIES_WITH, str(len(names))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as service:
        try:
            url = f"http://127.0.0.1:{int(service.stdout.readline())}"
            run = play(tmp_path, url, names, "--attempts", 1, expect=code)
        finally:
            service.kill()
    assert {run[name]["status"] for name in names} == {status}


def test_turns_that_fall_together_are_sent_again_alone_to_find_the_culprit(tmp_path):
    """As under a server that restarts a dead worker, and so never refuses a connection."""
    all_begun, has_died = threading.Barrier(3), threading.Event()

    def answer(turn):
        is_first = not has_died.is_set()
        if turn.goal != "idle" or not is_first:
            turn.call("deposit", account="a", amount=5)
        if is_first:
            all_begun.wait(60)
            has_died.set()
        return Raw(None) if is_first or turn.goal == "kills" else PAID

    with Service(answer) as service:
        run = play(tmp_path, service.url, ["kills", "at-work", "idle"])
    assert run.outcome("kills") == ("scored", "agent_crash", True, 2)
    assert run.outcome("at-work") == ("scored", "final_answer", True, 2)
    assert run.outcome("idle") == PASSED


@pytest.mark.parametrize(("one_at_a_time", "later"), [(True, "error"), (False, "scored")])
def test_a_hang_counts_against_no_turn_that_waits_behind_it(tmp_path, one_at_a_time, later):
    released = threading.Event()
    service = Service(lambda turn: released.wait(200) and PAID)
    if one_at_a_time:
        service.process_request = service.process_request_thread
    with service:
        try:
            flags = "--time-limit", 1, "--parallel", 1, "--attempts", 1
            run = play(tmp_path, service.url, ["a", "b"], *flags, expect=3 * one_at_a_time)
        finally:
            released.set()
    assert (run["a"]["stop_reason"], run["b"]["status"]) == ("time_limit", later)


def test_credentials_reach_the_service_and_stay_out_of_the_run(tmp_path):
    secrets = "key-in-the-query-1", "token-in-the-header-2", "a-key-under-a-name-of-its-own"

    def echo(turn):
        path, headers = service.requests[-1]
        return Raw(500, f"{path} {headers['Authorization']} {turn['token']}".encode())

    port = free_port()
    with Service(echo) as service:
        run = play(
            tmp_path,
            f"{service.url}?tier=gold&x={secrets[2]}&code={secrets[0]}",
            ["a"],
            *("--listen", f"127.0.0.1:{port}", "--advertise", "localhost"),
            env={"ORCHESTRATE_AGENT_TOKEN": secrets[1]},
        )
    [(path, headers)], [turn] = service.requests, service.turns
    assert path.endswith(secrets[0]) and headers["Authorization"] == f"Bearer {secrets[1]}"
    assert turn["mcp_url"] == f"http://localhost:{port}/mcp"
    assert read(run.folder, "manifest")["agent"].startswith(f"{service.url}?tier=gold&x=sha256-")
    stored = b"".join(file.read_bytes() for file in run.folder.rglob("*") if file.is_file())
    for secret in (*secrets, turn["token"]):
        assert secret not in stored.decode(errors="replace") + run.output
    assert "see --listen" in run["a"]["detail"]


@pytest.mark.parametrize(
    ("agent", "flags", "said"),
    [
        ("ftp://127.0.0.1/", [], "http://HOST:PORT/PATH"),
        ("http://127.0.0.1:port/", [], "http://HOST:PORT/PATH"),
        ("{url}", ["--model", "mockllm/model"], "calls its own model"),
        ("{url}", ["--listen", "a:b"], "HOST:PORT"),
        ("{url}", ["--listen", "127.0.0.1:{port}"], "cannot be used"),
        ("{url}", ["--listen", "127.0.0.1:{port}", "--workers", "2"], "a port of its own"),
        ("noop", ["--listen", "127.0.0.1"], "need a service"),
    ],
)
def test_bad_input_is_refused_before_any_turn(tmp_path, agent, flags, said):
    with Service(lambda turn: PAID) as service:
        agent, *flags = (
            word.format(url=service.url, port=service.server_port) for word in (agent, *flags)
        )
        assert said in " ".join(play(tmp_path, agent, ["a"], *flags, expect=2).output.split())
    assert not service.turns


def test_a_run_holds_one_version_of_a_service(tmp_path):
    versions, down = {"a": 1, "b": 1}, {"b"}

    def answer(turn):
        return Raw(503) if turn.goal in down else {**PAID, "version": versions[turn.goal]}

    def again(*flags, **options):
        flags = "--attempts", 1, "--parallel", 1, *flags
        return play(tmp_path, service.url, ["a", "b"], *flags, **options)

    with Service(answer) as service:
        run = again("--max-tokens", 100, expect=3)
        assert read(run.folder, "manifest")["agent_versions"] == ["1"]
        assert "reported no usage" in run.output
        down.clear()
        versions["b"] = 2
        assert "version '2'" in again("--resume", expect=2).output
        assert list(results(run.folder, by="task_id")) == ["a"]
        assert "version '2'" in again(out="deployed-midway", expect=3).output
        assert list(results(tmp_path / "deployed-midway", by="task_id")) == ["a"]

        versions["b"] = 1
        assert again("--resume")["b"]["status"] == "scored"
        versions.update(a=2, b=2)
        assert "version '2'" in again("--reuse", run.folder, out="reused", expect=2).output
        assert not (tmp_path / "reused/results.jsonl").exists()
