"""Which base is used when the usual one cannot be pulled, on an engine that only answers."""

import contextlib
import json
import threading
import types
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import docker
import pytest
import structlog

from orchestrator._errors import EngineError
from orchestrator._sandbox.images import base_image as bases

USUAL, OURS = "python:3.12-slim-bookworm", "orchestrate-base:1"
GET = 'Get "https://registry.test/v2/": '


class Answers(BaseHTTPRequestHandler):
    def do_GET(self):
        image = urllib.parse.unquote(self.path.split("/")[3])
        self.answer(200 if image in self.server.images else 404, {"Id": image, "message": "none"})

    def do_POST(self):
        query = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
        if "fromImage" in query and self.server.failures:
            self.answer(500, {"message": self.server.failures.pop()})
            return
        self.server.images.add(f"{query.get('fromImage') or query['repo']}:{query['tag']}")
        self.answer(201, {})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_): ...


@pytest.fixture
def engine(monkeypatch, tmp_path):
    monkeypatch.delenv(bases.BASE_VARIABLE, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with ThreadingHTTPServer(("127.0.0.1", 0), Answers) as server:
        server.images, server.failures = set(), []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(bases, "_bootstrap", lambda _: server.images.add(OURS))
        monkeypatch.setattr(bases, "_PAUSES_SECONDS", (0, 0))
        api = docker.APIClient(f"tcp://127.0.0.1:{server.server_port}", version="1.41")
        api.trust_env = False
        with contextlib.closing(api):
            yield Stub(api, server)
        server.shutdown()


class Stub(types.SimpleNamespace):
    def __init__(self, api, server):
        super().__init__(api=api, images=server.images, failures=server.failures)


@pytest.mark.parametrize(
    "said",
    [
        "toomanyrequests: You have reached your pull rate limit.",
        "received unexpected HTTP status: 503 Service Unavailable",
    ],
)
def test_a_busy_registry_is_asked_again_and_never_replaced(engine, said):
    engine.failures += [said] * 5
    with pytest.raises(EngineError, match="no other base takes its place"):
        bases.base_image(engine)
    assert not engine.images
    assert bases.base_image(engine) == USUAL


def test_a_time_out_bootstraps_only_until_the_registry_answers(engine):
    engine.failures += [GET + "net/http: TLS handshake timeout"] * 2
    with structlog.testing.capture_logs() as logs:
        assert [bases.base_image(engine) for _ in range(4)] == [OURS, OURS, USUAL, USUAL]
    assert sum(f"The base is {OURS} instead" in line["event"] for line in logs) == 2


def test_with_no_registry_ours_is_made_once_and_kept(engine):
    engine.failures.append(GET + "dial tcp: lookup registry.test: no such host")
    assert [bases.base_image(engine) for _ in range(2)] == [OURS, OURS]


def test_the_base_that_a_run_began_on_is_never_swapped(engine):
    engine.failures.append(GET + "dial tcp: lookup registry.test: no such host")
    engine.images.add(OURS)
    with pytest.raises(EngineError, match=f"could not pull {USUAL}"):
        bases.base_image(engine, USUAL)
    engine.images.symmetric_difference_update({OURS, USUAL})
    assert bases.base_image(engine, OURS) == OURS and OURS in engine.images
