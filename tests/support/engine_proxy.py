"""A Unix socket in front of the real engine, at which a test breaks its own run's connections."""

import contextlib
import json
import re
import socket
import tempfile
import threading

import pytest

from orchestrator._sandbox.docker.connecting import find_endpoint
from tests.support.engine import is_podman

_ENGINE = find_endpoint()


def engine_socket():
    if not _ENGINE.is_local:
        pytest.skip("this test stands in front of a local engine's socket")
    return _ENGINE.url.partition("://")[2]


class EngineProxy:
    """`faults` are (pattern of a request's line, what befalls it), and are spent in order.

    A request is dropped (`drop`), never answered (`hang`), carried out unanswered (`lose reply`),
    or answered all at once when the engine has finished (`hold reply`).
    `rewrite` may change the configuration of each episode's container on its way.
    """

    def __init__(self, *faults, rewrite=None):
        self._engine_socket = engine_socket()
        if rewrite and is_podman():
            pytest.skip("this test rewrites Docker's requests, and Podman is sent its own")
        self._rewrite = rewrite
        self.faults = list(faults)
        self.down_from = None
        """From the first request that matches this, all are dropped."""
        self._folder = tempfile.TemporaryDirectory()  # A socket's path must be short.
        self.env = {"DOCKER_HOST": f"unix://{self._folder.name}/engine"}
        self._listener = socket.create_server(f"{self._folder.name}/engine", family=socket.AF_UNIX)
        self._sockets = []
        self._doomed, self._held = set(), set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _cut(self._listener)
        self.cut()
        for end in (self._listener, *self._sockets):
            end.close()
        self._folder.cleanup()

    def cut(self):
        _cut(*self._sockets)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, engine = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
                self._sockets += [client, engine]
                engine.connect(self._engine_socket)
                for pump in (self._requests, self._replies):
                    threading.Thread(target=pump, args=(client, engine), daemon=True).start()

    def _requests(self, client, engine):
        with contextlib.suppress(OSError):
            while chunk := client.recv(2**16):
                fault = self._fault_for(chunk.partition(b"\r\n")[0].decode(errors="replace"))
                if self._rewrite and re.match(rb"POST \S+/containers/create", chunk):
                    chunk = self._rewritten(chunk, client)
                if fault == "drop":
                    _cut(client, engine)
                elif fault == "lose reply":
                    self._doomed.add(client)
                elif fault == "hold reply":
                    self._held.add(client)
                if fault != "hang":
                    engine.sendall(chunk)
            engine.shutdown(socket.SHUT_WR)

    def _rewritten(self, request, client):
        while b"\r\n\r\n" not in request:
            request += client.recv(2**16)
        head, _, body = request.partition(b"\r\n\r\n")
        length = re.search(rb"Content-Length: (\d+)", head)
        while len(body) < int(length[1]):
            body += client.recv(2**16)
        config = json.loads(body)
        if config.get("StdinOnce"):
            self._rewrite(config)
        body = json.dumps(config).encode()
        return head.replace(length[0], b"Content-Length: %d" % len(body)) + b"\r\n\r\n" + body

    def _replies(self, client, engine):
        with contextlib.suppress(OSError):
            while (chunk := engine.recv(2**16)) and client not in self._doomed:
                while client in self._held and (more := engine.recv(2**16)):
                    chunk += more
                client.sendall(chunk)
        _cut(client, engine)

    def _fault_for(self, line):
        if self.down_from is not None and re.search(self.down_from, line):
            self.down_from = ""
            return "drop"
        if self.faults and re.search(self.faults[0][0], line):
            return self.faults.pop(0)[1]
        return None


def _cut(*sockets):
    for end in sockets:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
