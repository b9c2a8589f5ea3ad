"""Which names the agent may reach, and which its verifier."""

from dataclasses import dataclass
from typing import Literal

from orchestrator._packs.hosts import AskedHosts
from orchestrator._sandbox.gateway import AllowedHosts
from orchestrator._settings.hosts import Address
from orchestrator._world.host_names import best_match

Party = Literal["agent", "verifier"]

NOT_ALLOWED = "it is not allowed"


class Refused(Exception):
    """A connection, or the rest of it, is not passed on. The message says why."""

    def __init__(self, why: str, host: str = "") -> None:
        super().__init__(why)
        self.host = host


@dataclass(frozen=True)
class Route:
    """An allowed name, and how it is reached."""

    name: str
    pattern: str
    address: Address | None
    vouched_for: bool
    """The user or the pack said that it exists. Under a wildcard, a client can make a name up."""


class Rules:
    """What one party to one task may reach."""

    def __init__(self, allowed: AllowedHosts, asked: AskedHosts, party: Party) -> None:
        self.party, self.answered = party, allowed.answered
        self._allowed, self._asked = allowed, asked
        self._hosts = dict(allowed.for_episode)
        if party == "verifier":
            for pattern, address in allowed.for_verifier.items():
                self._hosts[pattern] = address or self._hosts.get(pattern)

    @property
    def patterns(self) -> list[str]:
        """For the name server. One that is kept from the agent under a wildcard still resolves."""
        return [pattern for pattern in self._hosts if not self._is_kept_back(pattern)]

    def route(self, name: str) -> Route:
        pattern = best_match(name, self._hosts)
        if pattern is None or self._is_kept_back(name):
            raise Refused(NOT_ALLOWED, name)
        address = self._hosts[pattern]
        named = name == pattern or name in self._asked.agent or name in self._asked.verifier
        return Route(name, pattern, address, vouched_for=named)

    def _is_kept_back(self, name: str) -> bool:
        for_verifier = self._allowed.for_verifier
        return self.party == "agent" and self._asked.keeps_from_agent(name, for_verifier)
