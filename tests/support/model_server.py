"""A chat server on 127.0.0.1 that stands in for a model's provider.

    def respond(request):
        return [call("finish")] if request.turn == 0 else "Done."

    with ModelServer(respond) as server:
        orchestrate("eval", pack, *server.flags(), env=server.env)

It speaks OpenAI's Chat Completions and Responses, Anthropic's Messages, Google's generateContent and
Bedrock's Converse. `respond` runs on the request's own thread, so it may block. It returns a Reply,
a text, or a list of calls.
"""

import contextlib
import itertools
import json
import re
import threading
import time
import traceback
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-7c1f09e2b5d84a36"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10

_PROVIDERS = ("LOCAL", "OPENAI", "ANTHROPIC", "GOOGLE", "OPENROUTER", "DEEPSEEK", "VLLM")
_ids = itertools.count(1)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    """Sent as it is, JSON or not."""
    id: str = field(default_factory=lambda: f"call_{next(_ids)}")


@dataclass(frozen=True)
class Reply:
    text: str | None = None
    calls: list[Call] = field(default_factory=list)
    finish_reason: str | None = None
    tokens: tuple[int, int] = (INPUT_TOKENS, OUTPUT_TOKENS)
    delay: float = 0
    status: int = 200
    body: object = None
    """JSON or bytes, to send in place of a well-formed completion."""
    drop: bool = False
    edit: Callable[[dict], object] | None = None
    """Changes the well-formed completion in place."""
    headers: dict[str, str] = field(default_factory=dict)


DROP = Reply(drop=True)


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments))


def http_error(status, message="Something went wrong.", code=None):
    return Reply(status=status, body={"error": {"message": message, "type": "error", "code": code}})


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    body: dict

    @property
    def model(self):
        in_path = re.search(r"/models?/(.+?)(:generateContent|/converse)", self.path)
        return self.body.get("model") or urllib.parse.unquote(in_path[1])

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("contents") or self.body["input"]

    def texts(self, role):
        contents = [
            m.get("content") or m.get("parts") or "" for m in self.messages if m.get("role") == role
        ]
        return [
            c if isinstance(c, str) else "".join(part.get("text", "") for part in c)
            for c in contents
        ]

    @property
    def goal(self):
        return self.texts("user")[0]

    @property
    def turn(self):
        """How often the model has answered in this conversation."""
        own = [
            m.get("role") in ("assistant", "model") or m.get("type") == "function_call"
            for m in self.messages
        ]
        if self.path.endswith("/responses"):  # There, one answer is several items.
            return sum(mine for mine, _ in itertools.groupby(own))
        return sum(own)


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.env = {f"{name}_API_KEY": KEY for name in _PROVIDERS} | {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.requests = []
        self.peak = 0
        """The most requests that were waiting for an answer at once."""
        self._waiting = 0
        self._lock = threading.Lock()
        self._crashes = []

    def flags(self, model="openai-api/local/tiny"):
        """The server answers under the model's name plus "-resolved"."""
        url = self.origin if model.startswith(("anthropic/", "google/", "bedrock/")) else self.url
        return ["--model", model, "--model-base-url", url]

    def asked(self, goal):
        return [request for request in self.requests if request.goal == goal]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self._crashes, self._crashes[0]

    def handle_error(self, request, client_address):
        self._crashes.append(traceback.format_exc())

    def answer(self, request):
        if isinstance(request.messages, str):  # Inspect asks what an unknown OpenAI model can do.
            return Reply("Hello.")
        with self._lock:
            self.requests.append(request)
            self._waiting += 1
            self.peak = max(self.peak, self._waiting)
        try:
            reply = self.respond(request)
            if not isinstance(reply, Reply):
                reply = Reply(calls=reply) if isinstance(reply, list) else Reply(reply)
            time.sleep(reply.delay)
            return reply
        finally:
            with self._lock:
                self._waiting -= 1


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        """Inspect asks a vLLM server which models it has."""
        self.send_error(404)

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(sent := self.rfile.read(length)) < length:
            raise ConnectionError
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path.partition("?")[0], headers, json.loads(sent))
        if request.path.endswith("/count_tokens"):
            reply = Reply(body={"input_tokens": 1})
        else:
            reply = self.server.answer(request)
        if reply.drop:
            raise ConnectionError
        body = reply.body
        if body is None:
            shape = _SHAPES[re.split("[/:]", request.path)[-1]]
            body = {"id": f"r{next(_ids)}", "model": f"{request.model}-resolved", **shape(reply)}
            if reply.edit:
                reply.edit(body)
        kind = "application/json"
        if reply.body is None and request.body.get("stream"):
            assert request.path.endswith("/messages"), "Only Anthropic's replies can be streamed."
            kind, body = "text/event-stream", _anthropic_stream(body)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(reply.status)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")  # Spares tests the SDKs' own back-off.
        for name, value in {"Content-Type": kind, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


def _chat_completion(reply):
    message = {"role": "assistant", "content": reply.text}
    if reply.calls:
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in reply.calls
        ]
    finish_reason = reply.finish_reason or ("tool_calls" if reply.calls else "stop")
    read, written = reply.tokens
    return {
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


def _response(reply):
    text = {"type": "output_text", "text": reply.text, "annotations": []}
    said = {"type": "message", "id": f"m{next(_ids)}", "role": "assistant", "status": "completed"}
    calls = [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
        for c in reply.calls
    ]
    read, written = reply.tokens
    return {
        "object": "response",
        "created_at": 0,
        "status": "completed",
        "output": ([{**said, "content": [text]}] if reply.text else []) + calls,
        "usage": {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _anthropic_message(reply):
    calls = [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.arguments)}
        for c in reply.calls
    ]
    return {
        "type": "message",
        "role": "assistant",
        "content": ([{"type": "text", "text": reply.text}] if reply.text else []) + calls,
        "stop_reason": reply.finish_reason or ("tool_use" if calls else "end_turn"),
        "usage": {"input_tokens": reply.tokens[0], "output_tokens": reply.tokens[1]},
    }


def _anthropic_stream(message):
    events = [("message_start", {"message": {**message, "content": [], "stop_reason": None}})]
    for index, block in enumerate(message["content"]):
        events.append(("content_block_start", {"index": index, "content_block": block}))
        events.append(("content_block_stop", {"index": index}))
    end = {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    events += [("message_delta", end), ("message_stop", {})]
    return "".join(
        f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events
    ).encode()


def _google_content(reply):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [
        {"functionCall": {"name": c.name, "args": json.loads(c.arguments)}} for c in reply.calls
    ]
    candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
    read, written = reply.tokens
    return {
        "candidates": [{**candidate, "finishReason": reply.finish_reason or "STOP"}],
        "usageMetadata": {
            "promptTokenCount": read,
            "candidatesTokenCount": written,
            "totalTokenCount": read + written,
        },
    }


def _bedrock_message(reply):
    calls = [
        {"toolUse": {"toolUseId": c.id, "name": c.name, "input": json.loads(c.arguments)}}
        for c in reply.calls
    ]
    content = ([{"text": reply.text}] if reply.text else []) + calls
    read, written = reply.tokens
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": reply.finish_reason or ("tool_use" if calls else "end_turn"),
        "usage": {"inputTokens": read, "outputTokens": written, "totalTokens": read + written},
        "metrics": {"latencyMs": 1},
    }


_SHAPES = {
    "completions": _chat_completion,
    "responses": _response,
    "messages": _anthropic_message,
    "generateContent": _google_content,
    "converse": _bedrock_message,
}
