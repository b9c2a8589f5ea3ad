"""The place to which a container's allowed names lead, and what the user has allowed."""

from dataclasses import dataclass, field

from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._settings import SandboxSettings
from orchestrator._settings.hosts import Address, allowed_hosts

from .channel import Channel

LOOPBACK = "127.0.0.2"
"""In the container's own world. The mock APIs have these ports on 127.0.0.1."""

GATEWAY_SANDBOX = Sandbox(memory_mb=256, processes=16, disk_mb=1)
"""For a gateway that runs beside a container, and not in it."""


@dataclass(frozen=True)
class AllowedHosts:
    """The names and wildcards of the command line, each with any address that it was given."""

    for_episode: dict[str, Address | None]
    for_verifier: dict[str, Address | None]
    answered: set[tuple[str, int]] = field(default_factory=set)
    """The names and ports that have served any episode, and so are known to exist."""

    @classmethod
    def of(cls, settings: SandboxSettings) -> "AllowedHosts":
        return cls(allowed_hosts(settings.allow_host), allowed_hosts(settings.allow_verifier_host))

    def __bool__(self) -> bool:
        return bool(self.for_episode or self.for_verifier)

    def apply_to(self, sandbox: Sandbox) -> bool:
        """An open network needs no gateway."""
        return bool(self) and not sandbox.network

    def need_gateway_beside(self, sandbox: Sandbox) -> bool:
        """Root may want ports 80 and 443 for itself, and could subvert its container's world."""
        return self.apply_to(sandbox) and sandbox.profile == "loose"


@dataclass(frozen=True)
class Gateway:
    """A world that can listen at `address` for the container's connections."""

    channel: Channel
    address: str
    allowed: AllowedHosts

    @property
    def is_beside(self) -> bool:
        """Whether the world has a container of its own."""
        return self.address != LOOPBACK
