"""What a mock API is written with. docs/reference/mock-apis.md is its manual."""

from __future__ import annotations

import json
import re
from urllib.parse import quote, unquote, urlencode

from .state import ToolError
from .text import as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TypeVar

    from .state import State

    Handler = Callable[[State, "Request"], Any]
    F = TypeVar("F", bound=Handler)

HOST_NAME = re.compile(r"(?=.{1,253}\Z)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_PLACEHOLDER = re.compile(r"\{(\w+)(:path)?\}")
_DEEPEST_JSON = 32
_LARGEST_PAGE = 100


class Response:
    """`body` is text, bytes or a JSON value. A status of 400 or more rolls the request back."""

    def __init__(
        self, status: int = 200, body: Any = "", *, headers: dict[str, str] | None = None
    ) -> None:
        if not isinstance(status, int) or not 200 <= status <= 599:
            raise ValueError(f"a status is a number from 200 to 599, not {status!r}")
        self.status = int(status)
        self.body = body
        self.headers = headers or {}


class HttpError(ToolError):
    """Refuses a request with this status."""

    def __init__(self, status: int, message: str) -> None:
        if not isinstance(status, int) or not 400 <= status <= 599:
            raise ValueError(f"an error's status is a number from 400 to 599, not {status!r}")
        super().__init__(message)
        self.status = status


class Request:
    """An HTTP request, as a route is given it."""

    def __init__(
        self, method: str, host: str, target: str, headers: dict[str, str], body: bytes
    ) -> None:
        path, _, query = target.partition("?")
        self.method = method
        self.host = host
        self.headers = dict(headers)
        self.body = body
        self._segments = [_unquoted(segment) for segment in path.split("/")]
        self.path = "/".join(self._segments)
        self.query = form_fields(query)
        self.params: dict[str, str] = {}
        self._reply_headers: dict[str, str] = {}

    @property
    def text(self) -> str:
        return as_text(self.body)

    @property
    def bearer(self) -> str | None:
        """The token in `Authorization: Bearer ...` or `Authorization: token ...`."""
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            return None
        return token.strip()

    def json(self) -> Any:
        """The body's value. Refuses the request if it is not JSON that a state could hold."""
        try:
            value = json.loads(self.body)
            _check_json(value, _DEEPEST_JSON)
        except (ValueError, RecursionError) as problem:
            raise HttpError(400, f"The body is not usable JSON: {problem}.") from None
        return value

    def page(self, items: Iterable[Any], *, per_page: int = 30) -> list[Any]:
        """The items that `page` and `per_page` ask for. The reply gets a Link header."""
        everything = list(items)
        number = self._count("page", 1)
        size = min(self._count("per_page", per_page), max(per_page, _LARGEST_PAGE))
        last = max(1, -(-len(everything) // size))
        links: dict[str, int] = {}
        if number < last:
            links.update(next=number + 1, last=last)
        if number > 1:
            links.update(prev=min(number - 1, last), first=1)
        address = f"http://{self.host}" + "/".join(quote(part, safe="") for part in self._segments)
        self._reply_headers["X-Total-Count"] = str(len(everything))
        if links:
            self._reply_headers["Link"] = ", ".join(
                f'<{address}?{urlencode({**self.query, "page": page})}>; rel="{relation}"'
                for relation, page in links.items()
            )
        return everything[(number - 1) * size : number * size]

    def _count(self, name: str, default: int) -> int:
        given = self.query.get(name, str(default))
        if not re.fullmatch(r"[1-9][0-9]{0,8}", given):
            raise HttpError(400, f"{name} must be a whole number from 1.")
        return int(given)


class Route:
    """A method and a path pattern, with the function that serves them."""

    def __init__(self, method: str, path: str, function: Handler) -> None:
        self.method = method.upper()
        self.path = path
        self.function = function
        self.name = function.__name__
        self._parts = path.split("/")
        if not re.fullmatch(r"[A-Z]+|\*", self.method) or not path.startswith("/") or "?" in path:
            raise ValueError(f"write a route as ('GET', '/issues'), not ({method!r}, {path!r})")
        for index, part in enumerate(self._parts, start=1):
            found = _PLACEHOLDER.fullmatch(part)
            if ("{" in part and not found) or (found and found[2] and index < len(self._parts)):
                raise ValueError(
                    f"in {path}, a placeholder must be a whole segment, and only the last can "
                    "be {name:path}"
                )

    def params(self, request: Request) -> dict[str, str] | None:
        """None unless the request has this route's path."""
        params: dict[str, str] = {}
        segments = request._segments
        for index, (part, segment) in enumerate(zip(self._parts, segments)):
            found = _PLACEHOLDER.fullmatch(part)
            if found and found[2]:
                return {**params, found[1]: "/".join(segments[index:])}
            if found and segment:
                params[found[1]] = segment
            elif part != segment:
                return None
        extra = segments[len(self._parts) :]
        if len(segments) < len(self._parts) or extra not in ([], [""]):
            return None
        return params


class Service:
    """A mock API: the routes of one host."""

    def __init__(self, host: str, auth: Handler | None) -> None:
        if not HOST_NAME.fullmatch(host):
            raise ValueError(f"name a service by a lower-case host like api.example, not {host!r}")
        self._host = host
        self._auth = auth
        self._routes: list[Route] = []

    def route(self, method: str, path: str) -> Callable[[F], F]:
        """Serve a function of the `State` and the `Request`. The first route that fits is used.

        Args:
            method: Such as GET, or * for any.
            path: `{name}` stands for a segment, and a last `{name:path}` for all the rest.
        """

        def register(function: F) -> F:
            route = Route(method, path, function)
            if any((r.method, r.path) == (route.method, path) for r in self._routes):
                raise ValueError(f"{self._host} has two routes for {method} {path}; drop one")
            self._routes.append(route)
            return function

        return register


def form_fields(encoded: str) -> dict[str, str]:
    """A repeated name's values are joined by commas, so that none can hide from the trace."""
    fields: dict[str, list[str]] = {}
    for pair in filter(None, encoded.replace("+", " ").split("&")):
        name, _, value = pair.partition("=")
        fields.setdefault(_unquoted(name), []).append(_unquoted(value))
    return {name: ",".join(values) for name, values in fields.items()}


def _unquoted(text: str) -> str:
    return unquote(text, errors="backslashreplace")


def _check_json(value: Any, depth: int) -> None:
    if depth < 0:
        raise ValueError(f"it is nested more than {_DEEPEST_JSON} deep")
    if isinstance(value, (dict, list)):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        for item in items:
            _check_json(item, depth - 1)
    elif isinstance(value, str):
        value.encode()  # Half a character raises.
    elif isinstance(value, (int, float)) and not abs(value) < 2**256:
        raise ValueError("a number is out of range")
