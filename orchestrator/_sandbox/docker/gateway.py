"""The gateway of a loose container: a world in a second container, on a network of the two alone.

Neither has a route out. The gateway only passes connections on, over its own channel.
"""

import contextlib
import dataclasses
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import anyio

from ..gateway import GATEWAY_SANDBOX, AllowedHosts, Gateway
from ..image_names import image_key, image_of
from . import hardening
from .docker_container import DockerContainer
from .engine import Engine
from .exit_watch import ExitWatch
from .hardening import ContainerSpec
from .networks import episode_networks, joined

Config = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class GatewayBeside:
    """A gateway that has started, and the way to put a container on its network."""

    gateway: Gateway
    joined_by: Callable[[Config], Config]


@contextlib.asynccontextmanager
async def gateway_beside(
    engine: Engine,
    exit_watch: ExitWatch,
    labels: dict[str, str],
    images: Mapping[str, str],
    allowed: AllowedHosts,
    oci_runtime: str | None,
) -> AsyncIterator[GatewayBeside]:
    """End the other container inside the block."""
    async with episode_networks(engine, labels) as networks:
        network = await networks.add(2)
        address, other_address = network.take_address(), network.take_address()

        def joined_by(config: Config) -> Config:
            # In /etc/hosts too, for a runtime that cannot reach the engine's name server.
            names = [*allowed.for_episode, *allowed.for_verifier]
            hosts = {name: address for name in names if not name.startswith("*")}
            return _asking(address, joined(config, {network: other_address}, hosts=hosts))

        config = _config(image_of(images, image_key(GATEWAY_SANDBOX)), oci_runtime, labels)
        container = DockerContainer(
            engine,
            exit_watch,
            _asking("127.0.0.1", joined(config, {network: address})),
            bare=False,
            runs_commands=False,
            has_counts=False,
        )
        try:
            await container.started()
            yield GatewayBeside(Gateway(container.channel, address, allowed), joined_by)
        finally:
            with anyio.CancelScope(shield=True):
                await container.end()


def _config(image: str, oci_runtime: str | None, labels: dict[str, str]) -> Config:
    sandbox = GATEWAY_SANDBOX.model_copy(update={"oci_runtime": oci_runtime})
    config = hardening.container_config(ContainerSpec(image, sandbox, shell=False), labels)
    # Only root gets the capability, which it needs for ports 53, 80 and 443.
    host = {**config["HostConfig"], "CapAdd": ["NET_BIND_SERVICE"]}
    return {**config, "User": "0:0", "HostConfig": host}


def _asking(name_server: str, config: Config) -> Config:
    """Told of no name server, the engine's own would pass lookups on to the outside."""
    dns = {"Dns": [name_server], "DnsSearch": ["."], "DnsOptions": []}
    return {**config, "HostConfig": {**config["HostConfig"], **dns}}
