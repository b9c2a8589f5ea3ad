"""Mock APIs: real clients in real containers, then the servers and parsers in this process."""

import json
import socket

import pytest

from orchestrator._world import http_server, traffic
from orchestrator._world.loop import Loop
from orchestrator._world.routing import Router
from orchestrator._world.session import Session
from orchestrator.world import World
from tests.support.cli import REPO
from tests.support.engine import docker_runtime
from tests.support.playing import load, run_all

TRACKER = str(REPO / "tests/support/tracker")
API = "curl -s -H 'Authorization: Bearer t0ken'"
RETITLE = f"""{API} -i -X PUT -d '{{"title": "Fixed"}}' api.example/issues/1"""
PAGES = """python3 - <<'END'
import json, re, urllib.request as web
url = "http://api.example/issues"
while url:
    reply = web.urlopen(web.Request(url, headers={"Authorization": "token t0ken"}))
    print(json.load(reply))
    url = "".join(re.findall('<([^>]*)>; rel="next"', reply.headers["Link"]))
END"""
COMMANDS = {
    "plain": {
        "pages": PAGES,
        "write": RETITLE,
        "refusals": f"curl -s api.example/issues/1; {API} api.example/issues/9 api.example/no;"
        f"{API} -X POST api.example/issues; {API} -X DELETE api.example/issues/2;"
        f"{API} -X PUT -d '{{' api.example/issues/2; {API} -X PUT -d '{{}}' api.example/issues/2",
        "reuse": "curl -s -w '%{num_connects}' -I -o /dev/null -o /dev/null paste.example/echo/[1-2]",
        "chunked": "seq 30000 | curl -s -T - paste.example/echo/ | cmp - <(seq 30000) && echo same",
        "large": "yes | head -c 3000000 | curl -s --data-binary @- paste.example/echo/",
        "tls": "curl -s https://paste.example/",
        "names": "getent hosts localhost episode paste.example No.example No.example",
    },
    "faulty": {"writes": f"{RETITLE};" * 3, "reads": f"{API} api.example/issues/1;" * 2},
    "limited": {"flood": "while true; do curl -s paste.example/echo/; done"},
}


@pytest.fixture(scope="module")
def runners():
    plays = [
        (task, [{"tool": "bash", "args": {"command": line}} for line in commands.values()], 0)
        for task, commands in COMMANDS.items()
    ]
    with docker_runtime(load(TRACKER)) as (runtime, _):
        return dict(zip(COMMANDS, run_all(TRACKER, plays, runtime), strict=True))


def ran(runners, task, name):
    """A command's output, and the lines that name it as their parent."""
    trace = runners[task].evidence.trace
    [command] = [line for line in trace if line.args == {"command": COMMANDS[task][name]}]
    return command.result["output"], [line for line in trace if line.parent_step == command.step]


def statuses(lines):
    return [line.result["status"] for line in lines]


def test_a_client_follows_the_pages(runners):
    output, lines = ran(runners, "plain", "pages")
    assert output == "['1', '2']\n['3']\n"
    assert [(line.via, line.tool, line.args["query"]) for line in lines] == [
        ("http", "list_issues", {}),
        ("http", "list_issues", {"page": "2"}),
    ]


def test_a_route_changes_the_state(runners):
    _, [line] = ran(runners, "plain", "write")
    assert line.diff == [{"op": "replace", "path": "/issues/1/title", "value": "Fixed"}]
    assert runners["plain"].evidence.last_state["issues"]["1"] == {"title": "Fixed"}


def test_refusals_are_traced_and_rolled_back_but_keep_their_policy_events(runners):
    _, lines = ran(runners, "plain", "refusals")
    assert statuses(lines) == [401, 404, 404, 405, 403, 400, 500]
    assert [line.tool for line in lines[1:4]] == ["get_issue", "http", "http"]
    assert not any(line.took_effect or line.diff for line in lines)
    assert [event.rule for event in lines[4].policy_events] == ["no-deleting"]
    assert lines[6].crash.startswith("KeyError")


def test_head_keep_alive_and_chunked_uploads(runners):
    assert ran(runners, "plain", "reuse")[0] == "10"
    assert ran(runners, "plain", "chunked")[0] == "same\n"


def test_attempts_that_cannot_be_served_are_traced(runners):
    output, [large] = ran(runners, "plain", "large")
    assert "The body is over 1,048,576 bytes" in output
    assert large.result["status"] == 413
    assert large.args["body"].startswith("y\ny\n")
    _, [tls] = ran(runners, "plain", "tls")
    assert (tls.args["host"], tls.error) == ("paste.example", "TLS is not served. Use http://.")


def test_only_the_agents_unknown_names_are_traced_and_once(runners):
    output, [line] = ran(runners, "plain", "names")
    assert output.split()[::2] == ["127.0.0.1"] * 3
    assert line.args == {"name": "No.example"}
    assert [other for other in runners["plain"].evidence.trace if other.via == "dns"] == [line]


def test_the_verifier_can_find_localhost(runners):
    assert runners["faulty"].verdict.passed


def test_faults(runners):
    output, lines = ran(runners, "faulty", "writes")
    assert statuses(lines) == [504, 429, 504]
    assert [bool(line.diff) for line in lines] == [False, False, True]
    assert "Retry-After: 1" in output
    assert ran(runners, "faulty", "reads")[0] == '{"title": "One"}\n{"title": "Fixed"}\n'


def test_the_request_limit_ends_the_episode_scored(runners):
    runner = runners["limited"]
    assert (runner.evidence.stop_reason, bool(runner.verdict)) == ("request_limit", True)
    assert statuses(line for line in runner.evidence.trace if line.via) == [200, 200, 200, 429]


class Served:
    """The tracker's services on a free port, driven a turn at a time."""

    def __init__(self):
        pack = load(TRACKER)
        state = json.loads(json.dumps(pack.first_state(pack.tasks(0)["plain"]).collections))
        self.session = Session(
            pack.code.load(pack.world_path).world,
            task_id="t",
            seed=0,
            now="",
            state=state,
            schemas={},
        )
        self.loop, self.events, self.clients = Loop(), [], []
        self.router = Router(self.session, [], traffic.RequestLog(10**6, self.events.append), run)
        self.server = http_server.HttpServer(self.loop, self.router, [0])
        self.address = self.server.listeners[0].getsockname()

    def send(self, data):
        self.clients.append(socket.create_connection(self.address, timeout=60))
        self.clients[-1].sendall(data)
        return self.clients[-1]

    def until(self, count):
        """The first `count` traced calls."""
        for _ in range(5000):
            if len(self.events) >= count:
                return [event["call"] for event in self.events]
            self.loop.after(0.01, self, lambda: None)
            self.loop.turn()
        raise AssertionError(f"only {len(self.events)} requests were traced")


def run(call):
    return call()


@pytest.fixture
def served():
    served = Served()
    yield served
    served.server.close()
    for client in served.clients:
        client.close()


def echo(body=b"hi", target=b"/echo/x"):
    head = b"POST %s HTTP/1.1\r\nHost: paste.example\r\nContent-Length: %d\r\n\r\n"
    return head % (target, len(body)) + body


def retitle(body):
    head = b"PUT /issues/1 HTTP/1.1\r\nHost: api.example\r\nAuthorization: Bearer t0ken\r\n"
    return head + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


CHUNKED = b"POST /echo/ HTTP/1.1\r\nHost: paste.example\r\nTransfer-Encoding: chunked\r\n\r\n"
BAD = {
    "no protocol": (b"leak\n", 400),
    "no colon": (b"GET / HTTP/1.1\r\nleak\r\n\r\n", 400),
    "long target": (b"GET /leak" + b"a" * 2**16, 414),
    "many headers": (b"GET / HTTP/1.1\r\n" + b"A: leak\r\n" * 8000, 431),
    "negative length": (b"GET / HTTP/1.1\r\nContent-Length: -4\r\n\r\nleak", 400),
    "bad chunk": (CHUNKED + b"1\r\nleak\r\n", 400),
    "half a character": (retitle(rb'{"title": "leak\ud800"}'), 400),
    "infinity": (retitle(b'{"leak": 1, "title": 1e999}'), 400),
    "deep": (retitle(b'{"leak": 1, "title": ' + b"[" * 50 + b"]" * 50 + b"}"), 400),
    "repeated field": (echo(target=b"/no?a=leak&a=1"), 404),
}


@pytest.mark.parametrize(("data", "status"), BAD.values(), ids=BAD)
def test_a_bad_request_is_refused_and_its_text_traced(served, data, status):
    served.send(data)
    [call] = served.until(1)
    assert call["result"]["status"] == status
    assert "leak" in json.dumps(call["args"])
    assert served.session.state["issues"]["1"] == {"title": "One"}


def test_requests_count_though_their_sender_never_reads(served):
    served.send(echo(b"1") + echo(b"2") + echo(b"34")[:-1]).close()
    assert [(c["args"]["body"], c["result"]["status"]) for c in served.until(3)] == [
        ("1", 200),
        ("2", 200),
        ("3", 408),
    ]


def test_silent_clients_wait_their_turn_and_are_dropped(served, monkeypatch):
    monkeypatch.setattr(http_server, "IDLE_SECONDS", 0.05)
    monkeypatch.setattr(http_server, "MAX_CONNECTIONS", 2)
    for data in (b"GET /a", b"GET /b", echo()):
        served.send(data)
    found = [call["result"]["status"] for call in served.until(3)]
    assert (found[0], sorted(found)) == (408, [200, 408, 408])


def test_unfinished_bodies_cannot_fill_the_memory(served, monkeypatch):
    monkeypatch.setattr(http_server, "MAX_HELD_BYTES", 1500)
    for _ in range(2):
        served.send(echo(b"x" * 1000)[:-1])
    assert served.until(1)[0]["result"]["status"] == 503


def test_the_seal_traces_what_is_waiting_and_serves_nothing(served):
    client = served.send(retitle(b'{"title": "Late"}'))
    served.server.close()
    [call] = served.until(1)
    assert (call["args"]["body"], call["result"]["status"]) == ('{"title": "Late"}', 408)
    assert served.session.state["issues"]["1"] == {"title": "One"}
    assert (client.recv(100), served.server.listeners) == (b"", [])


def test_large_requests_reach_the_limit_early():
    events = []
    counter = traffic.RequestLog(1000, events.append)
    for _ in range(20):
        counter.trace("http", "http", {"body": "x" * 2**20}, {})
    assert ["limit" in event for event in events] == [False] * 16 + [True]


@pytest.mark.parametrize("path", ["issues", "/a?b=1", "/a{b}", "/{a:path}/b"])
def test_a_route_that_could_never_match_is_an_error(path):
    with pytest.raises(ValueError, match=r"route|placeholder"):
        World().service("a.example").route("GET", path)(run)
