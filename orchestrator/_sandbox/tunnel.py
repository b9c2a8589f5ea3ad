"""The host's end of the connections that a world accepts, and passes over its channel."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

import anyio

from .channel import Channel, ChannelClosed, WorldFailure


class ClientGone(Exception):
    """The client has left, or its container has."""


class Tunnel:
    """One of a world's tunnels. Whoever uses the container hears of its loss, and blames it."""

    def __init__(self, channel: Channel, name: str) -> None:
        self._channel, self._name = channel, name

    async def serve(self, handle: Callable[["Client"], Awaitable[None]], most_open: int) -> None:
        """Until it is cancelled. Past the cap, new clients wait in the kernel's queue."""
        room = anyio.Semaphore(most_open)

        async def converse(client: Client) -> None:
            try:
                with contextlib.suppress(ClientGone):
                    await handle(client)
                with contextlib.suppress(ClientGone):
                    await client.hang_up()
            finally:
                room.release()

        async with anyio.create_task_group() as group:
            with contextlib.suppress(ClientGone):
                while True:
                    await room.acquire()
                    accepted, _ = await self.ask("accept")
                    group.start_soon(converse, Client(self, accepted))

    async def ask(
        self, action: str, data: bytes = b"", **details: Any
    ) -> tuple[dict[str, Any], bytes]:
        try:
            return await self._channel.request(
                "tunnel", data, deadline=None, name=self._name, action=action, **details
            )
        except (ChannelClosed, WorldFailure):
            raise ClientGone from None


class Client:
    """One connection. Nothing is read from it before it is asked for, so nothing piles up."""

    def __init__(self, tunnel: Tunnel, accepted: dict[str, Any]) -> None:
        self.port: Any = accepted.get("port")
        self._tunnel, self._number = tunnel, accepted.get("client")

    async def receive(self) -> bytes:
        """Empty once the client has ended its side."""
        fields, data = await self._tunnel.ask("receive", client=self._number)
        if fields.get("gone"):
            raise ClientGone
        return data

    async def send(self, data: bytes) -> None:
        done, _ = await self._tunnel.ask("transmit", data, client=self._number)
        if not done.get("delivered"):
            raise ClientGone

    async def end_output(self) -> None:
        await self._tunnel.ask("end_output", client=self._number)

    async def hang_up(self) -> None:
        await self._tunnel.ask("hang_up", client=self._number)
