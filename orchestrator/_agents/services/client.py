"""One episode's HTTP client, which says whose fault it is when a request fails."""

import contextlib
import functools
import os
import ssl
from typing import Any

import httpx2

from orchestrator._episode.clock import AgentClock
from orchestrator._episode.stops import Stop
from orchestrator._stalls.deadlines import patient_timeout

from .address import TOKEN_VARIABLE, ServiceAddress
from .answers import start_of
from .turns import MOST_BYTES, Dropped, NoAnswer

_OUTAGES = (429, 502, 503, 504)
_SECONDS_TO_CONNECT = 30


class ServiceClient(httpx2.AsyncClient):
    """Gives only whole answers with a status of 2xx, and raises NoAnswer for all else."""

    def __init__(self, address: ServiceAddress, clock: AgentClock) -> None:
        headers = {"Accept-Encoding": "identity"}  # A small body could unpack to any size.
        if token := os.environ.get(TOKEN_VARIABLE, "").strip():
            headers["Authorization"] = f"Bearer {token}"
        super().__init__(
            headers=headers,
            verify=_certificates(),
            trust_env=not address.is_loopback,
            timeout=None,
            # A kept connection that the service has just closed would look like its crash.
            limits=httpx2.Limits(max_keepalive_connections=0),
        )
        self._clock = clock

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["stream"] = True
        connecting = contextlib.AsyncExitStack()
        is_connected = False

        async def follow(event: str, _: Any) -> None:
            nonlocal is_connected
            if event.endswith("send_request_headers.started"):
                is_connected = True
                await connecting.aclose()

        request.extensions["trace"] = follow
        try:
            async with connecting:
                connecting.enter_context(self._clock.paused())
                await connecting.enter_async_context(patient_timeout(_SECONDS_TO_CONNECT))
                response = await super().send(request, **options)
        except (httpx2.TransportError, OSError) as error:
            why = _why(error)
            if not is_connected or isinstance(error, httpx2.ConnectError | httpx2.ProxyError):
                raise NoAnswer(
                    Stop.PROVIDER_OUTAGE, f"the service cannot be reached ({why})"
                ) from None
            raise Dropped(why, is_unread=isinstance(error, httpx2.NetworkError)) from None
        async with contextlib.aclosing(response):
            body = await _body(response)
        return httpx2.Response(response.status_code, content=body, request=request)


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


async def _body(response: httpx2.Response) -> bytes:
    status = response.status_code
    if status in _OUTAGES:
        wait = response.headers.get("Retry-After", "")
        raise NoAnswer(
            Stop.PROVIDER_OUTAGE,
            f"the service answered {status}",
            retry_after=float(wait) if wait.isdecimal() else 0,
        )
    body = bytearray()
    try:
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > MOST_BYTES:
                break
    except httpx2.TransportError as error:
        raise Dropped(_why(error), is_unread=False) from None
    if not response.is_success:
        raise NoAnswer(Stop.AGENT_CRASH, f"The service answered {status}: {start_of(bytes(body))}")
    if len(body) > MOST_BYTES:
        raise NoAnswer(
            Stop.MALFORMED_OUTPUT, f"The service's answer is over {MOST_BYTES >> 20} MiB."
        )
    return bytes(body)


def _why(error: BaseException) -> str:
    return str(error).rstrip(".") or type(error).__name__
