"""A chat server on 127.0.0.1 that stands in for a model's provider.

    def respond(request):
        return [call("finish")] if request.turn == 0 else "Done."

    with ModelServer(respond) as server:
        orchestrate("eval", pack, *server.flags(), env=server.env)

It speaks OpenAI's Chat Completions and Responses, Anthropic's Messages, Google's generateContent and
Bedrock's Converse, and streams the first three on request. `respond` runs on the request's own
thread, so it may block. It returns a Reply, a text, or a list of calls.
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

from tests.support.model_streams import STREAMS

KEY = "sk-test-7c1f09e2b5d84a36"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
SIGNATURE = "c2lnbmVkIGJ5IHRoZSBzZXJ2ZXI="

_PROVIDERS = ("LOCAL", "OPENAI", "ANTHROPIC", "GOOGLE", "OPENROUTER", "DEEPSEEK", "VLLM")
_ids = itertools.count(1)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    """Sent as it is, JSON or not."""
    id: str = field(default_factory=lambda: f"call_{next(_ids)}")
    kind: str = "function"
    """Or "custom", for a free-form tool, or "tool_search"."""
    namespace: str | None = None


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
    reasoning: str | None = None
    """Comes with SIGNATURE, in the APIs that sign it."""
    before_event: Callable[[int], object] | None = None
    """Is given the number of each streamed event, from 0, before it is sent. It may block, and
    bytes that it returns, such as an error event, end the stream in that event's place."""
    break_at: int | None = None
    """The connection is cut in place of this streamed event. -1 is the last."""


DROP = Reply(drop=True)


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments))


def free_form_call(name, text, namespace=None):
    return Call(name, text, kind="custom", namespace=namespace)


def namespaced_call(namespace, name, /, **arguments):
    return Call(name, json.dumps(arguments), namespace=namespace)


def tool_search_call(**arguments):
    """In the Responses API, a search for tools that the client carries out."""
    return Call("tool_search", json.dumps(arguments), kind="tool_search")


def http_error(status, message="Something went wrong.", code=None):
    return Reply(status=status, body={"error": {"message": message, "type": "error", "code": code}})


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    body: dict
    raw: bytes = b""
    query: str = ""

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
            m.get("role") in ("assistant", "model") or m.get("type", "").endswith("_call")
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
        self.counted = []
        """The requests to count tokens, which are not among `requests`."""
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
        path, _, query = self.path.partition("?")
        request = Request(path, headers, json.loads(sent), sent, query)
        if path.endswith(("/count_tokens", "/input_tokens")):
            self.server.counted.append(request)
            reply = Reply(body={"input_tokens": 1})
        else:
            reply = self.server.answer(request)
        if reply.drop:
            raise ConnectionError
        body = reply.body
        if body is None:
            api = re.split("[/:]", path)[-1]
            body = {"id": f"r{next(_ids)}", "model": f"{request.model}-resolved"}
            body |= _SHAPES[api](reply)
            if reply.edit:
                reply.edit(body)
            if request.body.get("stream"):
                self._stream(reply, STREAMS[api](body, request.body))
                return
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._begin(reply, {"Content-Type": "application/json", "Content-Length": str(len(data))})
        self.wfile.write(data)

    def _begin(self, reply, headers):
        self.send_response(reply.status)
        no_wait = {"Retry-After-Ms": "1"}  # Spares tests the SDKs' own back-off.
        for name, value in (no_wait | headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, reply, events):
        self._begin(reply, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for number, event in enumerate(events):
            instead = reply.before_event and reply.before_event(number)
            if reply.break_at in (number, number - len(events)):
                raise ConnectionError
            if isinstance(instead, bytes):
                self._send_chunk(instead)
                break
            self._send_chunk(event)
        self.wfile.write(b"0\r\n\r\n")

    def _send_chunk(self, data):
        if data:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def _chat_call(c):
    if c.kind == "custom":
        return {"id": c.id, "type": "custom", "custom": {"name": c.name, "input": c.arguments}}
    return {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}


def _chat_completion(reply):
    message = {"role": "assistant", "content": reply.text}
    if reply.calls:
        message["tool_calls"] = [_chat_call(c) for c in reply.calls]
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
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


def _response_call(c):
    item = {"id": f"fc_{c.id}", "call_id": c.id, "status": "completed"}
    if c.kind == "tool_search":
        search = {"execution": "client", "arguments": json.loads(c.arguments)}
        return {"type": "tool_search_call", **item, **search}
    item["name"] = c.name
    if c.namespace:
        item["namespace"] = c.namespace
    if c.kind == "custom":
        return {"type": "custom_tool_call", **item, "input": c.arguments}
    return {"type": "function_call", **item, "arguments": c.arguments}


def _response(reply):
    text = {"type": "output_text", "text": reply.text, "annotations": []}
    said = {"type": "message", "id": f"m{next(_ids)}", "role": "assistant", "status": "completed"}
    output = [{**said, "content": [text]}] if reply.text else []
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        thought = {"id": f"rs_{next(_ids)}", "summary": summary, "encrypted_content": SIGNATURE}
        output.insert(0, {"type": "reasoning", **thought})
    read, written = reply.tokens
    return {
        "object": "response",
        "created_at": 0,
        "status": "completed",
        "output": output + [_response_call(c) for c in reply.calls],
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
    said = [{"type": "text", "text": reply.text}] if reply.text else []
    if reply.reasoning:
        said.insert(0, {"type": "thinking", "thinking": reply.reasoning, "signature": SIGNATURE})
    return {
        "type": "message",
        "role": "assistant",
        "content": said + calls,
        "stop_reason": reply.finish_reason or ("tool_use" if calls else "end_turn"),
        "usage": {"input_tokens": reply.tokens[0], "output_tokens": reply.tokens[1]},
    }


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
