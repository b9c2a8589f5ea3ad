"""The services of one episode: who reaches whom, and the order in which they start."""

import asyncio
import collections
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any

import anyio

from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox

from ..confinement.hardening import ContainerSpec
from ..confinement.oci_runtimes import fitted
from ..container import HostOutOfMemory, ServiceState, ShellContainer
from ..image_names import image_user
from ..shell import Login, Shell
from . import host_memory
from .engine import Engine
from .engine_shell import EngineShell
from .exit_watch import ExitWatch
from .networks import EpisodeNetworks, Network, joined
from .service_container import ServiceContainer, service_config

Launcher = Callable[["DockerServices", Sandbox], AbstractAsyncContextManager[ShellContainer]]
ImageConfigs = Callable[[str], Awaitable[dict[str, Any]]]


@dataclass
class _Member:
    """A container's place among the episode's networks."""

    names: list[str]
    networks: list[str]
    way_out: bool
    addresses: dict[Network, str] = field(default_factory=dict)


class DockerServices:
    """Starts a sandbox's services, and puts its own container among them."""

    def __init__(
        self,
        engine: Engine,
        exit_watch: ExitWatch,
        labels: dict[str, str],
        spec: ContainerSpec,
        launch: Launcher,
    ) -> None:
        self._engine, self._labels, self._spec, self._launch = engine, labels, spec, launch
        sandbox = spec.sandbox
        self._containers = {
            name: ServiceContainer(engine, exit_watch, name, service)
            for name, service in sandbox.services.items()
        }
        self._members = {
            name: _Member([name, *service.aliases], service.networks, service.network)
            for name, service in sandbox.services.items()
        }
        self._agent = _Member(sandbox.aliases, sandbox.networks, sandbox.network)
        self._everyone = [self._agent, *self._members.values()]
        self._agent_joined = False
        self.shells: dict[str, Shell] = {}
        """A way to run commands in each service that has /bin/sh."""

    @property
    def containers(self) -> dict[str, str]:
        """The engine's name for each service."""
        return {name: one.container for name, one in self._containers.items()}

    @property
    def inner_hosts(self) -> dict[str, list[str]]:
        return {
            address: member.names
            for member in self._everyone
            for network, address in member.addresses.items()
            if network in self._agent.addresses and (member is self._agent or not member.way_out)
        }

    @property
    def exited(self) -> set[str]:
        return {name for name, one in self._containers.items() if one.has_exited}

    async def start(self, networks: EpisodeNetworks, image_configs: ImageConfigs) -> None:
        """Returns once all are ready. Raises `ServiceFailed`."""
        await self._give_addresses(networks)
        ready = {name: asyncio.Event() for name in self._containers}

        async def start_one(name: str) -> None:
            service, image = self._spec.sandbox.services[name], self._spec.service_images[name]
            image_config = await image_configs(image)
            for earlier in service.after:
                await ready[earlier].wait()
            runtime = self._spec.sandbox.oci_runtime
            config = service_config(name, service, image, image_config, runtime, self._labels)
            config = fitted(config, self._engine.info)
            container = self._containers[name]
            await container.start(self._joined(config, self._members[name]), image_config)
            user = service.user or image_user(image_config)
            login = Login(user, service.workdir or image_config.get("WorkingDir") or "/", {})
            self.shells[name] = EngineShell(self._engine, container.container, login)
            ready[name].set()

        try:
            async with asyncio.TaskGroup() as group:
                for name in self._containers:
                    group.create_task(start_one(name))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        await self.require_running()

    def joined_by(self, config: dict[str, Any]) -> dict[str, Any]:
        """The first container is the agent's. A later one reaches the same, but has no name."""
        member = self._agent
        if self._agent_joined:
            addresses = {network: network.take_address() for network in member.addresses}
            member = _Member([], member.networks, member.way_out, addresses)
        self._agent_joined = True
        return self._joined(config, member)

    def launch_beside(self, sandbox: Sandbox) -> AbstractAsyncContextManager[ShellContainer]:
        return self._launch(self, sandbox)

    async def require_running(self) -> None:
        for container in self._containers.values():
            await container.require_running()

    async def require_none_killed(self) -> None:
        """Tests must not fail an agent for a service that was taken from under them."""
        for name in sorted(self.exited):
            if (await self._containers[name].state()).from_outside:
                raise EngineError(f"The service {name} was killed from outside.")
        if host_memory.has_counts(self._engine.info, self._spec):
            for container in self._containers.values():
                if await container.host_killed_a_process():
                    raise HostOutOfMemory

    async def states(self) -> dict[str, ServiceState]:
        return {name: await one.state() for name, one in self._containers.items()}

    async def pause(self) -> None:
        for container in self._containers.values():
            await container.pause()

    async def resume(self) -> None:
        for container in self._containers.values():
            await container.resume()

    async def remove(self) -> None:
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*(one.remove() for one in self._containers.values()))

    async def _give_addresses(self, networks: EpisodeNetworks) -> None:
        sharing = collections.defaultdict(list)
        for member in self._everyone:
            if member.way_out:
                # One each, so that it joins nobody who shares no network.
                network = await networks.add(1, way_out=True)
                member.addresses[network] = network.take_address()
            for name in dict.fromkeys(member.networks):
                sharing[name].append(member)
        for members in sharing.values():
            network = await networks.add(len(members))
            for member in members:
                member.addresses[network] = network.take_address()

    def _hosts_of(self, member: _Member) -> dict[str, str]:
        hosts: dict[str, str] = {}
        for network in member.addresses:
            for other in self._everyone:
                if network in other.addresses:
                    for name in other.names:
                        hosts.setdefault(name, other.addresses[network])
        return hosts

    def _joined(self, config: dict[str, Any], member: _Member) -> dict[str, Any]:
        if member.addresses and not member.way_out:
            config = _without_outside_names(config)
        return joined(config, member.addresses, names=member.names, hosts=self._hosts_of(member))


def _without_outside_names(config: dict[str, Any]) -> dict[str, Any]:
    """The engine's name server would pass on to the outside every name that it does not know.

    This way it asks the container's own loopback, where a strict world answers.
    """
    host = {**config["HostConfig"], "Dns": ["127.0.0.1"], "DnsSearch": ["."]}
    if not config.get("NetworkDisabled"):
        # Nothing answers there, and older engines then leave the lookup to time out.
        host["DnsOptions"] = ["timeout:1", "attempts:1"]
    return {**config, "HostConfig": host}
