"""An agent's service on 127.0.0.1, made of a function, as one in any language would be."""

import contextlib
import json
import socket
import threading
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import uvicorn

from .cli import wait_for

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Raw:
    """An answer that is sent as it is. A status of None drops the connection."""

    status: int | None = 200
    body: bytes = b""
    times: int = 1
    headers: dict = field(default_factory=dict)


def post(url, token, body):
    """The status, and the JSON that came with it."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Authorization": f"Bearer {token}"})
    try:
        with _DIRECT.open(request, timeout=120) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)


class Turn(dict):
    @property
    def goal(self):
        return self["messages"][0]["content"]

    def history(self):
        headers = {"Authorization": f"Bearer {self['token']}"}
        request = urllib.request.Request(self["history_url"], headers=headers)
        with _DIRECT.open(request, timeout=120) as response:
            return json.load(response)

    def call(self, tool, /, **args):
        return post(f"{self['tools_url']}/{tool}", self["token"], args)[1]


class Service(ThreadingHTTPServer):
    """`answer` gets a Turn on the request's own thread, and returns JSON or a Raw."""

    request_queue_size = 256

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}/agent"
        self.turns, self.requests, self.crashes = [], [], []
        self.closed = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()
        assert not self.crashes


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        turn = Turn(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.turns.append(turn)
        self.server.requests.append((self.path, self.headers))
        try:
            answer = self.server.answer(turn)
        except Exception as crash:
            self.server.crashes.append(crash)
            raise
        if not isinstance(answer, Raw):
            answer = Raw(body=json.dumps(answer).encode())
        if answer.status is None:
            return
        with contextlib.suppress(ConnectionError):
            self.send_response(answer.status)
            self.send_header("Content-Length", str(len(answer.body) * answer.times))
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for _ in range(answer.times):
                self.wfile.write(answer.body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(app):
    """An ASGI app. Gives its origin."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", loop="asyncio"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_for(lambda: server.started)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(10)
