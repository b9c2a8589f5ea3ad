"""The connection to the Docker Engine."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import docker
import requests
import urllib3

from orchestrator._errors import EngineError, EngineRefusal, InputError
from orchestrator._stalls.deadlines import patient_timeout

from .clients import PodmanClient
from .connecting import connect, find_endpoint

_LONGEST_WAIT = 5
"""In request time-outs: a call may wait for a thread, and then make several requests."""
_THREADS = 32

T = TypeVar("T")


@contextlib.contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    """The client raises from three libraries; the rest of our code sees one kind of error."""
    try:
        yield
    except (
        docker.errors.DockerException,
        requests.RequestException,
        urllib3.exceptions.HTTPError,
        OSError,
    ) as error:
        said = getattr(error, "explanation", None) or error
        message = f"The engine could not {doing}: {said}"
        if isinstance(error, docker.errors.APIError):
            raise EngineRefusal(message) from error
        raise EngineError(message) from error


class Engine:
    """The Docker client, with threads that keep its blocking calls off the event loop."""

    def __init__(self) -> None:
        self._seconds = _request_seconds()
        self.endpoint = find_endpoint()
        self.api: Any = connect(self.endpoint, 2 * _THREADS)
        self.api.timeout = self._seconds
        self.is_podman = isinstance(self.api, PodmanClient)
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="engine")
        starters = _THREADS
        if self.endpoint.is_local:
            # Few, so that the first container asked for is ready first, and not all at the end.
            starters = min(2 + 2 * (os.cpu_count() or 1), _THREADS)
        self._starters = ThreadPoolExecutor(starters, thread_name_prefix="starter")

    @property
    def info(self) -> dict[str, Any]:
        with engine_errors("describe itself"):
            return dict(self.api.description)

    def run_in_thread(self, doing: str, blocking: Callable[[], T]) -> "asyncio.Future[T]":
        return self.awaitable(doing, self._threads.submit(_call, doing, blocking))

    def queue_start(self, blocking: Callable[[], T]) -> Future[T]:
        return self._starters.submit(_call, "start a container", blocking)

    def awaitable(self, doing: str, call: Future[T]) -> "asyncio.Future[T]":
        async def within_deadline() -> T:
            # The client's own time-out misses some calls, and starts anew with each byte.
            try:
                async with patient_timeout(self.longest_wait):
                    return await asyncio.wrap_future(call)
            except TimeoutError:
                raise EngineError(f"The engine did not {doing} in time.") from None

        return asyncio.ensure_future(within_deadline())

    @property
    def longest_wait(self) -> float:
        return _LONGEST_WAIT * self._seconds

    @contextlib.contextmanager
    def waiting_up_to(self, seconds: float) -> Iterator[None]:
        """For requests that take as long as a build, where the client has no time-out to set."""
        self.api.timeout = max(seconds, self._seconds)
        try:
            yield
        finally:
            self.api.timeout = self._seconds

    def remove(self, container: str) -> None:
        """Remove a container and its volumes. One that is gone, or going, is no error."""
        try:
            self.api.remove_container(container, v=True, force=True)
        except docker.errors.APIError as error:
            if error.status_code not in (404, 409):
                raise

    def close(self) -> None:
        for threads in (self._threads, self._starters):
            threads.shutdown(wait=False, cancel_futures=True)
        self.api.close()


def _call(doing: str, blocking: Callable[[], T]) -> T:
    with engine_errors(doing):
        return blocking()


def _request_seconds() -> float:
    asked = os.environ.get("ORCHESTRATE_ENGINE_TIMEOUT") or "120"
    with contextlib.suppress(ValueError):
        if 0 < float(asked) < 1e7:
            return float(asked)
    raise InputError(f"ORCHESTRATE_ENGINE_TIMEOUT is '{asked}'. Set it to seconds, such as 120.")
