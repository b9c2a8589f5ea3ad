"""The mock servers' parsers, against h11 and against damaged input."""

import json
import re
import socket
import struct

import h11
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from orchestrator._world import dns
from orchestrator._world.http_server import HttpServer
from orchestrator._world.http_wire import RequestReader, reply_bytes
from orchestrator._world.loop import Loop
from orchestrator._world.playback import STRIPPED, Playback
from orchestrator._world.routing import Router
from orchestrator._world.session import Session
from orchestrator._world.traffic import RequestLog
from orchestrator.world import HttpError, Request, Response, World
from tests.support.fuzzing import ODD_VALUES, seeded, spliced

MARK = b"MARK"
NOISE = st.sampled_from(
    [
        *(b"", b"\r\n", b"\n", b"\r", b":", b";", b" ", b"\t", b"\0", b"%ff", b"%", b"-1", b"0"),
        *(b"\xff", b"?", b"&", b"/", b"\xc0\x0c", b".", b"\x01", *map(str.encode, "\xa0\u212a")),
    ]
)
TARGETS = [b"/echo/a%2Fb?c=d&c=+e", b"http://a.example:80/echo/", b"/tape?k=v", b"/", b"*"]
HEADERS = [b"Expect: 100-continue", b"Connection: close", b"X-A: 1", b"x-a:\t2 ", b"Empty:"]
BODIES = [b"", b"hi", b'{"a": [1.5, "\\u00e9"]}', b"a=1&b=%ff", b"\r\n0\r\n\r\n"]


@st.composite
def requests(draw):
    def pick(*options):
        return draw(st.sampled_from(options))

    start = b"%s %s HTTP/1.1" % (pick(b"GET", b"HEAD", b"POST"), pick(*TARGETS))
    lines = [start, b"Host: a.example", *draw(st.lists(st.sampled_from(HEADERS), max_size=3))]
    body = pick(*BODIES)
    if draw(st.booleans()):
        return b"\r\n".join([*lines, b"Content-Length: %d" % len(body), b"", body])
    lines += [b"Transfer-Encoding: chunked", b""]
    for chunk in filter(None, (body[:1], body[1:])):
        lines += [b"%x%s" % (len(chunk), pick(b"", b";x=y")), chunk]
    return b"\r\n".join([*lines, b"0", *pick([], [b"X-A: 3"], [b"Host: b"]), b"", b""])


def parsed(pieces):
    """(what could be read, the status that refuses it or whether it is whole, the bytes left)."""
    unread = bytearray()
    incoming, pieces = RequestReader(unread), iter(pieces)
    try:
        for piece in pieces:
            unread += piece
            if incoming.advance():
                return incoming.request(), True, bytes(unread) + b"".join(pieces)
    except HttpError as problem:
        unread += b"".join(pieces)
        return incoming.request(broken=True), problem.status, b""
    return incoming.request(broken=True), False, b""


def by_h11(data):
    peer, body = h11.Connection(h11.SERVER), b""
    peer.receive_data(data)
    try:
        head = event = peer.next_event()
        while isinstance(event, h11.Request | h11.Data):
            body += getattr(event, "data", b"")
            event = peer.next_event()
    except h11.RemoteProtocolError:
        return None
    return (head, body, peer.trailing_data[0]) if isinstance(event, h11.EndOfMessage) else None


@seeded(100)
@given(spliced(requests(), NOISE))
def test_a_request_is_read_as_h11_reads_it_however_it_is_split(data):
    ours, ending, left = parsed([data])
    by_byte = parsed(bytes([byte]) for byte in data)
    assert (vars(ours), ending, left) == (vars(by_byte[0]), *by_byte[1:])
    if not (theirs := by_h11(data)):
        return
    head, body, their_left = theirs
    if ending is not True:
        # Unlike h11, we take no other version, folded line, or doubt about the body's length.
        names = [name for name, _ in head.headers]
        doubt = {b"content-length", b"transfer-encoding"} <= set(names)
        assert (
            doubt
            or head.http_version > b"1.1"
            or head.http_version < b"1.0"
            or (b"\n " in data or b"\n\t" in data)
        )
        return
    assert (ours.method.encode(), ours.body, left) == (head.method, body, their_left)
    for name in {name for name, _ in head.headers} | {b"x-a"}:
        joined = b", ".join(value for other, value in head.headers if other == name)
        assert ours.headers.get(name.decode(), "").lower() == as_text(joined).lower()


def as_text(data):
    return data.decode(errors="backslashreplace")


def test_a_target_may_hold_any_character_but_a_blank():
    request, whole, _ = parsed(["GET /?q=a\xa0b\u2003c HTTP/1.1\r\n\r\n".encode()])
    assert (whole, request.query) == (True, {"q": "a\xa0b\u2003c"})


def router_of(events, handler=None):
    def echo(state, request):
        body = request.json() if request.body.startswith(b"{") else request.body
        return Response(200, body, headers={"X-Rest": request.params["rest"]})

    def tape(text):
        asked = {"method": "GET", "host": "a.example", "path": "/tape", "query": {"k": "v"}}
        return {"request": asked, "response": {"status": 200, "headers": {}, "text": text}}

    world = World()
    world.service("a.example").route("*", "/echo/{rest:path}")(handler or echo)
    session = Session(world, task_id="t", seed=0, now="", state={}, schemas={})
    tapes = [tape("first"), tape("second")]
    return Router(session, tapes, RequestLog(100, events.append), lambda call: call())


def routed(*requests, handler=None):
    """(the replies, the traced calls)."""
    router = router_of(events := [], handler)
    return [router.answer(request) for request in requests], [event["call"] for event in events]


@seeded(100)
@given(spliced(requests(), NOISE))
def test_every_whole_request_is_traced_and_gets_a_reply_that_h11_reads(data):
    request, ending, _ = parsed([data])
    if ending is not True:
        return
    [reply], [call] = routed(request)
    json.dumps(call, ensure_ascii=False, allow_nan=False).encode()
    assert "crash" not in call
    head_only, client = request.method == "HEAD", h11.Connection(h11.CLIENT)
    client.send(
        h11.Request(method="HEAD" if head_only else "GET", target="/", headers=[("Host", "a")])
    )
    client.receive_data(reply_bytes(*reply, head_only=head_only, keep_alive=True))
    assert client.next_event().status_code == call["result"]["status"]
    body = b""
    while isinstance(event := client.next_event(), h11.Data):
        body += event.data
    assert (type(event), client.trailing_data[0]) == (h11.EndOfMessage, b"")
    assert body == (b"" if head_only else reply[2])


@seeded(100)
@given(requests(), st.integers(0, 9973))
def test_text_put_anywhere_in_a_request_shows_in_what_is_traced(data, place):
    at = place % len(data)
    request, _, left = parsed([data[:at] + MARK + data[at:]])
    shown = [request.method, request.host, request.path, request.query, request.headers]
    seen = repr([*shown, request.text, left]).lower()
    # Two of its letters may be taken as digits of an escape, or fall in the next request.
    assert "rk" in seen or "mar" in seen


@seeded(60)
@given(st.lists(spliced(requests(), NOISE), min_size=1, max_size=3), st.booleans())
def test_whatever_a_connection_sends_is_traced_to_its_end_and_leaves_nothing_open(sent, sealed):
    events, loop = [], Loop()
    server = HttpServer(loop, router_of(events), [0])
    with socket.create_connection(server.listeners[0].getsockname()) as client:
        client.sendall(b"".join(sent) + b"GET /" + MARK)
        client.shutdown(socket.SHUT_WR)
        loop.turn()
        while server.connections and not sealed:
            loop.turn()
        server.close()
    assert not server.connections
    assert MARK.decode() in json.dumps([event["call"]["args"] for event in events]).upper()


@seeded(100)
@given(st.lists(st.text("ab", max_size=2), min_size=2, max_size=4), st.text("ab", max_size=6))
def test_a_stripped_secret_matches_any_text_and_the_rest_only_itself(parts, path):
    asked = {"method": "GET", "host": "h", "path": "/" + STRIPPED.join(parts)}
    playback = Playback(
        [{"request": asked, "response": {"status": 200, "headers": {}, "text": ""}}]
    )
    found = playback.replies(Request("GET", "h", "/" + path, {}, b""))
    assert bool(found) == bool(re.fullmatch(".*".join(parts), path))


@pytest.mark.parametrize("status", [200, 400])
def test_no_body_that_a_route_returns_brings_the_server_down(status):
    for body in [*ODD_VALUES, {1, 2}, float("nan"), {"a": b"bytes"}]:
        request = Request("GET", "a.example", "/echo/", {}, b"")
        [reply], [call] = routed(request, handler=lambda *_, body=body: Response(status, body))
        assert reply[0] == (500 if "crash" in call else status)
        json.dumps(call, allow_nan=False)


def test_a_head_request_uses_up_no_recorded_get():
    methods = ("HEAD", "GET", "GET")
    replies, _ = routed(*(Request(m, "a.example", "/tape?k=v", {}, b"") for m in methods))
    assert [body for _, _, body in replies] == [b"first", b"first", b"second"]


QUESTION = b"\x01A\x07example\x00\x00\x01\x00\x01"
QUERY = b"id\x01\x00\x00\x01" + bytes(6) + QUESTION


def test_a_known_name_gets_loopbacks_address():
    record = b"\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x3c\x00\x04\x7f\x00\x00\x01"
    header = b"id\x85\x80\x00\x01\x00\x01" + bytes(4)
    assert dns.answer(QUERY, {"a.example"}) == (header + QUESTION + record, None)


@seeded(100)
@given(spliced(st.just(QUERY), NOISE | st.binary(max_size=3)) | st.binary(max_size=20))
@example(QUERY.replace(b"\x01A\x07", b"\x09A."))
@example(QUERY.replace(b"\x01A", "\x03\u212a".encode()))
def test_any_other_lookup_is_refused_and_named(packet):
    reply, refused = dns.answer(packet, {"a.example", "k.example"})
    known = packet[12:23].lower() in (b"\x01a\x07example\x00", b"\x01k\x07example\x00")
    assert refused is not None or known
    if reply and refused is not None:
        assert not known
        assert struct.unpack(">2sHHH", reply[:8]) == (packet[:2], 0x8583, 1, 0)
