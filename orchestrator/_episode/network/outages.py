"""Tells a host that is down from a connection that failed through its client's own doing.

A client can pick a port that was never served, make a name up, send nonsense, leave early or crowd
the server out. So its failure only starts a check: the host is down if it does not answer us.
"""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator

import anyio

from orchestrator._world.gateway import PORTS

from .dialling import Dialler, NoAnswerFromResolver, NotPublic, Unavailable, Unreachable
from .rules import Route

PAUSES = (0.0, 0.5, 1.5)
"""Before each try."""

_HEAD_START_SECONDS = 2.0
_Key = tuple[str, int | str]
"""By the pattern: the names under a wildcard are endless, and their checks must not be."""


class OutageCheck:
    """Checks on the hosts whose connections have failed, and tells of each that is down."""

    def __init__(
        self,
        dialler: Dialler,
        answered: set[tuple[str, int]],
        close_all: Callable[[], None],
        on_outage: Callable[[str], None],
    ) -> None:
        """`close_all` closes every connection that the party has open."""
        self._dialler, self._answered = dialler, answered
        self._close_all, self._on_outage = close_all, on_outage
        self._checks: dict[_Key, asyncio.Task[bool]] = {}
        self._needing_quiet = 0
        self.quiet_over = asyncio.Event()
        """Clear while a host has its last try, and the party may have no connection."""
        self.quiet_over.set()

    def start(self, route: Route, port: int) -> "asyncio.Task[bool]":
        """Whether it is worth dialling again."""
        if route.vouched_for or self._served_on(route):
            return self._shared((route.pattern, port), lambda: self._check_host(route, port))
        return self._shared((route.pattern, "any name"), lambda: self._check_wildcard(route, port))

    def start_after_status(self, route: Route) -> None:
        """A 502, 503 or 504 may be about one path, or about a name that the client made up."""
        if route.vouched_for or 80 in self._served_on(route):
            key = route.pattern, "status"
            self._shared(key, lambda: self._check_host(route, 80, for_status=True))

    async def settle(self) -> None:
        await asyncio.gather(*self._checks.values())

    def cancel(self) -> None:
        for check in self._checks.values():
            check.cancel()

    def _shared(
        self, key: _Key, check: Callable[[], Coroutine[None, None, bool]]
    ) -> "asyncio.Task[bool]":
        """All who ask meanwhile share it, and it outlives them."""
        if key not in self._checks or self._checks[key].done():
            self._checks[key] = asyncio.create_task(check())
        return self._checks[key]

    def _served_on(self, route: Route) -> list[int]:
        return [port for port in PORTS if (route.name, port) in self._answered]

    def _ports_to_greet(self, route: Route, wanted: int) -> list[int]:
        """An address is one server, which is greeted only as it is known to speak."""
        served = self._served_on(route)
        if wanted in served:
            return [wanted]
        if route.address and served:
            return served
        return sorted(PORTS, key=lambda port: port != wanted)

    async def _check_host(self, route: Route, port: int, *, for_status: bool = False) -> bool:
        seems_down = False
        for pause in PAUSES:
            with self._quiet(seems_down and pause == PAUSES[-1]):
                await anyio.sleep(pause)
                ports = self._ports_to_greet(route, port)
                failures = await self._greet(route, ports, for_status)
            failure = failures.get(ports[0])
            is_whole_server = bool(route.address) and isinstance(failure, Unavailable)
            seems_down = is_whole_server or len(failures) == len(ports)
            if not failure or (route.address and not seems_down):
                return True
            if isinstance(failure, NotPublic):
                break
        if failure and seems_down:
            self._found(route.name, failure)
        return False

    async def _greet(
        self, route: Route, ports: list[int], for_status: bool
    ) -> dict[int, Unreachable]:
        """Why each port that gave no answer gave none. Where the first answers, no other is tried."""
        failures = {}
        failed = anyio.Event()

        async def greet(port: int) -> None:
            try:
                await self._dialler.greet(route, port, for_status=for_status)
            except Unreachable as failure:
                failures[port] = failure
                failed.set()
            else:
                if port == ports[0] or route.address:
                    group.cancel_scope.cancel()

        async with anyio.create_task_group() as group:
            for port in ports:
                group.start_soon(greet, port)
                with anyio.move_on_after(_HEAD_START_SECONDS):
                    await failed.wait()
        return failures

    async def _check_wildcard(self, route: Route, port: int) -> bool:
        """The name may not exist, so this asks only what holds for every name of its wildcard."""
        for pause in PAUSES:
            with self._quiet(pause == PAUSES[-1]):
                await anyio.sleep(pause)
                if not (failure := await self._common_failure(route, port)):
                    return bool(route.address)
        assert failure
        self._found(route.pattern, failure)
        return False

    async def _common_failure(self, route: Route, port: int) -> Unreachable | None:
        try:
            if route.address:
                stream, _ = await self._dialler.connect(route, port)
                await stream.aclose()
            else:
                await Dialler().look_up(route.pattern.removeprefix("*."))
        except Unreachable as failure:
            if route.address or isinstance(failure, NoAnswerFromResolver):
                return failure
        return None

    @contextlib.contextmanager
    def _quiet(self, needed: bool) -> Iterator[None]:
        """Before a host is called down, it is tried with none of the party's load on it."""
        if needed:
            self.quiet_over.clear()
            self._close_all()
        self._needing_quiet += needed
        try:
            yield
        finally:
            self._needing_quiet -= needed
            if not self._needing_quiet:
                self.quiet_over.set()

    def _found(self, name: str, failure: Unreachable) -> None:
        self._on_outage(f"the allowed host {name} cannot be reached: {failure}")
