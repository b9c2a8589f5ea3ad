"""A host that is down is an error, and nothing that an agent does to a connection is."""

import contextlib
import http.server
import socket
import struct
import threading

import anyio
import pytest

from orchestrator._episode.network import log
from orchestrator._episode.network.dialling import is_public
from tests.support import hosts
from tests.support.shell_packs import (
    FIX,
    bash,
    outcome,
    outputs,
    python,
    repair_task,
    write_shell_pack,
)

PUBLIC = "93.184.216.34"
PASSED = ("final_answer", True)


def send(host, port=80, data=None, then="print(c.makefile('rb').read()[9:12].decode())"):
    data = data or f"GET /hello.txt HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n".encode()
    return python(
        f"import socket, struct\nc = socket.create_connection(({host!r}, {port}))\n"
        f"c.sendall({data!r})\n{then}"
    )


def fetch(host):
    return f"python3 -c \"import urllib.request as r; r.urlopen('http://{host}/hello.txt')\""


ABORT = "c.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0)); c.close()"


class Moody(hosts.Files):
    """Resets the connection at /reset, and at /die also stops listening. /exit does so gently."""

    def do_GET(self):
        if self.path == "/busy" or self.headers["Host"] in ("busy.test", "made-up.router.test"):
            return self.send_error(503)
        if self.path == "/exit":
            self.server.shutdown()
            self.server.socket.shutdown(socket.SHUT_RDWR)
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")
            self.close_connection = True
            return self.wfile.write(bytes(2**15))
        if self.path not in ("/reset", "/die"):
            return super().do_GET()
        if self.path == "/die":
            self.server.shutdown()
            self.server.socket.shutdown(socket.SHUT_RDWR)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf")
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
        return socket.close(self.connection.detach())


class OneAtATime(hosts.Site):
    """Drops every connection while it has one."""

    def __init__(self, folder):
        super().__init__(folder)
        self._busy = threading.Lock()

    def finish_request(self, request, client_address):
        if self._busy.acquire(blocking=False):
            super().finish_request(request, client_address)
            self._busy.release()


class OneThread(hosts.Site):
    """Finishes with each client before it takes the next."""

    process_request = http.server.HTTPServer.process_request


OVER_TLS = """
import ssl, urllib.request as r
try: print(len(r.urlopen("https://%s", context=ssl._create_unverified_context()).read()))
except Exception: print("cut")
"""
CROWD = """
import http.client
first = http.client.HTTPConnection("small.test")
first.request("GET", "/hello.txt")
first.getresponse().read()
second = http.client.HTTPConnection("small.test")
second.request("GET", "/hello.txt")
try: second.getresponse()
except OSError: print("dropped")
first.sock.recv(1)
"""


@contextlib.contextmanager
def stand_in_internet(web, closed):
    """Names under .test resolve as listed, and nothing is dialled but our own two ports."""
    addresses = {
        "web.test": [PUBLIC],
        "inside.test": ["10.0.0.7"],
        "inside.wild.test": ["169.254.169.254", "::ffff:127.0.0.1"],
        "mixed.wild.test": ["192.168.0.1", PUBLIC],
        "mail.wild.test": ["93.184.216.35"],
        "turning.test": [PUBLIC],
    }
    dialled, look_up, connect = [], socket.getaddrinfo, anyio.connect_tcp

    def getaddrinfo(name, *args, **kwargs):
        if not str(name).endswith(".test"):
            return look_up(name, *args, **kwargs)
        if name.endswith("offline.test") or name == "lame.wild.test":
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        if name not in addresses:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        found = addresses[name]
        if name == "turning.test":
            addresses[name] = ["127.0.0.1"]
        return [(0, 0, 0, "", (address, 0)) for address in found]

    async def connect_tcp(address, port):
        dialled.append((address, port))
        if port in (80, 443):
            port = web.server_port if (address, port) == (PUBLIC, 80) else int(closed.split(":")[1])
        return await connect("127.0.0.1", port)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", getaddrinfo)
        patch.setattr(anyio, "connect_tcp", connect_tcp)
        patch.setattr(log, "MOST_CONNECTIONS", 40)
        yield dialled


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outages")
    (folder / "hello.txt").write_text("hello")
    check = {"name": "fetch", "run": f"{fetch('down.test')}; echo ran", "stdout": "ran"}
    script = {"tests/test.sh": f"{fetch('down.test')}; echo 0 > /logs/verifier/reward.txt"}
    context = hosts.Authority(folder / "ca", ["secure.test"]).context
    scripted = repair_task("scripted", sandbox={"profile": "loose", "workdir": "/app"})
    scripted["criteria"] = {"reward_basis": ["reward"], "reward": {"folder": "tests"}}
    tasks = [
        repair_task(),
        repair_task("tested", {"checks": [check]}),
        repair_task("set_up", workspace={"setup": fetch("down.test")}),
        scripted,
    ]
    pack = write_shell_pack(folder / "pack", tasks, script)
    request = b"GET /%s HTTP/1.1\r\nHost: %s\r\n\r\n"
    unfinished = b"POST / HTTP/1.1\r\nHost: moody.test\r\nContent-Length: 9\r\n\r\n"
    two = b"HEAD /hello.txt HTTP/1.1\r\nHost: plain.test\r\n\r\n" + request % (
        b"none",
        b"plain.test",
    )
    wait = "while c.recv(99): pass"
    cases = {
        "down": [FIX, send("down.test")],
        "down, and not waited for": [FIX, send("down.test", then="")],
        "dies part way": [FIX, send("dying.test", 80, request % (b"die", b"dying.test"), wait)],
        "exits part way": [FIX, send("exiting.test", 80, request % (b"exit", b"exiting.test"), wait)],
        "exits under TLS": [FIX, python(OVER_TLS % "secure.test/exit")],
        "unavailable": [FIX, send("busy.test")],
        "no such name": [FIX, send("gone.test")],
        "a private address": [FIX, send("inside.test")],
        "no resolver": [FIX, send("any.offline.test")],
        "down under a wildcard": [FIX, send("any.closed.test")],
        "down for hidden tests": ("tested", [FIX]),
        "down for a test script": ("scripted", [bash(fetch("web.test"))]),
        "down for the setup": ("set_up", []),
        "its own failures": [
            FIX,
            send("made-up.wild.test"),
            send("lame.wild.test"),
            send("mail.wild.test"),
            send("inside.wild.test"),
            send("mixed.wild.test"),
            send("turning.test"),
            send("turning.test"),
            send("web.test", 443),
            send("moody.test", 80, request % (b"busy", b"moody.test")),
            send("made-up.router.test"),
            send("moody.test", 80, request % (b"reset", b"moody.test"), wait),
            send("moody.test", 80, unfinished, ABORT),
        ],
        "one thread": [
            FIX,
            send("plain.test", 80, two),
            send("plain.test", 443),
            python(OVER_TLS % "plain.test/"),
        ],
        "crowds the server": [FIX, python(CROWD)],
        "floods": [FIX, python("import socket\nwhile True: socket.create_connection(('web.test', 80))")],
    }  # fmt: skip
    with (
        hosts.Site(folder) as web,
        hosts.Site(folder, handler=Moody) as moody,
        hosts.Site(folder, handler=Moody) as dying,
        hosts.Site(folder, handler=Moody) as exiting,
        hosts.Site(folder, context(), Moody) as secure,
        OneThread(folder) as plain,
        OneAtATime(folder) as small,
        hosts.closed_port() as closed,
        stand_in_internet(web, closed) as dialled,
    ):
        allowed = [
            *("web.test", "gone.test", "inside.test", "turning.test", "*.wild.test", "*.offline.test"),
            *(f"down.test={closed}", f"*.closed.test={closed}", f"small.test={small.address}"),
            *(f"moody.test={moody.address}", f"dying.test={dying.address}"),
            *(f"busy.test={moody.address}", f"*.router.test={moody.address}", f"plain.test={plain.address}"),
            *(f"exiting.test={exiting.address}", f"secure.test={secure.address}"),
        ]  # fmt: skip
        return hosts.played_with_hosts(pack, cases, allow_host=allowed), dialled, plain


@pytest.mark.parametrize(
    ("case", "detail"),
    [
        ("down", "the allowed host down.test cannot be reached: connection refused"),
        ("down, and not waited for", "down.test"),
        ("dies part way", "dying.test"),
        ("exits part way", "exiting.test"),
        ("exits under TLS", "secure.test"),
        ("unavailable", "busy.test cannot be reached: it answers with the status 503"),
        ("no such name", "gone.test cannot be reached: its lookup failed"),
        ("a private address", "not a public address. If that is meant, allow it as inside.test="),
        ("no resolver", "*.offline.test"),
        ("down under a wildcard", "*.closed.test"),
        ("down for hidden tests", "in the verifier: the allowed host down.test"),
        ("down for a test script", "in the verifier: the allowed host down.test"),
        ("down for the setup", "down.test"),
    ],
)
def test_a_host_that_cannot_be_reached_is_an_error(played, case, detail):
    runner = played[0][case]
    assert (runner.verdict, runner.ending.stop.value) == (None, "host_unreachable")
    assert detail in runner.ending.detail


def test_an_agent_cannot_make_one(played):
    runners = played[0]
    assert outcome(runners["its own failures"]) == PASSED
    statuses = outputs(runners["its own failures"])[1:11]
    assert statuses == ["502", "502", "502", "502", "200", "200", "200", "502", "503", "503"]
    assert outcome(runners["crowds the server"]) == PASSED
    assert outputs(runners["crowds the server"])[1] == "dropped"
    assert outcome(runners["floods"]) == ("request_limit", True)
    assert len(runners["floods"].evidence.connections) == 40


def test_a_host_that_finished_its_replies_is_not_greeted(played):
    runners, _, plain = played
    assert outcome(runners["one thread"]) == PASSED
    assert outputs(runners["one thread"])[1:] == ["200", "200", "cut"]
    assert [path for _, path in plain.requests] == ["/hello.txt", "/none", "/hello.txt"]
    assert plain.connections == 3


def test_only_a_public_address_is_dialled_for_a_bare_name(played):
    runners, dialled, _ = played
    assert {address for address, port in dialled if port in (80, 443)} == {PUBLIC, "93.184.216.35"}
    outcomes = {one.host: one.outcome for one in runners["its own failures"].evidence.connections}
    assert (outcomes["inside.wild.test"], outcomes["mail.wild.test"]) == ("refused", "failed")


def test_which_addresses_are_public():
    public = ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]
    others = """
        127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 198.18.0.1
        192.0.0.192 168.63.129.16 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1
        ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1::1 2001::1
    """
    assert list(filter(is_public, [*public, *others.split()])) == public
