"""The gateway of a loose container: a world in a second container, on a network of the two alone.

Neither has a route out. The gateway only passes connections on, over its own channel.
"""

import contextlib
import dataclasses
from collections.abc import AsyncIterator, Callable
from typing import Any

import anyio

from orchestrator._errors import EngineError

from ..gateway import AllowedHosts, Gateway
from ..shell import Command
from .docker_container import DockerContainer
from .engine import Engine
from .networks import episode_networks, joined

Config = dict[str, Any]
Adjust = Callable[[Config], Config]


@dataclasses.dataclass(frozen=True)
class GatewayBeside:
    """A gateway that has started, and the way to put a container on its network."""

    gateway: Gateway
    joined_by: Adjust

    async def serve(self, container: DockerContainer) -> None:
        """The engine's name server passes no lookup on under Podman, and is absent under gVisor."""
        script = f"echo nameserver {self.gateway.address} > /etc/resolv.conf"
        command = Command(["/bin/sh", "-c", script], cwd="/", user="0", merge=True)
        ran = await container.engine_shell.run(command)
        if ran.exit_code or ran.timed_out:
            said = (ran.stdout + ran.stderr).decode(errors="replace")[-500:]
            raise EngineError(f"The container's name server could not be set: {said}")
        container.gateway = self.gateway


@contextlib.asynccontextmanager
async def gateway_beside(
    engine: Engine,
    labels: dict[str, str],
    allowed: AllowedHosts,
    start: Callable[[Adjust], DockerContainer],
) -> AsyncIterator[GatewayBeside]:
    """`start` starts a world. End the other container inside the block."""
    async with episode_networks(engine, labels) as networks:
        network = await networks.add(2)
        address, other_address = network.take_address(), network.take_address()

        def as_gateway(config: Config) -> Config:
            # Only root gets the capability, which it needs for ports 53, 80 and 443.
            host = {**config["HostConfig"], "CapAdd": ["NET_BIND_SERVICE"]}
            config = {**config, "User": "0:0", "HostConfig": host}
            return _asking("127.0.0.1", joined(config, {network: address}))

        def joined_by(config: Config) -> Config:
            return _asking(address, joined(config, {network: other_address}))

        container = start(as_gateway)
        try:
            await container.started()
            yield GatewayBeside(Gateway(container.channel, address, allowed), joined_by)
        finally:
            with anyio.CancelScope(shield=True):
                await container.end()


def _asking(name_server: str, config: Config) -> Config:
    """Told of no name server, the engine's own would pass lookups on to the outside."""
    return {**config, "HostConfig": {**config["HostConfig"], "Dns": [name_server]}}
