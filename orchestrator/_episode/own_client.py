"""Tells an agent's crash from the failure of a provider that it calls through its own client."""

import re
from collections.abc import Iterator

import tenacity

from .provider_errors import ProviderError
from .stops import Ending, ProviderDown, Stop

_MODEL_CLIENTS = re.compile(
    r"(openai|anthropic|google\.genai|litellm|groq|mistralai|cohere|together|ollama|pydantic_ai)\b"
)
_MODEL_ROUTES = re.compile(
    r"/(chat/completions|v1/(completions|responses|messages))/?(\?|$)"
    r"|/model/[^/]+/(converse|invoke)|:(stream)?generateContent",
    re.I,
)
_BEDROCK_CALLS = re.compile(r"Converse|InvokeModel")
_CONNECTION_FAILURES = re.compile(r"Connect|Timeout|NetworkError|RemoteProtocolError")
_MOST_CAUSES = 100


def providers_ending(crash: BaseException) -> Ending | None:
    """None where the crash is the agent's own, as is a request that the provider finds wrong."""
    for cause in _causes(crash):
        if isinstance(cause, ProviderDown):
            return Ending(Stop.PROVIDER_OUTAGE, f"the agent's own provider: {cause}")
        if not _is_from_a_model(cause):
            continue
        error = ProviderError.raised_as(cause)
        ending = error.ending()
        stop = ending.stop
        if error.status is None and stop is Stop.PROVIDER_OUTAGE and not _lost_connection(cause):
            continue
        if stop is Stop.PROVIDER_REJECTED:
            return None
        if stop is Stop.PROVIDER_DENIED and error.may_be_stray:
            stop = Stop.PROVIDER_OUTAGE
        return Ending(stop, f"the agent's own provider: {ending.detail}")
    return None


def _causes(crash: BaseException) -> Iterator[BaseException]:
    """The latest first. Frameworks wrap a client's error in their own."""
    found = [crash]
    for error in found:
        yield error
        inner = [error.__cause__ or error.__context__]
        if isinstance(error, BaseExceptionGroup):
            inner += error.exceptions
        if isinstance(error, tenacity.RetryError):
            inner.append(error.last_attempt.exception())
        if len(found) < _MOST_CAUSES:
            found += [one for one in inner if one is not None and one not in found]


def _is_from_a_model(error: BaseException) -> bool:
    if any(_MODEL_CLIENTS.match(kind.__module__) for kind in type(error).__mro__):
        return True
    if _BEDROCK_CALLS.match(str(getattr(error, "operation_name", ""))):
        return True
    return bool(_MODEL_ROUTES.search(_address_of(error)))


def _address_of(error: BaseException) -> str:
    """As httpx, requests, aiohttp, urllib and botocore each keep it."""
    try:
        request = getattr(error, "request", None) or getattr(error, "request_info", error)
        address = getattr(request, "url", None)
        return str(address or getattr(error, "kwargs", {}).get("endpoint_url", ""))
    except (RuntimeError, KeyError, AttributeError):  # As for an error that was made by hand.
        return ""


def _lost_connection(error: BaseException) -> bool:
    return any(_CONNECTION_FAILURES.search(kind.__name__) for kind in type(error).__mro__)
