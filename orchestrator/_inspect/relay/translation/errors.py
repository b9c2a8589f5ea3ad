"""Errors as each API words them."""

from typing import Any

from ..apis import Api

_ANTHROPICS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_GOOGLES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
_OVERFLOWS = {
    Api.MESSAGES: "prompt is too long",
    Api.RESPONSES: "Your input exceeds the context window of this model",
    Api.CHAT: "This model's maximum context length is exceeded",
    Api.GOOGLE: "The input token count exceeds the maximum number of tokens allowed",
}
"""Programs know an overflow by these words, and then shorten their conversation."""


def error_body(
    api: Api, status: int, message: str, *, context_overflow: bool = False
) -> dict[str, Any]:
    if context_overflow:
        message = f"{_OVERFLOWS[api]}: {message}"
    is_servers = status >= 500
    if api is Api.MESSAGES:
        kind = _ANTHROPICS.get(status, "api_error" if is_servers else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}
    if api is Api.GOOGLE:
        kind = _GOOGLES.get(status, "INTERNAL" if is_servers else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": kind}}
    kind = "server_error" if is_servers else "invalid_request_error"
    code = "context_length_exceeded" if context_overflow else None
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}
