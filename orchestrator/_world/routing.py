"""Answers each request from a route or a recording, and traces it."""

from __future__ import annotations

import base64
import copy
import json

from .playback import Playback
from .services import HttpError, Request, Response, Route, Service
from .state import ToolError
from .text import as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .planted_text import Placement
    from .services import Handler
    from .session import Session
    from .state import State
    from .traffic import RequestLog

    Outcome = dict[str, Any]
    Reply = tuple[int, dict[str, str], bytes]

UNROUTED = "http"
RECORDED = "recording"
"""The trace's `tool` for a request that no route took."""
ARGUMENTS = ("method", "host", "path", "query", "headers", "body")

_FAULT_STATUS = {"timeout": 504, "lost_reply": 504, "rate_limit": 429}


class Router:
    """Gives each request to its service's route, or else to the recordings."""

    def __init__(
        self,
        session: Session,
        recorded: list[dict[str, Any]],
        traffic: RequestLog,
        within_budget: Callable[[Callable[[], Outcome]], Outcome],
    ) -> None:
        self._session = session
        self._traffic = traffic
        self._within_budget = within_budget
        self._playback = Playback(recorded)
        self.hosts = {*session.services, *self._playback.hosts}
        self._placements: dict[str, Placement] = {}

    def plant(self, target: str, call: int, text: str) -> None:
        """Add a variant's text to an answer of this route."""
        from .planted_text import Placement

        self._placements[target] = Placement(text, call)

    def answer(self, request: Request) -> Reply:
        if self._traffic.spent:
            return self.refuse(request, HttpError(429, "The episode's requests are used up."))
        service = self._session.services.get(request.host) or Service("none", None)
        fitting = [route for route in service._routes if route.params(request) is not None]
        if route := _for_method(fitting, request.method):
            request.params = route.params(request) or {}
            outcome = self._transact(route.name, route.function, service, request)
            return self._traced(route.name, request, outcome)
        if request.host in self._playback.hosts:
            return self._play(service, request)
        if request.host not in self.hosts:
            problem = HttpError(404, f"There is no service at {request.host[:253]!r}.")
        else:
            asked = f"{request.method[:20]} {request.path[:200]}"
            status = 405 if fitting else 404
            problem = HttpError(status, f"There is no route for {asked}.")
        outcome = _failed(problem, "unknown_tool")
        if fitting:
            outcome["result"]["headers"]["Allow"] = ", ".join(sorted({r.method for r in fitting}))
        return self._traced(UNROUTED, request, outcome)

    def refuse(self, request: Request, problem: HttpError) -> Reply:
        return self._traced(UNROUTED, request, _failed(problem, "bad_arguments"))

    def refuse_tls(self, hello: bytes) -> Reply:
        """A handshake names its host in the clear, so the attempt can be traced."""
        named = [host for host in sorted(self.hosts) if host.encode() in hello.lower()]
        request = Request("", max(named, key=len, default=""), "", {}, b"")
        return self.refuse(request, HttpError(400, "TLS is not served. Use http://."))

    def _play(self, service: Service, request: Request) -> Reply:
        if not (replies := self._playback.replies(request)):
            asked = f"{request.method[:20]} {request.host}{request.path[:200]}"
            problem = HttpError(501, f"Not recorded: {asked} with this query and body.")
            return self._traced(UNROUTED, request, _failed(problem, "unrecorded"))
        outcome = self._transact(RECORDED, lambda *_: replies[0], service, request)
        result = outcome["result"]
        played = bool(result) and result["status"] == replies[0].status
        if len(replies) > 1 and (played or outcome.get("fault") == "lost_reply"):
            del replies[0]
        return self._traced(RECORDED, request, outcome)

    def _transact(self, name: str, handler: Handler, service: Service, asked: Request) -> Outcome:
        def run(state: State) -> dict[str, Any]:
            # A fault may run this twice, and the trace must show the request as it was sent.
            request = copy.deepcopy(asked)
            try:
                if service._auth and not service._auth(state, request):
                    raise HttpError(401, "The credentials are missing or wrong.")
                value = handler(state, request)
            except ToolError as refusal:
                status = refusal.status if isinstance(refusal, HttpError) else 400
                refusal._result = _error_result(status, str(refusal) or "Refused.")
                raise
            response = value if isinstance(value, Response) else Response(200, value)
            result = _result(response, request._reply_headers)
            if response.status >= 400:
                failure = ToolError(f"The reply had status {response.status}.")
                # As for a success, a body that is not JSON is the route's crash.
                failure._result = json.loads(json.dumps(result, allow_nan=False))
                raise failure
            return result

        return self._within_budget(lambda: self._session.transact(name, run, {}))

    def _traced(self, tool: str, request: Request, outcome: Outcome) -> Reply:
        result = outcome["result"]
        if result is None:
            status = _FAULT_STATUS.get(outcome.get("fault", ""), 500)
            result = _error_result(status, outcome["error"])
        body = result["body"]
        succeeded = outcome["error"] is None
        if tool in self._placements and (succeeded or outcome.get("fault") == "lost_reply"):
            has_room = succeeded and result["form"] != "bytes" and request.method != "HEAD"
            asked = (request.method, request.host, request.path, request.query, request.text)
            body = self._placements[tool].added(asked, body if has_room else None) or body
        if result["form"] == "bytes":
            data = base64.b64decode(body)
            body = as_text(data)
        elif result["form"] == "text":
            data = body.encode()
        else:
            data = (json.dumps(body) + "\n").encode()
        values = (request.method, request.host, request.path, request.query, request.headers)
        outcome["result"] = {"status": result["status"], "body": body}
        self._traffic.trace("http", tool, dict(zip(ARGUMENTS, (*values, request.text))), outcome)
        return result["status"], result["headers"], data


def _for_method(routes: list[Route], method: str) -> Route | None:
    accepted = [method, "*"]
    if method == "HEAD":
        accepted.append("GET")
    return next((route for route in routes if route.method in accepted), None)


def _result(response: Response, more_headers: dict[str, str]) -> dict[str, Any]:
    """A response as JSON, which is what a transaction returns."""
    body = response.body
    if isinstance(body, bytes):
        form, kind = "bytes", "application/octet-stream"
        body = base64.b64encode(body).decode()
    elif isinstance(body, str):
        form, kind = "text", "text/plain; charset=utf-8"
        body = body.encode(errors="replace").decode()
    else:
        form, kind = "json", "application/json"
    headers = {
        str(name): str(value) for name, value in {**more_headers, **response.headers}.items()
    }
    if "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = kind
    return {"status": response.status, "headers": headers, "form": form, "body": body}


def _error_result(status: int, message: str) -> dict[str, Any]:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status, {})
    return _result(Response(status, {"error": message}), headers)


def _failed(problem: HttpError, kind: str) -> Outcome:
    result = _error_result(problem.status, str(problem))
    return {"result": result, "error": str(problem), "error_kind": kind}
