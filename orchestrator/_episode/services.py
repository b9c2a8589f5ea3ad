"""A task's services as evidence, and whose doing it is when one of them ends."""

from collections.abc import Mapping, Sequence, Set

from orchestrator._sandbox.container import ServiceFailed, Services

from .stops import Fault, Stop


class ServiceWatch:
    """Tells a service that the agent may have ended from one that it cannot have."""

    def __init__(self, services: Services | None) -> None:
        self._services = services
        self._exited_before_agent: Set[str] | None = None
        self.inner_hosts: Mapping[str, Sequence[str]] = services.inner_hosts if services else {}

    @property
    def host_list(self) -> list[str]:
        """Every name and address that stays within the episode."""
        names = {name.lower() for names in self.inner_hosts.values() for name in names}
        return sorted({*names, *self.inner_hosts})

    async def require_running(self) -> None:
        if self._services:
            await self._services.require_running()

    def agent_acts(self) -> None:
        if self._services and self._exited_before_agent is None:
            self._exited_before_agent = self._services.exited

    async def logs(self) -> dict[str, str]:
        """Raises if a service has ended, and the agent cannot be behind it."""
        logs: dict[str, str] = {}
        if not self._services:
            return logs
        for name, state in (await self._services.states()).items():
            logs[name] = state.log.decode(errors="replace")
            if not state.ended:
                continue
            if state.from_outside:
                raise Fault(Stop.CONTAINER_LOST, f"the service {name} was killed from outside")
            if self._exited_before_agent is None or name in self._exited_before_agent:
                raise ServiceFailed(name, f"{state.ended} before the agent acted", state.log)
            logs[name] += f"[The service {state.ended}.]\n"
        return logs
