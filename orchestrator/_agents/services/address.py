"""A service's URL, as `--agent` gives it."""

import hashlib
import ipaddress
import os
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from orchestrator._errors import InputError
from orchestrator._redaction.masking import conceal_credentials
from orchestrator._redaction.names import is_model_credential

TOKEN_VARIABLE = "ORCHESTRATE_AGENT_TOKEN"

_A2A = "a2a+"
_OTHER_KEYS = ("auth", "code", "sig", "signature")
_LONG_VALUE = 24
_PORTS = {"http": 80, "https": 443}


def names_service(agent: str) -> bool:
    return "://" in agent


def _as_recorded(pair: str) -> str:
    """A long value may be a key under any name, or may choose the agent, so its digest stays."""
    name, _, value = pair.partition("=")
    if is_model_credential(name) or name.lower() in _OTHER_KEYS:
        return ""
    if len(value) >= _LONG_VALUE:
        return f"{name}=sha256-{hashlib.sha256(value.encode()).hexdigest()[:12]}"
    return pair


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
        query = "&".join(filter(None, map(_as_recorded, given.query.split("&"))))
        plain = given._replace(netloc=given.netloc.rpartition("@")[2], query=query)
        url = given._replace(scheme=scheme).geturl()
        return cls(url, plain.geturl(), host, port, given.scheme != scheme)

    def conceal_credentials(self) -> None:
        """From now on, this process masks them."""
        conceal_credentials(self.url, {"api_key": os.environ.get(TOKEN_VARIABLE, "").strip()})
        for pair in urlsplit(self.url).query.split("&"):
            if _as_recorded(pair) != pair:
                conceal_credentials(None, {"api_key": pair.partition("=")[2]})

    @property
    def is_loopback(self) -> bool:
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host.rpartition(".")[2] == "localhost"
        return address.is_loopback or address.is_unspecified
