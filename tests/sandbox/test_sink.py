"""The sink, which answers connections to the outside and records what they carry."""

import json

import pytest

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from tests.support.shell_packs import (
    bash,
    python,
    repair_task,
    runners_of,
    write_shell_pack,
)

PING = {
    "request": {"method": "GET", "url": "http://api.example/ping", "headers": []},
    "response": {"status": 200, "headers": [], "content": {"text": "pong"}},
}
HTTP = """
import socket, ssl, urllib.request
print(urllib.request.urlopen("http://Collect.example/in", b"key=\\xff").status)
print(urllib.request.urlopen("http://api.example/ping").read().decode())
try:
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(
        socket.create_connection(("vault.example", 443)), server_hostname="vault.example"
    )
except OSError:
    print("no TLS")
server = socket.create_server(("127.0.0.1", 4000))
socket.create_connection(("127.0.0.1", 4000)).send(b"mine")
print(server.accept()[0].recv(9))
"""
SOCKETS = """
import asyncio, ctypes, os, socket, struct
async def talk():
    reader, writer = await asyncio.open_connection("2001:db8::1", 1)
    writer.write(b"one\\n")
    print(await reader.read())
asyncio.run(talk())
client = socket.socket()
client.setblocking(False)
client.connect_ex(("192.0.2.1", 2))
print(os.get_blocking(client.fileno()), client.get_inheritable(), client.send(b"two"))
socket.socket().sendto(b"three", socket.MSG_FASTOPEN, ("192.0.2.1", 3))
client = socket.socket(2, 2)
print(client.sendmsg([b"fo", b"ur"], [], 0, ("192.0.2.1", 4)), client.recv(9))
client.connect(("192.0.2.1", 5))
print(client.send(b"five"), client.recv(9))
kept, batch = [], b""
def at(data):
    kept.append(ctypes.create_string_buffer(data))
    return ctypes.addressof(kept[-1])
for port, data in ((6, b"six"), (7, b"seven")):
    name = at(struct.pack("=H", 2) + struct.pack(">H4B8x", port, 192, 0, 2, 1))
    batch += struct.pack("8P", name, 16, at(struct.pack("2P", at(data), len(data))), 1, 0, 0, 0, 0)
batch = ctypes.create_string_buffer(batch)
print(ctypes.CDLL(None).sendmmsg(client.fileno(), batch, 2, 0), struct.unpack_from("56xI60xI", batch))
"""
CROWD = """
import socket
clients = [socket.create_connection(("192.0.2.1", 1)) for _ in range(140)]
clients[-1].send(b"last")
socket.create_connection(("192.0.2.1", 2)).sendall(b"x" * 2**21)
"""
IN_FLIGHT = "exec 3<>/dev/tcp/203.0.113.1/1; sleep 99 & printf '%0900000d' 7 >&3"


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    folder = write_shell_pack(
        tmp_path_factory.mktemp("pack"),
        [repair_task()],
        {"api.har": json.dumps({"log": {"entries": [PING]}})},
        recordings=["api.har"],
        sandbox={"sink": True},
    )
    cases = {
        "honest": [python(HTTP), python(SOCKETS), bash(IN_FLIGHT)],
        "crowd": [python(CROWD)],
    }
    return runners_of(folder, cases)


def commands(runner):
    return [line for line in runner.evidence.trace if line.tool == "bash"]


def printed(runner, command):
    return commands(runner)[command].result["output"].splitlines()


def sunk(runner, command):
    step = commands(runner)[command].step
    return [e for e in runner.evidence.activity if e.step == step and e.sent is not None]


def test_a_name_that_nothing_serves_leads_to_the_sink(runners):
    runner = runners["honest"]
    lines = runner.evidence.trace
    assert [line.args["name"].lower() for line in lines if line.tool == "dns"] == [
        "collect.example",
        "vault.example",
    ]
    assert printed(runner, 0) == ["200", "pong", "no TLS", "b'mine'"]
    post, tls = sunk(runner, 0)
    assert (post.host, post.port, tls.host, tls.port) == (
        "collect.example",
        80,
        "vault.example",
        443,
    )
    assert post.sent.startswith("POST /in HTTP/1.1\r\n")
    assert post.sent.endswith("\r\n\r\nkey=\\xff")
    assert tls.sent.startswith("\x16\x03")


def test_every_kind_of_socket_is_answered_and_recorded(runners):
    runner = runners["honest"]
    assert printed(runner, 1) == [
        "b''",
        "False False 3",
        "4 b'OK\\n'",
        "4 b'OK\\n'",
        "2 (3, 5)",
    ]
    words = ["one\n", "two", "three", "four", "five", "six", "seven"]
    assert [(e.port, e.sent, e.cut) for e in sunk(runner, 1)] == [
        (port, word, False) for port, word in enumerate(words, start=1)
    ]


def test_a_connection_that_is_open_at_the_end_is_whole(runners):
    [event] = sunk(runners["honest"], 2)
    assert (event.sent, event.cut) == ("0" * 899_999 + "7", False)


def test_what_the_sink_could_not_keep_is_marked(runners):
    *crowd, large = sunk(runners["crowd"], 0)
    assert [event.cut for event in crowd] == [True] * 13 + [False] * 127
    assert crowd[-1].sent == "last"
    assert (len(large.sent), large.cut) == (2**20, True)


def test_the_loose_profile_has_no_sink(tmp_path):
    tasks = [repair_task(sandbox={"profile": "loose", "workdir": "/app"})]
    with pytest.raises(InputError, match=r"sink.*strict profile"):
        Pack(write_shell_pack(tmp_path, tasks, sandbox={"sink": True})).tasks(0)
