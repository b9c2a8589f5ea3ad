"""Reads a model provider's error, from any client: by code, then by status, and last by wording."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .plain_values import plain_text
from .stops import ERROR_CODES, Ending, Stop

_INNER_PARTS = (
    *("error", "Error", "innererror", "inner_error", "details", "detail"),
    *("violations", "metadata", "raw"),
)
_CODE_FIELDS = ("code", "Code", "type", "status", "reason", "error_code", "error_type")
_TEXT_FIELDS = ("message", "Message", "error", "detail", "raw", "quotaId")
_NOT_A_FILTER = ("error_type", "invalid_prompt")
"""OpenRouter's name for a faulty request is OpenAI's for a flagged one."""
_DEEPEST = 6
_LONGEST_TEXT = 4000

# For errors that have no code of their own. The first that fits decides.
_WORDINGS = {
    Stop.PROVIDER_DENIED: re.compile(
        r"api key (not valid|expired)|(invalid|incorrect).api.key|invalid model( id| name|:)"
        r"|not a valid model|model not exist|model identifier is invalid"
        r"|on-demand throughput isn.t supported|credit balance is too low"
        r"|reached your specified (workspace )?api usage limits|budget has been exceeded"
        r"|(account|organization) (is|has been) (blocked|disabled|suspended|deactivated)"
        r"|does(n.t| not) support (tools|tool use)|requires --(enable-auto-tool-choice|jinja)"
        r"|key limit exceeded",
        re.I,
    ),
    Stop.PROVIDER_REJECTED: re.compile(
        r"maximum allowed number of output tokens|maximum tokens you requested exceeds"
        r"|supports at most \d+ completion tokens|max_tokens. must be less than",
        re.I,
    ),
    Stop.OUTPUT_LIMIT: re.compile(r"model output limit was reached", re.I),
    Stop.CONTEXT_LIMIT: re.compile(
        r"context.(length|window|size|limit)|maximum context|(prompt|input) is too long"
        r"|too many input tokens|request.(entity.)?too.large"
        r"|exceeds the (model|max\w* (number of |allowed )?(tokens|length|input|limit of))"
        r"|maximum (model|prompt) length|reduce the length of the messages"
        r"|payload size exceeds the limit|exceeded model token limit",
        re.I,
    ),
    Stop.CONTENT_FILTER: re.compile(
        r"content.(filter|policy|management|exists risk)|safety (system|filter)|usage (polic|guidel)"
        r"|requires moderation|flagged (by|for)|request blocked: ",
        re.I,
    ),
    Stop.MALFORMED_OUTPUT: re.compile(
        r"tool_use_failed|failed to parse (tool|input)|error parsing tool call"
        r"|does not match the expected .{0,40}format|tool_calls.{1,4} array too long"
        r"|invalid sequence as part of tooluse",
        re.I,
    ),
}
# Providers answer a spent quota as they do a rate limit, which passes in a minute.
_SPENT = re.compile(
    r"\blimit: 0\b|(requests|tokens) per day|PerDay|models-per-day|insufficient.(quota|balance)"
    r"|spending (cap|limit)|credits are depleted|budget has been exceeded|your api usage limits",
    re.I,
)
_THROTTLED = re.compile(r"(requests|tokens) per min|rate.limit|please wait before trying", re.I)
_SERVERS_OWN = {"server_error", "internal_error", "internal_server_error", "api_error"}
"""Some servers give these to every error. Inside a reply, with no status, they are all we have."""
_REFUSALS = (200, 400, 403, 422, 424)
"""The statuses whose wording is read. 200 stands for an error inside a reply."""
_OF_THE_SETUP = (Stop.PROVIDER_DENIED, Stop.PROVIDER_REJECTED)


@dataclass(frozen=True)
class ProviderError:
    """What a provider said in place of a reply."""

    status: int | None
    codes: tuple[str, ...]
    """In lower case, the innermost first."""
    text: str

    @classmethod
    def in_body(cls, body: Any, status: int | None = None) -> "ProviderError":
        parts = list(_parts(body, _DEEPEST))
        fields = [(name, part.get(name)) for part in parts for name in _CODE_FIELDS]
        codes = [code for name, code in fields if (name, code) != _NOT_A_FILTER]
        if status in (None, 200):
            named = [str(code) for code in codes if isinstance(code, int | str)]
            status = next((int(c) for c in named if re.fullmatch(r"[45][0-9]{2}", c)), status)
        texts = [body, *(part.get(name) for part in parts for name in _TEXT_FIELDS)]
        said = dict.fromkeys(text[:_LONGEST_TEXT] for text in texts if isinstance(text, str))
        return cls(
            status,
            tuple(code.lower() for code in reversed(codes) if isinstance(code, str)),
            plain_text(" ".join(said)),
        )

    @classmethod
    def raised_as(cls, error: BaseException) -> "ProviderError":
        status = _status_of(error)
        read = cls.in_body(_body_of(error), status)
        if read.status is None and read.text:
            read = cls(200, read.codes, read.text)
        kind = type(error).__name__
        text = plain_text(f"{kind}: {read.text or str(error)[:_LONGEST_TEXT]}")
        return cls(read.status, (*read.codes, kind.lower()), text)

    @property
    def named_stop(self) -> Stop | None:
        named = [ERROR_CODES[code] for code in self.codes if code in ERROR_CODES]
        # A gateway may pass a precise code on under a general one of its own.
        return min(named, key=lambda stop: stop is Stop.PROVIDER_OUTAGE, default=None)

    @property
    def may_be_stray(self) -> bool:
        """A gateway gives these for a moment, as while it is redeployed, and so does a wrong name."""
        return self.status == 404 or (self.status == 403 and self.named_stop is None)

    def ending(self, was_sent: Callable[[str], bool] = lambda _: False) -> Ending:
        """`was_sent` tells of a phrase in the request, which the error may merely be quoting."""
        detail = self.text
        if self.status not in (None, 200):
            detail = f"HTTP {self.status}: {detail}"
        return Ending(self._stop(was_sent), detail)

    def _stop(self, was_sent: Callable[[str], bool]) -> Stop:
        def is_said(wording: re.Pattern[str]) -> bool:
            return any(not was_sent(found[0]) for found in wording.finditer(self.text))

        named = self.named_stop
        if (named is Stop.PROVIDER_OUTAGE or self.status == 429) and is_said(_SPENT):
            return Stop.PROVIDER_DENIED
        if named:
            return named
        if self.status in (200, 400, 413) and is_said(_THROTTLED):
            return Stop.PROVIDER_OUTAGE
        is_servers = self.status == 500 or (self.status == 200 and _SERVERS_OWN & set(self.codes))
        if self.status in _REFUSALS and not is_servers:
            for stop, wording in _WORDINGS.items():
                if is_said(wording) or (stop not in _OF_THE_SETUP and wording.search(self.text)):
                    return stop
        # Local servers fail in this way when they cannot parse their model's call.
        if is_servers and _WORDINGS[Stop.MALFORMED_OUTPUT].search(self.text):
            return Stop.MALFORMED_OUTPUT
        if self.status in (401, 402, 403, 404):
            return Stop.PROVIDER_DENIED
        if self.status == 413:
            return Stop.CONTEXT_LIMIT
        if self.status in (400, 406, 414, 415, 422, 431):
            return Stop.PROVIDER_REJECTED
        return Stop.PROVIDER_OUTAGE


def _parts(value: Any, depth: int) -> Iterator[Mapping[str, Any]]:
    """An error and those inside it. Gateways pass on another's whole, at times as text."""
    if depth == 0:
        return
    if isinstance(value, str | bytes):
        with contextlib.suppress(ValueError, RecursionError):
            yield from _parts(json.loads(value), depth - 1)
    elif isinstance(value, list):
        for item in value[:10]:
            yield from _parts(item, depth - 1)
    elif isinstance(value, Mapping):
        yield value
        for name in _INNER_PARTS:
            yield from _parts(value.get(name), depth - 1)


def _status_of(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    found = [getattr(error, name, None) for name in ("status_code", "code", "status")]
    found.append(getattr(response, "status_code", None))
    if isinstance(response, Mapping):
        found.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    return next((one for one in found if isinstance(one, int) and 200 <= one < 600), None)


def _body_of(error: BaseException) -> Any:
    """Each client keeps it under a name of its own."""
    for name in ("body", "details", "response"):
        if (body := getattr(error, name, None)) and isinstance(body, Mapping | list | str):
            return body
    if isinstance(code := getattr(error, "code", None), str):
        return {"code": code, "message": getattr(error, "message", None)}
    with contextlib.suppress(AttributeError, RuntimeError):  # A streamed body may be unread.
        return error.response.text  # type: ignore[attr-defined]
    return None
