"""Networks that belong to one episode, and lead nowhere else."""

import asyncio
import contextlib
import ipaddress
import secrets
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import Any

import anyio
import docker

from orchestrator._errors import EngineError

from . import reaper
from .engine import Engine

# The engine's own pools hold about 30 networks. The second range is set aside for tests of
# networks, and serves an engine whose other networks cover the first.
_RANGES = [ipaddress.IPv4Network("10.213.0.0/16"), ipaddress.IPv4Network("198.19.0.0/16")]
_TRIES_IN_A_RANGE = 12
_SPARE_ADDRESSES = 11
"""The subnet's own two, the gateway's, and some for containers that join later."""
_MTU = "com.docker.network.driver.mtu"
_PRIVATE = {
    # The gateway's address would be the engine's host, with every port that listens there.
    "com.docker.network.bridge.inhibit_ipv4": "true",
    # Linux gives IPv6 to no link under 1280, so there is no link-local way to the host either.
    _MTU: "1279",
}
_REMOVAL_SECONDS = 60


class Network:
    """One network. We hand out its addresses, so that they are known before anything starts."""

    def __init__(self, name: str, subnet: ipaddress.IPv4Network) -> None:
        self.name = name
        self._free = iter(list(subnet.hosts())[1:])

    def take_address(self) -> str:
        return str(next(self._free))


class EpisodeNetworks:
    """Makes an episode's networks, and removes them."""

    def __init__(self, engine: Engine, labels: Mapping[str, str]) -> None:
        self._engine, self._labels = engine, dict(labels)
        # Named before they exist, so that they can be removed even if the engine's reply is lost.
        self._names: list[str] = []
        self._making: list[asyncio.Future[Network]] = []

    async def add(self, containers: int, *, way_out: bool = False) -> Network:
        """With `way_out`, it reaches whatever the engine's usual network does."""
        name = f"orchestrate-{secrets.token_hex(8)}"
        self._names.append(name)
        making = self._engine.run_in_thread(
            "create a network", lambda: self._create(name, containers, way_out)
        )
        self._making.append(making)
        return await asyncio.shield(making)

    async def remove(self) -> None:
        await asyncio.gather(*self._making, return_exceptions=True)
        await self._engine.run_in_thread("remove a network", self._remove)

    def _create(self, name: str, containers: int, way_out: bool) -> Network:
        api = self._engine.api
        options = _PRIVATE
        if way_out:
            usual = api.inspect_network("bridge").get("Options") or {}
            options = {key: usual[key] for key in usual.keys() & {_MTU}}
        bits = (containers + _SPARE_ADDRESSES).bit_length()
        for pool in _RANGES:
            for _ in range(_TRIES_IN_A_RANGE):
                # At random, since other processes and machines choose at the same time.
                first = pool[secrets.randbelow(pool.num_addresses >> bits) << bits]
                subnet = ipaddress.IPv4Network((first, 32 - bits))
                ipam = {"Config": [{"Subnet": str(subnet), "Gateway": str(subnet[1])}]}
                try:
                    api.create_network(
                        name,
                        driver="bridge",
                        options=options,
                        ipam={"Driver": "default", **ipam},
                        internal=not way_out,
                        enable_ipv6=False,
                        labels=self._labels,
                    )
                except docker.errors.APIError as error:
                    # Engines differ in how they say that a subnet is taken.
                    refusal = error
                else:
                    return Network(name, subnet)
        raise refusal

    def _remove(self) -> None:
        deadline = time.monotonic() + _REMOVAL_SECONDS
        for name in self._names:
            while refusal := self._try_to_remove(name):
                if time.monotonic() > deadline:
                    raise refusal
                time.sleep(0.1)
                # One is still removing itself, or the engine failed to remove it the first time.
                with contextlib.suppress(docker.errors.APIError):
                    self._remove_containers_on(name)

    def _remove_containers_on(self, name: str) -> None:
        ours = [f"{label}={value}" for label, value in self._labels.items()]
        for found in self._engine.api.containers(all=True, filters={"label": ours}):
            if name in (found["NetworkSettings"].get("Networks") or {}):
                self._engine.remove(found["Id"])

    def _try_to_remove(self, name: str) -> docker.errors.APIError | None:
        try:
            self._engine.api.remove_network(name)
        except docker.errors.NotFound:
            pass
        except docker.errors.APIError as refusal:
            return refusal
        return None


@contextlib.asynccontextmanager
async def episode_networks(
    engine: Engine, labels: Mapping[str, str]
) -> AsyncIterator[EpisodeNetworks]:
    """End the containers on them inside the block. If this process is killed, all of it goes."""
    networks = EpisodeNetworks(engine, labels)
    reaper.hold()
    try:
        yield networks
    finally:
        # Where the engine is down, the sweep at the end of the run tries again.
        with anyio.CancelScope(shield=True), contextlib.suppress(EngineError):
            await networks.remove()
            reaper.release()


def joined(
    config: dict[str, Any],
    addresses: Mapping[Network, str],
    *,
    names: Iterable[str] = (),
    hosts: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The same container on these networks too, known there by `names`, and knowing `hosts`."""
    if not addresses:
        return config
    endpoints = dict(config.get("NetworkingConfig", {}).get("EndpointsConfig", {}))
    for network, address in addresses.items():
        endpoints[network.name] = {"IPAMConfig": {"IPv4Address": address}, "Aliases": list(names)}
    host = config["HostConfig"]
    # In /etc/hosts as well, since the engine's name server is out of reach under gVisor.
    known = [f"{name}:{address}" for name, address in (hosts or {}).items()]
    return {
        **config,
        "NetworkDisabled": False,
        "NetworkingConfig": {"EndpointsConfig": endpoints},
        "HostConfig": {
            **host,
            "NetworkMode": next(iter(endpoints)),
            "ExtraHosts": [*host.get("ExtraHosts", []), *known],
        },
    }


def create_container(api: Any, config: dict[str, Any], name: str) -> None:
    """Blocks. Before API 1.44, a container is created on one network and joins the others."""
    endpoints = list(config.get("NetworkingConfig", {}).get("EndpointsConfig", {}).items())
    if endpoints:
        config = {**config, "NetworkingConfig": {"EndpointsConfig": dict(endpoints[:1])}}
    api.create_container_from_config(config, name=name)
    for network, endpoint in endpoints[1:]:
        address = endpoint["IPAMConfig"]["IPv4Address"]
        api.connect_container_to_network(name, network, address, aliases=endpoint["Aliases"])
