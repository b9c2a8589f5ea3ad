"""Tells a host that is down from a connection that failed through its client's own doing.

A client can pick a port that was never served, make a name up, send nonsense, leave early or crowd
the server out. So its failure only starts a check: the host is down if it does not answer us.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

import anyio

from orchestrator._world.gateway import PORTS

from .dialling import Dialler, NoAnswerFromResolver, NotPublic, Unreachable
from .rules import Route

PAUSES = (0.0, 0.5, 1.5)
"""Before each try."""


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
        self._checks: dict[tuple[str, int | None], asyncio.Task[bool]] = {}
        self._needing_quiet = 0
        self.quiet_over = asyncio.Event()
        """Clear while a host has its last try, and the party may have no connection."""
        self.quiet_over.set()

    def start(self, route: Route, port: int) -> "asyncio.Task[bool]":
        """Whether it is worth dialling again. All who ask meanwhile share it, and it outlives them."""
        exists = route.vouched_for or any((route.name, one) in self._answered for one in PORTS)
        # By the pattern: the names under a wildcard are endless, and their checks must not be.
        key = route.pattern, port if exists else None
        if key not in self._checks or self._checks[key].done():
            check = self._check_host(route, port) if exists else self._check_wildcard(route, port)
            self._checks[key] = asyncio.create_task(check)
        return self._checks[key]

    async def settle(self) -> None:
        await asyncio.gather(*self._checks.values())

    def cancel(self) -> None:
        for check in self._checks.values():
            check.cancel()

    async def _check_host(self, route: Route, port: int) -> bool:
        # With an address both ports lead to one server, and only the greetings differ.
        was_served = (route.name, port) in self._answered and not route.address
        ports = [port] if was_served else list(PORTS)
        seems_down = False
        for pause in PAUSES:
            with self._quiet(seems_down and pause == PAUSES[-1]):
                await anyio.sleep(pause)
                failures = await self._greet(route, port, ports)
            seems_down = len(failures) == len(ports)
            if port not in failures or (route.address and not seems_down):
                return True
            if isinstance(failures[port], NotPublic):
                break
        if seems_down:
            self._found(route.name, failures[port])
        return False

    async def _greet(self, route: Route, wanted: int, ports: list[int]) -> dict[int, Unreachable]:
        """Why each port that gave no answer gave none."""
        failures = {}

        async def greet(port: int) -> None:
            try:
                await self._dialler.greet(route, port)
            except Unreachable as failure:
                failures[port] = failure
            else:
                if port == wanted or route.address:
                    group.cancel_scope.cancel()

        async with anyio.create_task_group() as group:
            for port in ports:
                group.start_soon(greet, port)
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
