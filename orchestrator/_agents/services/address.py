"""A service's URL, as `--agent` gives it."""

import ipaddress
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from orchestrator._errors import InputError
from orchestrator._redaction.names import is_model_credential

TOKEN_VARIABLE = "ORCHESTRATE_AGENT_TOKEN"

_A2A = "a2a+"
_PORTS = {"http": 80, "https": 443}


def names_service(agent: str) -> bool:
    return "://" in agent


@dataclass(frozen=True)
class ServiceAddress:
    """Where a service is, and which protocol it speaks."""

    url: str
    """With its credentials."""
    name: str
    """Without them, as a run records it."""
    host: str
    port: int
    speaks_a2a: bool

    @classmethod
    def parsed(cls, agent: str) -> Self:
        try:
            given = urlsplit(agent.strip())._replace(fragment="")
            scheme = given.scheme.removeprefix(_A2A)
            host, port = given.hostname, given.port or _PORTS[scheme]
            if not host or scheme not in _PORTS or not agent.isprintable() or " " in host:
                raise ValueError
            host.encode("idna")
        except (ValueError, KeyError):
            # Not quoted, since it may hold a password.
            raise InputError(
                "--agent: this is no URL that we can use. Write http://HOST:PORT/PATH or https://…, "
                "with a2a+ in front for a service that speaks A2A."
            ) from None
        query = [
            pair for pair in given.query.split("&") if not is_model_credential(pair.split("=")[0])
        ]
        plain = given._replace(netloc=given.netloc.rpartition("@")[2], query="&".join(query))
        url = given._replace(scheme=scheme).geturl()
        return cls(url, plain.geturl(), host, port, given.scheme != scheme)

    @property
    def is_loopback(self) -> bool:
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host.rpartition(".")[2] == "localhost"
        return address.is_loopback or address.is_unspecified
