"""The time for which the agent, or its verifier, can reach the allowed hosts."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence

import anyio

from orchestrate_scorers.connection import Connection
from orchestrator._packs.hosts import AskedHosts
from orchestrator._sandbox.channel import ChannelClosed, WorldFailure
from orchestrator._sandbox.gateway import Gateway
from orchestrator._sandbox.tunnel import Client, ClientGone, Tunnel

from ..bugs import internal_fault
from ..stops import Fault, Stop
from .dialling import Dialler
from .forwarding import Forwarder
from .log import ConnectionLog
from .outages import OutageCheck
from .rules import NOT_ALLOWED, Party, Refused, Rules

MOST_OPEN = 128
_DNS = 53


class HostDown(Fault):
    """An allowed host could not be reached. The connections are kept, to show what was tried."""

    def __init__(self, detail: str, connections: Sequence[Connection]) -> None:
        super().__init__(Stop.HOST_UNREACHABLE, detail)
        self.connections = connections


class Access:
    """Serves one party's connections, from `open` to `close`."""

    def __init__(
        self,
        gateway: Gateway,
        asked: AskedHosts,
        party: Party,
        stop: Callable[[Stop, str], None] = lambda *_: None,
    ) -> None:
        """`stop` hears when there is no point in going on."""
        self.step: Callable[[], int | None] = lambda: None
        self.charge: Callable[[], None] = lambda: None
        """Called in each task that works for the party, so that a flood does not stop its clock."""
        self._gateway, self._stop = gateway, stop
        self._rules = Rules(gateway.allowed, asked, party)
        self._tunnel = Tunnel(gateway.channel, "gateway")
        self._dialler = Dialler()
        self._log = ConnectionLog(party, gateway.address, lambda: self.step(), self._spent)
        self._check = OutageCheck(
            self._dialler, self._rules.answered, self._close_all, self._found_outage
        )
        self._outage: str | None = None
        self._closed = False
        self._open: set[Forwarder] = set()
        self._scope = anyio.CancelScope()
        self._serving: asyncio.Task[None]

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Whatever an earlier party left open or waiting is closed first."""
        gateway = self._gateway
        try:
            await gateway.channel.request(
                "gateway", address=gateway.address, patterns=self._rules.patterns
            )
        except (ChannelClosed, WorldFailure) as failure:
            raise Fault(Stop.CONTAINER_LOST, f"the gateway did not open: {failure}") from None
        if gateway.is_beside:
            gateway.channel.on_message = lambda _: self.charge()
        self._serving = asyncio.create_task(self._serve())
        try:
            yield
        except Fault as fault:
            # A workspace's setup may have failed for want of a host.
            if fault.ending.stop in (Stop.HOST_UNREACHABLE, Stop.WORLD_FAULT) and not self._closed:
                await self.close()
            raise
        finally:
            self._scope.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.wait([self._serving])
            self._check.cancel()

    async def close(self) -> list[Connection]:
        """Waits to learn why any connection failed, and raises a fault if that was not its doing."""
        self._closed = True
        self._scope.cancel()
        try:
            await asyncio.shield(self._serving)
            if not (self._outage or self._log.spent):
                await self._check.settle()
        except Exception as bug:
            raise internal_fault(bug) from bug
        connections = self._log.connections()
        if self._outage:
            where = "in the verifier: " if self._rules.party == "verifier" else ""
            raise HostDown(where + self._outage, connections)
        if self._gateway.is_beside and not self._gateway.channel.is_open:
            raise Fault(Stop.CONTAINER_LOST, "the gateway to the allowed hosts was lost")
        return connections

    async def _serve(self) -> None:
        with self._scope:
            async with anyio.create_task_group() as group:
                group.start_soon(self._note_refused_names)
                await self._tunnel.serve(self._forward, MOST_OPEN)

    async def _forward(self, client: Client) -> None:
        self.charge()
        forwarder = Forwarder(client, self._rules, self._dialler, self._check, self._log)
        self._open.add(forwarder)
        try:
            await forwarder.run()
        finally:
            self._open.remove(forwarder)

    async def _note_refused_names(self) -> None:
        with contextlib.suppress(ClientGone):
            while True:
                told, _ = await self._tunnel.ask("refused_names")
                if not isinstance(names := told.get("names"), list):
                    return
                for name in names:
                    self._log.add(_DNS, protocol="dns").refuse(Refused(NOT_ALLOWED, str(name)))

    def _close_all(self) -> None:
        for forwarder in self._open:
            forwarder.close()

    def _found_outage(self, outage: str) -> None:
        """A host that fails after a flood may have failed of it."""
        if not (self._outage or self._log.spent):
            self._outage = outage
            self._stop(Stop.HOST_UNREACHABLE, outage)

    def _spent(self, why: str) -> None:
        self._scope.cancel()
        self._stop(Stop.REQUEST_LIMIT, why)


@contextlib.asynccontextmanager
async def verifier_access(
    gateway: Gateway | None, asked: AskedHosts, record: list[Connection]
) -> AsyncIterator[None]:
    """Goes around a run of a task's tests, and adds their connections to `record`."""
    if gateway is None:
        yield
        return
    access = Access(gateway, asked, "verifier")
    async with access.opened():
        yield
        record += await access.close()
