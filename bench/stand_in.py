"""A chat server on loopback that answers each intake task with its reference's next call."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from orchestrator._packs.pack import Pack

MODEL = "openai-api/local/stand-in"
ENVIRONMENT = {**os.environ, "LOCAL_API_KEY": "none"}


class StandIn(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, seconds_a_turn: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flags = ["--model", MODEL, "--model-base-url", self.url]
        self.calls = {
            task.goal: [step for step in task.reference if step.tool]
            for task in Pack("intake").tasks(0).values()
        }
        self.asked: list[str] = []
        """The goal of each request so far."""
        self.peak = self._waiting = 0
        """The most requests that waited at once."""
        self.gathering: threading.Barrier | None = None
        """Holds the first requests until it is full."""
        self.on_request: Callable[[dict[str, Any]], None] = lambda request: None
        self._seconds, self._lock = seconds_a_turn, threading.Lock()

    def answer(self, messages: list[dict[str, Any]]) -> dict[str, Any]:
        goal = next(message["content"] for message in messages if message["role"] == "user")
        turn = sum(message["role"] == "assistant" for message in messages)
        with self._lock:
            self.asked.append(goal)
            number = len(self.asked)
            self._waiting += 1
            self.peak = max(self.peak, self._waiting)
        if self.gathering and number <= self.gathering.parties:
            self.gathering.wait()
        time.sleep(self._seconds)
        with self._lock:
            self._waiting -= 1
        step = self.calls[goal][turn]
        function = {"name": step.tool, "arguments": json.dumps(step.args)}
        call = {"id": f"call_{turn}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        return {
            "id": "reply",
            "object": "chat.completion",
            "created": 0,
            "model": "stand-in",
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }


@contextlib.contextmanager
def stand_in(seconds_a_turn: float) -> Iterator[StandIn]:
    with StandIn(seconds_a_turn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: StandIn

    def log_message(self, *_: Any) -> None: ...

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.on_request(request)
        body = json.dumps(self.server.answer(request["messages"])).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
